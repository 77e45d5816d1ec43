// The bytecode interpreter.
#pragma once

#include "vm/operation.h"

// Carries out STEP_INTERPRET, or a STEP_RETURN to an interpreted Lua function, and runs until it
// needs the driver. The Step that it returns is for the isolate's `next_thread`.
Step interpret(lua_State *L, Step step);
