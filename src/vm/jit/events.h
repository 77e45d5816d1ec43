// What runs when announcing code (model/variant.h) stops for the hook.
#pragma once

#include "vm/vm.h"

// The ANNOUNCE routine calls this. `event` is LUA_HOOKCALL, LUA_HOOKLINE or LUA_HOOKRET, at
// instruction L->pc of the frame at L->base. The top is set only for a call, and for an instruction
// that takes values up to it.
//
// Returns STEP_NONE if the code is to go on at `return_address`. Otherwise that code may be gone,
// and the routine leaves with the Step.
Step event_announce(lua_State *L, int event, const char *return_address);
