// The C API: calls, errors and coroutines.
#include "api/index.h"
#include "vm/allocation.h"
#include "vm/closing.h"
#include "vm/coroutine.h"
#include "vm/driver.h"
#include "vm/errors.h"
#include "vm/frames.h"
#include "vm/hooks.h"

// Lets a yield pass the call that is about to be made, if the thread can yield at all.
static bool let_yields_pass(lua_State *L, int result_count, lua_KContext context,
                            lua_KFunction continuation) {
  if (!coroutine_can_yield(L) || frame_is_placeholder(L->base)) return false;
  coroutine_push_continuation(L, continuation, context, result_count);
  L->yield_depth++;
  return true;
}

// For when that call has returned without one.
static void drop_continuation(lua_State *L) {
  L->continuation_count--;
  L->yield_depth--;
}

static NOINLINE void call_with_continuation(lua_State *L, Value *function, int result_count,
                                            lua_KContext context, lua_KFunction continuation) {
  bool can_yield = let_yields_pass(L, result_count, context, continuation);
  vm_call(L, function, result_count);
  if (can_yield) drop_continuation(L);
}

void lua_callk(lua_State *L, int argument_count, int result_count, lua_KContext context,
               lua_KFunction continuation) {
  Value *function = L->top - argument_count - 1;
  if (continuation) {
    call_with_continuation(L, function, result_count, context, continuation);
  } else {
    vm_call(L, function, result_count);
  }
}

static NOINLINE int protect_with_continuation(lua_State *L, Value *function, int result_count,
                                              uint32_t handler_index, lua_KContext context,
                                              lua_KFunction continuation) {
  bool can_yield = let_yields_pass(L, result_count, context, continuation);
  int status = driver_protected_call(L, function, result_count, handler_index);
  if (can_yield) drop_continuation(L);
  return status;
}

int lua_pcallk(lua_State *L, int argument_count, int result_count, int handler,
               lua_KContext context, lua_KFunction continuation) {
  Value *function = L->top - argument_count - 1;
  uint32_t handler_index = handler ? stack_index(L, api_stack_slot(L, handler)) : 0;
  if (!continuation) return driver_protected_call(L, function, result_count, handler_index);
  return protect_with_continuation(L, function, result_count, handler_index, context, continuation);
}

int lua_error(lua_State *L) { vm_throw(L); }

// ---- Coroutines ----

int lua_status(lua_State *L) { return L->status; }

int lua_resume(lua_State *L, lua_State *from, int argument_count, int *result_count) {
  const char *refusal = coroutine_refusal(L, argument_count);
  if (refusal) {
    L->top -= argument_count;
    vm_push_format(L, "%s", refusal);
    return LUA_ERRRUN;
  }
  L->transfer_count = argument_count;
  L->resumer = from == L ? NULL : from;
  L->resume_kind = RESUME_BY_HOST;
  driver_resume(L);
  if (from) {
    heap_touch_thread(from);
    hook_notice(from);
  }
  *result_count = L->transfer_count;
  return L->status;
}

int lua_yieldk(lua_State *L, int result_count, lua_KContext context, lua_KFunction continuation) {
  // A hook returns first, and the interpreter yields for it.
  bool is_hook = frame_link(L->base) & LINK_FROM_HOOK;
  if (continuation && !is_hook && coroutine_can_yield(L)) {
    coroutine_push_continuation(L, continuation, context, LUA_MULTRET);
  }
  coroutine_prepare_yield(L, result_count);
  if (!is_hook) coroutine_jump_out(L);
  return 0;
}

int lua_isyieldable(lua_State *L) {
  if (coroutine_can_yield(L)) return true;
  if (L == L->isolate->main_thread) return false;
  if (L->isolate->catcher && L->isolate->catcher->thread == L) return false;
  // A thread that is not running could yield if each call from C in it has a continuation.
  uint32_t host_calls = 0;
  for (Frame frame = frame_innermost(L); frame.base != stack_bottom(L); frame_step_out(L, &frame)) {
    host_calls += link_kind(frame_link(frame_origin(frame.base))) == LINK_HOST;
  }
  return host_calls <= L->continuation_count;
}

int lua_closethread(lua_State *L, lua_State *from) {
  int status = closing_reset_thread(L, L->status);
  if (from) heap_touch_thread(from);
  return status;
}

int lua_resetthread(lua_State *L) { return lua_closethread(L, NULL); }

int lua_setcstacklimit(lua_State *L, unsigned int limit) {
  (void)L;
  (void)limit;
  return C_DEPTH_LIMIT;
}
