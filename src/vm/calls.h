// The general form of entering and leaving a function. The interpreter has its own copies of the
// common cases, and comes here for hooks, interrupts, __call and growing the stack.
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

// It may block, and must hold up no patch.
static ALWAYS_INLINE int call_c_function(lua_State *L, lua_CFunction function) {
  reader_stop(L->isolate);
  int outcome = function(L);
  reader_start(L->isolate);
  return outcome;
}

// True if a C function that has returned can leave with call_leave() and nothing else.
static ALWAYS_INLINE bool call_can_leave_c_plainly(const lua_State *L) {
  return !(LOAD_RELAXED(L->isolate->interrupts) | (frame_link(L->base) & LINK_RETURNS_SLOWLY));
}

// What a built-in returns to have `step` carried out in the place of a return.
static ALWAYS_INLINE int call_request_step(Isolate *isolate, Step step) {
  isolate->requested_step = step;
  return -1;
}

// For a C function that has returned a negative count. STEP_NONE unless it was such a built-in.
static ALWAYS_INLINE Step call_take_requested_step(Isolate *isolate) {
  Step step = (Step)isolate->requested_step;
  isolate->requested_step = STEP_NONE;
  return step;
}

// What follows when the C function at L->base, or its continuation, has returned `outcome`.
static ALWAYS_INLINE Step call_after_c(lua_State *L, int outcome) {
  if (outcome < 0) {
    Step step = call_take_requested_step(L->isolate);
    if (LIKELY(step != STEP_NONE)) return step;
    outcome = 0;
  }
  L->isolate->next_thread = L;
  if (LIKELY(call_can_leave_c_plainly(L))) return call_leave(L, L->base, L->top - outcome, outcome);
  L->transfer_count = outcome;
  return STEP_C_RETURNED;
}

static ALWAYS_INLINE lua_CFunction c_function_of(const Value *function) {
  return function->tag == TAG_C_FUNCTION ? function->as.c_function
                                         : function->as.c_closure->function;
}

// Carries out STEP_CALL, or STEP_CALL_INTERPRETED if it `must_interpret`.
Step call_begin(lua_State *L, bool must_interpret);

// Carries out STEP_C_RETURNED.
Step call_finish_c(lua_State *L);

// Returns the values from `first` to top from the Lua function at L->base, which has nothing left
// to close.
Step call_finish_lua(lua_State *L, Value *first);

// Puts __call metamethods before the value at `callee` until it is a function. Its arguments end
// at top. It is either the function of the frame at L->base or the operand of its TAIL_CALL.
void call_resolve(lua_State *L, Value *callee);

// VARARG_PREPARE, for the frame at L->base whose arguments end at top.
void call_prepare_varargs(lua_State *L);

// error_check_c_depth(), for the frame at L->base that is about to be called.
void call_check_c_depth(lua_State *L);
