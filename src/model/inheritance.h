// An isolate uses the atoms and shapes of a script without counts of its own (interned.h). When the
// script may stop keeping them before the isolate's collector has seen where they went, the isolate
// *inherits* them: it takes a count on each.
//
// Each function returns false out of memory. The first two take LOCK_SCRIPTS. The caller of the
// others holds whatever lock keeps their source from changing.
#pragma once

#include "model/script.h"

// The atoms among the script's constants.
bool inherit_atoms(InternedSet *heir, const Script *script) MUST_CHECK;

// The shapes that its feedback names, and all that its machine code keeps.
bool inherit_shapes(InternedSet *heir, const Script *script) MUST_CHECK;

// The shapes that the sites from `first` to before `end` name.
bool inherit_from_sites(InternedSet *heir, const Bytecode *bytecode, uint32_t first,
                        uint32_t end) MUST_CHECK;

// All that this machine code keeps, and any that is older.
bool inherit_from_code(InternedSet *heir, const struct Code *newest) MUST_CHECK;

bool inherit_shape_ids(InternedSet *heir, const uint16_t *ids, size_t count) MUST_CHECK;
