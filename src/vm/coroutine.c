// Resuming and yielding. Going in, the arguments move to the coroutine's stack, and it borrows its
// resumer's catcher. Coming out, its values move back, and the resumer's call of `coroutine.resume`
// returns like that of any C function. Both directions are Steps for the driver.
//
// A C function cannot be suspended, because its C stack is not the coroutine's own. So one that
// lets a yield pass leaves a *continuation* in the thread (manual, section 4.5), which is called in
// its place when the coroutine goes on.
#include "vm/coroutine.h"

#include "vm/allocation.h"
#include "vm/c_call.h"
#include "vm/closing.h"
#include "vm/driver.h"
#include "vm/errors.h"
#include "vm/hooks.h"
#include "vm/limits.h"
#include "vm/slices.h"

// ---- Continuations ----

bool coroutine_push_continuation(lua_State *L, lua_KFunction function, lua_KContext context,
                                 int result_count) {
  if (L->continuation_count == L->continuation_capacity) {
    Continuation *grown =
        vm_try_grow_array(L, L->continuations, &L->continuation_capacity, sizeof *grown);
    if (!grown) return false;
    L->continuations = grown;
  }
  L->continuations[L->continuation_count++] =
      (Continuation){function, context, stack_index(L, L->base), result_count};
  return true;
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
  return c_call_continue(L, continuation.function, continuation.context, reported);
}

// ---- Going in ----

static ALWAYS_INLINE void switch_to(lua_State *L) {
  L->isolate->next_thread = L->isolate->current_thread = L;
  heap_touch_thread(L);
}

// `resumer` is NULL if the host has started a call of its own with this resume.
static ALWAYS_INLINE Step enter(lua_State *coroutine, const lua_State *resumer, Catcher *catcher) {
  coroutine->c_depth = coroutine->catcher_depth = coroutine->yield_depth = coroutine->resume_depth;
  coroutine->catcher = coroutine->resume_catcher = catcher;
  coroutine->call_start = resumer ? resumer->call_start : CALL_IS_NEW;
  switch_to(coroutine);
  int count = coroutine->transfer_count;
  Value *arguments = coroutine->top - count;
  if (!USUALLY(coroutine->status != LUA_OK)) {
    frame_push(coroutine, arguments - 1, LINK_BOTTOM, 0);
    return STEP_CALL;
  }
  coroutine->status = LUA_OK;
  if (UNLIKELY(frame_is_placeholder(coroutine->base))) return hook_resume(coroutine);
  // A continuation may pass safepoints, so it must not run inside `coroutine.resume` (c_call.h).
  if (UNLIKELY(has_continuation(coroutine))) return STEP_CONTINUE;
  return c_call_return(coroutine, count);
}

Step coroutine_enter(lua_State *coroutine, Catcher *catcher) {
  return enter(coroutine, coroutine->resumer, catcher);
}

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

static int resume_and_wait(lua_State *L, lua_State *coroutine, bool wrapped);

int vm_begin_resume(lua_State *L, lua_State *coroutine, int argument_count, bool wrapped) {
  const char *refusal = coroutine_refusal(coroutine, 0, L->c_depth);
  if (!refusal && !has_room(coroutine, argument_count)) refusal = "too many arguments to resume";
  if (UNLIKELY(refusal)) return refuse(L, wrapped, refusal);
  move_values(L, coroutine, argument_count);
  coroutine->transfer_count = argument_count;
  coroutine->resumer = L;
  coroutine->resume_depth = L->c_depth + 1;
  coroutine->resume_kind = wrapped ? RESUME_BY_WRAP : RESUME_BY_RESUME;
  Isolate *isolate = L->isolate;
  if (LIKELY(vm_has_catcher(L))) return c_call_request(isolate, enter(coroutine, L, L->catcher));
  if (vm_is_deep_in_c(L)) return resume_and_wait(L, coroutine, wrapped);
  isolate->next_thread = coroutine;
  return c_call_request(isolate, STEP_RESUME);
}

// ---- Coming out ----

int coroutine_reset(lua_State *coroutine, lua_State *from) {
  if (UNLIKELY(coroutine->slice_phase)) slices_close_waiting(coroutine);
  coroutine_forget_calls(coroutine);
  // Setting `from` aside starts the clock of its call, if that was not running, so there is a start
  // for the coroutine to share.
  current_thread_set(coroutine);
  coroutine->c_depth = from ? from->c_depth : 0;
  limits_restart(coroutine);
  limits_restart_cpu(coroutine, coroutine_joins_call(coroutine, from) ? from : NULL);
  if (coroutine_joins_call(coroutine, from)) {
    coroutine->resumer = from;
    coroutine->call_start = from->call_start;
    limits_take_up(coroutine);
  }
  int status = closing_reset_thread(coroutine, (int8_t)coroutine->status);
  coroutine_forget_calls(coroutine);
  if (from) heap_touch_thread(from);
  return status;
}

static bool outermost_call_is_protected(const lua_State *L) {
  const Value *base = L->base;
  while (base > stack_bottom(L) && !frame_is_outermost(L, base)) {
    base -= link_distance(frame_link(base));
  }
  return link_kind(frame_link(base)) == LINK_HOST_PROTECTED;
}

// A finalizer, or the handler that is shown a stop, interrupts C code that may expect no error. The
// debugger, too, counts on getting back each protected call that it makes on its own thread.
void coroutine_close_itself(lua_State *L) {
  bool is_for_debugger = traps_are_on(L) && L->isolate->traps->is_held;
  bool has_place_to_go = L->resume_depth || (outermost_call_is_protected(L) && !is_for_debugger);
  if (!has_place_to_go || L->finalizer_frame || L->is_reporting_stop) {
    vm_error(L, "cannot close a running coroutine");
  }
  error_propagate(L, STATUS_CLOSES_ITSELF);
}

static COLD int deliver_error(lua_State *L, lua_State *coroutine, bool wrapped) {
  int status = coroutine->status;
  if (wrapped) status = coroutine_reset(coroutine, L);
  move_values(coroutine, L, 1);
  if (limits_have_stopped(L)) limits_throw(L);
  return report_failure(L, wrapped, status);
}

// Goes back to `L`, and gives it the results of `coroutine.resume` or of a wrapped coroutine.
static ALWAYS_INLINE int deliver(lua_State *L, lua_State *coroutine, bool wrapped) {
  switch_to(L);
  int count = coroutine->transfer_count;
  if (UNLIKELY(coroutine->status > LUA_YIELD)) return deliver_error(L, coroutine, wrapped);
  if (UNLIKELY(!has_room(L, count + 1))) {
    coroutine->top -= count;
    return refuse(L, wrapped, "too many results to resume");
  }
  if (!wrapped) vm_push(L, value_boolean(true));
  move_values(coroutine, L, count);
  return count + !wrapped;
}

// This is out of line to keep the next function's C frame small while the coroutine runs.
static NOINLINE int deliver_after_waiting(lua_State *L, lua_State *coroutine, bool wrapped) {
  return deliver(L, coroutine, wrapped);
}

// Resumes as a host does, so that the catcher ends when the coroutine stops.
static COLD int resume_and_wait(lua_State *L, lua_State *coroutine, bool wrapped) {
  coroutine->resume_kind = RESUME_BY_HOST;
  limits_restart_cpu(coroutine, L);
  driver_resume(coroutine, STEP_RESUME);
  return deliver_after_waiting(L, coroutine, wrapped);
}

Step coroutine_leave(lua_State *coroutine) {
  lua_State *L = coroutine->resumer;
  coroutine_forget_calls(coroutine);
  if (coroutine->resume_kind == RESUME_BY_HOST) return STEP_FINISHED;
  return c_call_return(L, deliver(L, coroutine, coroutine->resume_kind == RESUME_BY_WRAP));
}

Step coroutine_return(lua_State *coroutine) {
  if (traps_are_on(coroutine)) traps_end_coroutine(coroutine, false);
  coroutine->base = stack_bottom(coroutine);
  coroutine->transfer_count = (int)(coroutine->top - coroutine->base);
  return coroutine_leave(coroutine);
}

Step coroutine_fail(lua_State *coroutine, int status) {
  if (traps_are_on(coroutine)) traps_end_coroutine(coroutine, true);
  // The frames stay for a traceback. The resumer takes one copy of the error, and the other is for
  // whoever closes the coroutine.
  if (frame_is_lua(coroutine->base)) {
    Value error = value_load(coroutine->top - 1);
    frame_push_placeholder(coroutine, LINK_CALL);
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

void coroutine_jump_out(lua_State *L) { catcher_jump(L->resume_catcher, L, LUA_YIELD); }

int vm_begin_yield(lua_State *L) {
  coroutine_prepare_yield(L, (int)(L->top - L->base));
  if (UNLIKELY(L->c_depth != L->resume_depth)) coroutine_jump_out(L);
  return c_call_request(L->isolate, coroutine_leave(L));
}
