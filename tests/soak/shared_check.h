// Checks the rule that nothing shared points into an isolate.
#pragma once

#include "support/host.h"

// Follows everything shared that `L` can reach from the value on top of its stack, and from the
// scripts that it holds: tables, closures, upvalues, shapes, lookup caches and constants. Gives
// NULL, or what is wrong. `is_local` says whether an address is in the isolate's memory.
const char *shared_check(lua_State *L, bool (*is_local)(lua_State *L, const void *address));
