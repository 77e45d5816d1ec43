// The whole meaning of the instructions that can call a metamethod or throw. The interpreter comes
// here when its fast path fails, and machine code when it does not speculate.
//
// A metamethod is not called from here. Its frame is pushed, linked by LINK_OPERATION, and the
// caller runs it like any other call, so it can yield and uses no C stack.
#pragma once

#include "model/instruction.h"
#include "model/thread.h"

// Runs instruction L->pc of the frame at L->base, and records its feedback. It takes any GET_ or
// SET_ of a table, operator or comparison, and NEW_TABLE, SET_LIST, CLOSURE, CONCAT, CLOSE,
// MARK_TO_CLOSE, FOR_PREPARE, CHECK_UNDEFINED and the instructions for varargs. For an
// ITERATE_PREPARE it only marks the closing value, for a VARARG_PREPARE the frame must have been
// moved, and for a RETURN it does only the closing. The caller need not set L->top, unless the
// instruction takes an open list. A RETURN leaves the top at the end of that list.
//
// `return_offset` is where in the code space a metamethod is to return to, or 0 for the
// interpreter.
OperationStatus operation_start(lua_State *L, uint32_t return_offset);

// L is as for STEP_RETURN, from a frame that an operation has linked. A further metamethod returns
// to the same tier as that one.
OperationStatus operation_resume(lua_State *L);
