// The bytecode interpreter, which is the tier that every function starts in. It has one entry
// point, which only the driver calls. docs/internals/interpreter.md describes how the two share the
// work.
#pragma once

#include "vm/operation.h"

// Carries out STEP_INTERPRET, or a STEP_RETURN to an interpreted Lua function, and runs until it
// needs the driver. The Step that it returns is for the isolate's `next_thread`.
Step interpret(lua_State *L, Step step);
