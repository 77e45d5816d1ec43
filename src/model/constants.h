// Decides which constants of a program become atoms.
//
// Atoms are immortal and capped, and so are the shapes made of them. A stream of chunks that each
// run once, such as data files or generated code, must not use them up. So a script gets new atoms
// freely only once it is *proven* to be a program: it has been loaded a second time, or has grown
// hot. Until then it gets them on *credit*, from a small allowance that all unproven scripts share.
#pragma once

#include "model/script.h"

// Like script_string(), for a constant of the program: an atom if the script may have one.
String *script_constant(Script *script, const char *bytes, size_t length, uint32_t hash);

// Forgives the script's debt. If the caller's count is the only one but the cache's, the constants
// that were refused are made atoms, in the bytecode that has them.
void script_prove(Script *script);

// For an isolate that a sample found in the script. The sample stands for `weight` calls and loop
// iterations.
void script_note_sample(Script *script, uint32_t weight);
