// The general form of entering and leaving a function. The interpreter has its own copies of the
// common cases, and comes here for hooks, interrupts, __call and growing the stack. What is
// particular to a C function is in c_call.h.
#pragma once

#include "heap/readers.h"
#include "vm/frames.h"

// Moves `count` results into place for the frame at `base`, ready for STEP_RETURN.
static ALWAYS_INLINE Step call_leave(lua_State *L, Value *base, const Value *results, int count) {
  if (count == 0) base[-1].tag = TAG_NIL;
  values_copy(base - 1, results, count);
  L->base = base;
  L->top = base - 1 + count;
  return STEP_RETURN;
}

// Carries out STEP_CALL, or STEP_CALL_INTERPRETED if it `must_interpret`.
Step call_begin(lua_State *L, bool must_interpret);

// Returns the values from `first` to top from the Lua function at L->base, which has nothing left
// to close.
Step call_finish_lua(lua_State *L, Value *first);

// Returns the top `count` values from the C function at L->base, likewise.
Step call_finish_c(lua_State *L, int count);

// Puts __call metamethods before the value at `callee` until it is a function. Its arguments end
// at top. It is either the function of the frame at L->base or the operand of its TAIL_CALL. Where
// extra arguments are counted, such an operand is left as it is unless it leads to a Lua function:
// any other gets a frame of its own, and is resolved there.
void call_resolve(lua_State *L, Value *callee);

// VARARG_PREPARE, for the frame at L->base whose arguments end at top.
void call_prepare_varargs(lua_State *L);

// error_check_c_depth(), for the frame at L->base that is about to be called.
void call_check_c_depth(lua_State *L);
