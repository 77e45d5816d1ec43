// An isolate uses the atoms and shapes of a script without counts of its own (interned.h). When the
// script may stop keeping them before the isolate's collector has seen where they went, the isolate
// *inherits* them: it takes a count on each.
//
// Each function returns false out of memory. The first two take LOCK_SCRIPTS, and the caller of the
// last holds it.
#pragma once

#include "model/script.h"

// The atoms among the script's constants.
bool inherit_atoms(InternedSet *heir, const Script *script) MUST_CHECK;

// The shapes that its feedback names, and all that its machine code keeps.
bool inherit_shapes(InternedSet *heir, const Script *script) MUST_CHECK;

// The shapes that the sites from `first` to before `end` name.
bool inherit_from_sites(InternedSet *heir, const Bytecode *bytecode, uint32_t first,
                        uint32_t end) MUST_CHECK;
