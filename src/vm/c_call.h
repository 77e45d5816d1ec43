// Calling a C function. The interpreter and the driver both do it with the functions here. Machine
// code has a copy in assembly, routine_call_c(), which must follow the same protocol:
//
//  1. The caller has made the frame: L->base and its link are set, and L->top ends the arguments.
//  2. The function is promised LUA_MINSTACK free slots. If it lacks them, or a hook is to be told
//     of the call, the caller gives the driver STEP_CALL instead. (Announcing code always
//     does.) It also does so if those slots and the arguments exceed STACK_SLACK, so that
//     the promise is recorded.
//  3. While the function runs, the isolate is not reading shared tables (heap/readers.h). It may
//     block for any time, and must not hold up a patch. It may also move the stack.
//  4. It returns a count. If that is negative and the isolate has a `requested_step`, the function
//     was a built-in that changes the flow of control: the request is cleared, and carried out on
//     the isolate's `next_thread` in the place of a return. Such a built-in passes no safepoint and
//     calls no function of the host's, because it does return to the machine code that called it.
//     Any other negative count is a host's mistake, which PUC Lua tolerates, and is taken as no
//     results.
//  5. If an interrupt is pending, the thread has a hook or the link has LINK_RETURNS_SLOWLY, the
//     count goes into L->transfer_count, and the caller gives the driver STEP_C_RETURNED. Machine
//     code does so after any change of the link, which also covers its frame being sent to the
//     interpreter. Its code may then be gone (vm/catching_up.h), so it leaves without returning
//     there. A caller need not leave for a hook that it already suits, and that is not to be told
//     of the return.
//  6. Otherwise the results move from the top of the stack down to L->base - 1.
#pragma once

#include "vm/calls.h"

static ALWAYS_INLINE lua_CFunction c_function_of(const Value *function) {
  return function->tag == TAG_C_FUNCTION ? function->as.c_function
                                         : function->as.c_closure->function;
}

// Step 2, for arguments that end at `top`.
static ALWAYS_INLINE bool c_call_has_room(const lua_State *L, const Value *top) {
  return top + LUA_MINSTACK <= L->stack_limit && top + LUA_MINSTACK <= L->base + STACK_SLACK;
}

// Step 3.
static ALWAYS_INLINE int c_call_run(lua_State *L, lua_CFunction function) {
  reader_stop(L->isolate);
  int count = function(L);
  reader_start(L->isolate);
  return count;
}

// What a built-in returns in step 4, to have `step` carried out.
static ALWAYS_INLINE int c_call_request(Isolate *isolate, Step step) {
  isolate->requested_step = step;
  return -1;
}

// Steps 4 and 5. Returns STEP_NONE if the caller is to go on with step 6, for `*count` results.
static ALWAYS_INLINE Step c_call_settle(lua_State *L, int *count) {
  Isolate *isolate = L->isolate;
  if (UNLIKELY(*count < 0)) {
    Step step = (Step)isolate->requested_step;
    isolate->requested_step = STEP_NONE;
    if (LIKELY(step != STEP_NONE)) return step;
    *count = 0;
  }
  uint32_t news = LOAD_RELAXED(isolate->interrupts) | LOAD_RELAXED(L->hook_mask);
  if (LIKELY(!(news | (frame_link(L->base) & LINK_RETURNS_SLOWLY)))) return STEP_NONE;
  isolate->next_thread = L;
  L->transfer_count = *count;
  return STEP_C_RETURNED;
}

// Whether step 5 has asked for the driver for no other reason than such a hook.
static inline bool c_call_has_only_count_hook(const lua_State *L) {
  return LOAD_RELAXED(L->hook_mask) == LUA_MASKCOUNT && !LOAD_RELAXED(L->isolate->interrupts) &&
         !(frame_link(L->base) & LINK_RETURNS_SLOWLY);
}

// Steps 4 to 6, for the C function at L->base that has returned `count`.
static ALWAYS_INLINE Step c_call_return(lua_State *L, int count) {
  Step step = c_call_settle(L, &count);
  if (step != STEP_NONE) return step;
  L->isolate->next_thread = L;
  return call_leave(L, L->base, L->top - count, count);
}

// Steps 3 to 6.
static ALWAYS_INLINE Step c_call(lua_State *L, lua_CFunction function) {
  return c_call_return(L, c_call_run(L, function));
}

// The same for a function that goes on in its continuation, after a yield.
Step c_call_continue(lua_State *L, lua_KFunction function, lua_KContext context, int status);

// Carries out STEP_C_RETURNED: closes the slots that the function has marked, serves interrupts and
// hooks, and then does step 6.
Step c_call_return_slowly(lua_State *L);
