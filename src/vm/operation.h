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
// MARK_TO_CLOSE, FOR_PREPARE, ITERATE_PREPARE (without its jump) and VARARG. For a RETURN it does
// only the closing. It sets L->top itself, but for an instruction that takes values up to the top,
// where it is given and, for a RETURN, kept.
//
// `return_site` is 0 from the interpreter; otherwise a metamethod's link returns there.
OperationStatus operation_start(lua_State *L, uint32_t return_site);

// L is as for STEP_RETURN, from a frame linked by LINK_OPERATION. A further metamethod returns to
// the same tier as that one.
OperationStatus operation_resume(lua_State *L);

// The open upvalue for a slot of `L`, made if need be. NULL out of memory.
Upvalue *upvalue_open(lua_State *L, Value *slot);

// Closes the open upvalues from `level` up.
void upvalues_close(lua_State *L, const Value *level);
