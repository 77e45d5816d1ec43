#include "vm/coroutine.h"

#include "vm/allocation.h"
#include "vm/calls.h"
#include "vm/closing.h"
#include "vm/driver.h"
#include "vm/errors.h"
#include "vm/hooks.h"
#include "vm/limits.h"

// ---- Continuations ----

void coroutine_push_continuation(lua_State *L, lua_KFunction function, lua_KContext context,
                                 int result_count) {
  if (L->continuation_count == L->continuation_capacity) {
    L->continuations =
        vm_grow_array(L, L->continuations, &L->continuation_capacity, sizeof(Continuation));
  }
  L->continuations[L->continuation_count++] =
      (Continuation){function, context, stack_index(L, L->base), result_count};
}

static bool has_continuation(const lua_State *L) {
  return L->continuation_count &&
         L->continuations[L->continuation_count - 1].base_index == stack_index(L, L->base);
}

Step coroutine_continue_call(lua_State *L, Value *results, int status) {
  assert(has_continuation(L));
  Continuation continuation = L->continuations[--L->continuation_count];
  if (status == LUA_OK) results_adjust(L, results, continuation.result_count);
  int reported = status == LUA_OK ? LUA_YIELD : status;
  reader_stop(L->isolate);
  int outcome = continuation.function(L, reported, continuation.context);
  reader_start(L->isolate);
  return call_after_c(L, outcome);
}

// ---- Going in ----

const char *coroutine_refusal(const lua_State *coroutine, int pushed_count) {
  if (coroutine->status == LUA_OK) {
    if (coroutine->base != stack_bottom(coroutine)) return "cannot resume non-suspended coroutine";
    if (coroutine->top - coroutine->base == pushed_count) return "cannot resume dead coroutine";
  } else if (coroutine->status != LUA_YIELD) {
    return "cannot resume dead coroutine";
  }
  return coroutine->isolate->c_depth + 1 >= C_DEPTH_LIMIT ? "C stack overflow" : NULL;
}

static ALWAYS_INLINE void switch_to(lua_State *L) {
  L->isolate->next_thread = L;
  heap_touch_thread(L);
  hook_notice(L);
}

static ALWAYS_INLINE Step enter(lua_State *coroutine) {
  Isolate *isolate = coroutine->isolate;
  uint32_t depth = ++isolate->c_depth;
  isolate->catcher_depth = depth;
  isolate->catcher->thread = coroutine;
  coroutine->resume_depth = coroutine->yield_depth = (uint8_t)depth;
  switch_to(coroutine);
  int count = coroutine->transfer_count;
  Value *arguments = coroutine->top - count;
  if (!USUALLY(coroutine->status != LUA_OK)) {
    ptrdiff_t distance = arguments - coroutine->base;
    frame_set_link(arguments, link_make(arguments[-1].tag, LINK_BOTTOM, distance, 0));
    coroutine->base = arguments;
    return STEP_CALL;
  }
  coroutine->status = LUA_OK;
  if (UNLIKELY(frame_is_placeholder(coroutine->base))) return hook_resume(coroutine);
  if (UNLIKELY(has_continuation(coroutine))) {
    return coroutine_continue_call(coroutine, arguments, LUA_OK);
  }
  return call_after_c(coroutine, count);
}

Step coroutine_enter(lua_State *coroutine) { return enter(coroutine); }

// Ends `coroutine.resume`, or a wrapped coroutine's function, with the error on top of `L`.
static int report_failure(lua_State *L, bool wrapped, int status) {
  if (!wrapped) {
    stack_insert(L, L->top - 1, value_boolean(false));
    return 2;
  }
  if (status != LUA_ERRMEM && L->top[-1].tag == TAG_STRING) {
    Frame caller;
    if (frame_at_level(L, 1, &caller) && frame_line(&caller) > 0) error_add_position(L, 1);
  }
  vm_throw(L);
}

static COLD int refuse(lua_State *L, bool wrapped, const char *reason) {
  vm_push_format(L, "%s", reason);
  return report_failure(L, wrapped, LUA_ERRRUN);
}

static ALWAYS_INLINE bool has_room(lua_State *L, int count) {
  return LIKELY(L->top + count <= L->stack_limit) ||
         vm_make_room(L, (size_t)count) == STACK_HAS_ROOM;
}

static ALWAYS_INLINE void move_values(lua_State *from, lua_State *to, int count) {
  from->top -= count;
  values_copy(to->top, from->top, count);
  to->top += count;
}

int vm_begin_resume(lua_State *L, lua_State *coroutine, int argument_count, bool wrapped) {
  const char *refusal = coroutine_refusal(coroutine, 0);
  if (!refusal && !has_room(coroutine, argument_count)) refusal = "too many arguments to resume";
  if (UNLIKELY(refusal)) return refuse(L, wrapped, refusal);
  move_values(L, coroutine, argument_count);
  coroutine->transfer_count = argument_count;
  coroutine->resumer = L;
  coroutine->resume_kind = wrapped ? RESUME_BY_WRAP : RESUME_BY_RESUME;
  Isolate *isolate = L->isolate;
  if (LIKELY(isolate->catcher_depth == isolate->c_depth)) {
    return call_request_step(isolate, enter(coroutine));
  }
  isolate->next_thread = coroutine;
  return call_request_step(isolate, STEP_RESUME);
}

// ---- Coming out ----

static COLD int deliver_error(lua_State *L, lua_State *coroutine, bool wrapped) {
  int status = coroutine->status;
  if (wrapped) status = closing_reset_thread(coroutine, status);
  heap_touch_thread(L);
  move_values(coroutine, L, 1);
  if (limits_have_stopped(L->isolate)) limits_throw(L);
  return report_failure(L, wrapped, status);
}

Step coroutine_leave(lua_State *coroutine) {
  Isolate *isolate = coroutine->isolate;
  lua_State *L = coroutine->resumer;
  isolate->c_depth = isolate->catcher_depth = coroutine->resume_depth - 1U;
  coroutine->resume_depth = coroutine->yield_depth = 0;
  coroutine->resumer = NULL;
  if (coroutine->resume_kind == RESUME_BY_HOST) return STEP_FINISHED;

  isolate->catcher->thread = L;
  switch_to(L);
  bool wrapped = coroutine->resume_kind == RESUME_BY_WRAP;
  int count = coroutine->transfer_count;
  if (UNLIKELY(coroutine->status > LUA_YIELD)) {
    return call_after_c(L, deliver_error(L, coroutine, wrapped));
  }
  if (UNLIKELY(!has_room(L, count + 1))) {
    coroutine->top -= count;
    return call_after_c(L, refuse(L, wrapped, "too many results to resume"));
  }
  if (!wrapped) vm_push(L, value_boolean(true));
  move_values(coroutine, L, count);
  return call_after_c(L, count + !wrapped);
}

Step coroutine_return(lua_State *coroutine) {
  coroutine->base = stack_bottom(coroutine);
  coroutine->transfer_count = (int)(coroutine->top - coroutine->base);
  return coroutine_leave(coroutine);
}

Step coroutine_fail(lua_State *coroutine, int status) {
  // The frames stay for a traceback. The resumer takes one copy of the error, and the other is for
  // whoever closes the coroutine.
  if (frame_is_lua(coroutine->base)) {
    Value error = value_load(coroutine->top - 1);
    frame_push_placeholder(coroutine, 0);
    vm_push(coroutine, error);
  }
  vm_push(coroutine, value_load(coroutine->top - 1));
  coroutine->status = (uint8_t)status;
  coroutine->transfer_count = (int)(coroutine->top - coroutine->base);
  return coroutine_leave(coroutine);
}

void coroutine_prepare_yield(lua_State *L, int count) {
  if (UNLIKELY(!coroutine_can_yield(L))) {
    vm_error(L, L == L->isolate->main_thread ? "attempt to yield from outside a coroutine"
                                             : "attempt to yield across a C-call boundary");
  }
  L->status = LUA_YIELD;
  L->transfer_count = count;
}

void coroutine_jump_out(lua_State *L) {
  Catcher *catcher = L->isolate->catcher;
  while (catcher->depth >= L->resume_depth) catcher = catcher->outer;
  L->isolate->catcher = catcher;
  catcher->status = LUA_YIELD;
  longjmp(catcher->landing, 1);
}

int vm_begin_yield(lua_State *L) {
  coroutine_prepare_yield(L, (int)(L->top - L->base));
  if (UNLIKELY(L->isolate->c_depth != L->resume_depth)) coroutine_jump_out(L);
  return call_request_step(L->isolate, coroutine_leave(L));
}
