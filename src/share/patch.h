// Changing a shared table in place, while its readers are stopped (see heap/readers.h).
#pragma once

#include "model/value.h"

// Removes from `table`, which is shared, the keys that are values of `removals`, and then gives it
// the entries of `changes`. `removals` may be NULL. The caller is reading, and this is a safepoint.
// If it throws, no reader can tell that it was called.
void patch_apply(lua_State *L, Table *table, Table *changes, const Table *removals);
