// The bytecode interpreter.
#pragma once

#include "vm/operation.h"

// Carries out STEP_INTERPRET, or a STEP_RETURN through a LINK_CALL link to interpreted code, and
// runs until it needs the driver. The Step that it returns is for the isolate's `next_thread`.
Step interpret(lua_State *L, Step step);

// The Step that follows instruction L->pc, which operation_resume() has completed with `status`.
Step interpret_after_operation(lua_State *L, OperationStatus status);
