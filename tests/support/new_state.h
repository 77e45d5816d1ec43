// lua_newstate(), in whichever form this version of Lua has it.
#pragma once

#include "base/dialect.h"

static inline lua_State *new_state_with(lua_Alloc allocate, void *data) {
#if DIALECT_STATES_TAKE_SEED
  return lua_newstate(allocate, data, 0);
#else
  return lua_newstate(allocate, data);
#endif
}
