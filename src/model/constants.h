// Decides which constants become atoms. Atoms are immortal and capped, and so are the shapes made
// of them, so a stream of chunks that each run once must not use them up. A script is *proven* once
// it has been loaded a second time or has grown hot; until then it gets new atoms only on credit.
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
