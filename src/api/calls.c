// The C API: calls, errors and coroutines.
#include "api/index.h"
#include "heap/strings.h"
#include "vm/allocation.h"
#include "vm/coroutine.h"
#include "vm/driver.h"
#include "vm/entries.h"
#include "vm/errors.h"
#include "vm/frames.h"
#include "vm/slices.h"

// Whether a yield can pass a call that the C function at L->base makes with a continuation.
static bool can_continue(const lua_State *L) {
  return coroutine_can_yield(L) && frame_is_c(L->base) && !frame_is_hooked(L, L->base);
}

// Lets a yield pass the call that is about to be made. False out of memory.
static bool keep_continuation(lua_State *L, int result_count, lua_KContext context,
                              lua_KFunction continuation) {
  if (!coroutine_push_continuation(L, continuation, context, result_count)) return false;
  L->yield_depth++;
  return true;
}

// Undoes that, when the call has returned without a yield.
static void drop_continuation(lua_State *L) {
  L->continuation_count--;
  L->yield_depth--;
}

static NOINLINE void call_with_continuation(lua_State *L, Value *function, int result_count,
                                            lua_KContext context, lua_KFunction continuation) {
  if (!keep_continuation(L, result_count, context, continuation)) vm_throw_out_of_memory(L);
  vm_call(L, function, result_count);
  drop_continuation(L);
}

void lua_callk(lua_State *L, int argument_count, int result_count, lua_KContext context,
               lua_KFunction continuation) {
  Value *function = L->top - argument_count - 1;
  if (continuation && can_continue(L)) {
    call_with_continuation(L, function, result_count, context, continuation);
  } else {
    vm_call(L, function, result_count);
  }
}

static NOINLINE int protect_with_continuation(lua_State *L, Value *function, int result_count,
                                              uint32_t handler_index, lua_KContext context,
                                              lua_KFunction continuation) {
  if (!keep_continuation(L, result_count, context, continuation)) {
    L->top = function;
    vm_push(L, vm_take_memory_error(L));
    return LUA_ERRMEM;
  }
  int status = driver_protected_call(L, function, result_count, handler_index);
  drop_continuation(L);
  return status;
}

int lua_pcallk(lua_State *L, int argument_count, int result_count, int handler,
               lua_KContext context, lua_KFunction continuation) {
  Value *function = L->top - argument_count - 1;
  uint32_t handler_index = handler ? stack_index(L, api_stack_slot(L, handler)) : 0;
  if (!continuation || !can_continue(L)) {
    return driver_protected_call(L, function, result_count, handler_index);
  }
  return protect_with_continuation(L, function, result_count, handler_index, context, continuation);
}

int lua_error(lua_State *L) { vm_throw(L); }

// ---- Coroutines ----

int lua_status(lua_State *L) {
  return L->slice_phase == SLICE_PREEMPTED ? LUA_YIELD : (int8_t)L->status;
}

static COLD int refuse_resume(lua_State *L, int argument_count, const char *reason) {
  L->top -= argument_count;
  String *message = ALLOCATE_OR_FAIL(L, string_from_c(L->isolate, reason));
  api_push(L, message ? value_string(message) : vm_take_memory_error(L));
  return message ? LUA_ERRRUN : LUA_ERRMEM;
}

static ALWAYS_INLINE void prepare_resume(lua_State *L, lua_State *from, uint32_t depth,
                                         int argument_count) {
  L->transfer_count = argument_count;
  L->resumer = coroutine_joins_call(L, from) ? from : NULL;
  L->resume_depth = (uint16_t)(depth + 1);
  L->resume_kind = RESUME_BY_HOST;
}

static ALWAYS_INLINE void report_results(lua_State *L, int *result_count) {
  *result_count = L->transfer_count;
  // The host may put as many arguments in the place of these values.
  if (UNLIKELY(*result_count > STACK_SLACK - LUA_MINSTACK)) {
    vm_promise_used_room(L);
    L->checked_slots = MAXIMUM(L->checked_slots, (uint32_t)(L->top - L->base));
  }
}

static NOINLINE int resume_watched(lua_State *L, lua_State *from, int argument_count,
                                   int *result_count) {
  uint32_t depth = from ? from->c_depth : 0;
  const char *refusal = L->slice_phase == SLICE_PREEMPTED
                            ? slices_refusal(L, depth)
                            : coroutine_refusal(L, argument_count, depth);
  if (refusal) return refuse_resume(L, argument_count, refusal);
  prepare_resume(L, from, depth, argument_count);
  entries_resume(L);
  report_results(L, result_count);
  return lua_status(L);
}

int lua_resume(lua_State *L, lua_State *from, int argument_count, int *result_count) {
  if (entries_are_watched()) return resume_watched(L, from, argument_count, result_count);
  uint32_t depth = from ? from->c_depth : 0;
  const char *refusal = coroutine_refusal(L, argument_count, depth);
  if (refusal) return refuse_resume(L, argument_count, refusal);
  prepare_resume(L, from, depth, argument_count);
  driver_resume(L, STEP_RESUME);
  report_results(L, result_count);
  return (int8_t)L->status;
}

int lua_yieldk(lua_State *L, int result_count, lua_KContext context, lua_KFunction continuation) {
  if (continuation && can_continue(L) &&
      !coroutine_push_continuation(L, continuation, context, LUA_MULTRET)) {
    vm_throw_out_of_memory(L);
  }
  coroutine_prepare_yield(L, result_count);
  // A hook returns first, and the interpreter yields for it.
  if (!frame_is_hooked(L, L->base)) coroutine_jump_out(L);
  return 0;
}

// An idle coroutine counts as one that could yield. The main thread can only if a host resumed it.
int lua_isyieldable(lua_State *L) {
  return coroutine_can_yield(L) || (L->c_depth == 0 && L != L->isolate->main_thread);
}

int lua_closethread(lua_State *L, lua_State *from) {
  if (DIALECT_COROUTINES_CLOSE_THEMSELVES && L == from && L->c_depth) coroutine_close_itself(L);
  return coroutine_reset(L, from);
}

#if DIALECT_HAS_DEPRECATED_API
int lua_resetthread(lua_State *L) { return lua_closethread(L, NULL); }

int lua_setcstacklimit(lua_State *L, unsigned int limit) {
  (void)L;
  (void)limit;
  return C_DEPTH_LIMIT;
}
#endif
