// The driver's loop, and the ways into it from C. A frame's link (model/frame.h) says what is to
// happen when it returns, so much of this file is one function for each kind of link.
#include "vm/driver.h"

#include "vm/c_call.h"
#include "vm/catching.h"
#include "vm/closing.h"
#include "vm/coroutine.h"
#include "vm/current_thread.h"
#include "vm/errors.h"
#include "vm/hooks.h"
#include "vm/interpreter.h"
#include "vm/limits.h"
#include "vm/profile/sampler.h"
#include "vm/slices.h"
#include "vm/tiering.h"

// ---- Following a link back ----

// The frame that C code called has ended with `status`, and its results or error are in place.
static ALWAYS_INLINE Step return_to_host(lua_State *L, Link link, int status) {
  Value *results = L->base - 1;
  L->base -= link_distance(link);
  // If that C code is a hook, it runs in a Lua function's frame, which needs its pc back.
  L->pc = L->hooked_frame_pc;
  // Normally the C code is waiting for this invocation to finish. But if this very invocation
  // resumed the thread, a yield has thrown that code's C stack away, and its continuation runs.
  if (LIKELY(L->c_depth != L->resume_depth)) return STEP_FINISHED;
  return coroutine_continue_call(L, results, status);
}

// Gives the results of `pcall` or `xpcall` to its caller. The built-in's own frame is `distance`
// slots down, and the values that follow the boolean start at L->base - 1.
static Step return_from_pcall(lua_State *L, size_t distance, bool succeeded) {
  Value *results = L->base - 1;
  Value *base = L->base - distance;
  int count = (int)(L->top - results);
  // A caught error polls, because a recursion may unwind by errors alone and meet no return.
  bool must_poll = !succeeded && (LOAD_RELAXED(L->isolate->interrupts) || limits_have_stopped(L));
  if (UNLIKELY(hook_is_set(L) || must_poll)) {
    L->base = base;
    stack_insert(L, results, value_boolean(succeeded));
    L->transfer_count = count + 1;
    return STEP_C_RETURNED;
  }
  if (results != base) values_copy(base, results, count);
  value_store(base - 1, value_boolean(succeeded));
  L->base = base;
  L->top = base + count;
  return STEP_RETURN;
}

// L->base is a protected frame, now a placeholder, and the error is on top. Each variable is closed
// by an ordinary call, which can yield; its link keeps the status and leads back here.
static Step unwind(lua_State *L, int status) {
  if (closing_is_pending(L, L->base)) {
    frame_push(L, closing_push_unwinding_call(L, status), LINK_UNWINDING, (uint32_t)status);
    return STEP_CALL;
  }
  Value error = value_load(L->top - 1);
  L->top = L->base;
  stack_shrink(L);
  value_store(L->base - 1, error);
  Link link = frame_link(L->base);
  if (!link_is_from_host(link)) return return_from_pcall(L, link_distance(link), false);
  if (L->c_depth != L->resume_depth) L->catcher->status = status;
  return return_to_host(L, link, status);
}

// The results go on through the real link, which is on the placeholder one slot down.
static Step return_from_call_chain(lua_State *L) {
  const Value *results = L->base - 1;
  return call_leave(L, L->base - 1, results, (int)(L->top - results));
}

// Drops the frame of a __close metamethod, and its results.
static void leave_close_call(lua_State *L, Link link) {
  L->top = L->base - 1;
  L->base -= link_distance(link);
}

static ALWAYS_INLINE Step follow_link(lua_State *L) {
  Link link = frame_return_link(L->base);
  if (link & LINK_MACHINE) {
    if (LIKELY(!hook_is_set(L)) || link_variant(L->isolate, link) == hook_variant(L)) {
      return machine_run(L, link_code_offset(link));
    }
    link = frame_return_to_interpreter(L->isolate, L->base);
  }
  _Static_assert(LINK_CALL == 0, "the test is for zero");
  if (!(link & (LINK_KIND_MASK | LINK_RETURNS_SLOWLY))) return interpret(L, STEP_RETURN);
  if (link_is_from_host(link)) return return_to_host(L, link, LUA_OK);
  switch (link_kind(link)) {
    case LINK_CALL:
    case LINK_OPERATION:
    case LINK_NEGATED_OPERATION:
      if (UNLIKELY(link & LINK_RETURNS_SLOWLY)) traps_pass_guard(L);
      return interpret(L, STEP_RETURN);
    case LINK_UNWINDING: leave_close_call(L, link); return unwind(L, link_error_status(link));
    case LINK_C_RETURN:
      leave_close_call(L, link);
      L->transfer_count = link_result_count(link);
      return STEP_C_RETURNED;
    case LINK_PCALL:
    case LINK_XPCALL: return return_from_pcall(L, link_distance(link), true);
    case LINK_BOTTOM: return coroutine_return(L);
    case LINK_CALL_CHAIN: return return_from_call_chain(L);
    default: UNREACHABLE();
  }
}

// ---- Starting a call ----

// Carries out STEP_CALL, with the commonest cases of call_begin() inline.
static ALWAYS_INLINE Step start_call(lua_State *L) {
  Isolate *isolate = L->isolate;
  Value *base = L->base;
  if (LIKELY(frame_is_lua(base) && !LOAD_RELAXED(isolate->interrupts))) {
    Variant variant = hook_variant(L);
    if (UNLIKELY(variant == VARIANT_NONE)) return call_begin(L, false);
    const FunctionInfo *info = frame_info(base);
    const Bytecode *bytecode = LOAD_ACQUIRE(info->callable);
    uint32_t entry = tiering_entry(info, variant);
    L->pc = 0;
    if (entry && bytecode) return machine_run(L, entry);
    if (LIKELY(bytecode && variant != VARIANT_ANNOUNCING &&
               base + bytecode->frame_size <= L->stack_limit && --isolate->tiering.budget >= 0)) {
      values_clear(L->top, base + bytecode->parameter_count);
      return interpret_call(L);
    }
  } else if (base[-1].tag == TAG_C_FUNCTION && c_call_has_room(L, L->top) && !hook_traces(L)) {
    return c_call(L, base[-1].as.c_function);
  }
  return call_begin(L, false);
}

// ---- Invocations ----
// `entry` is the stack index of the frame that an invocation was started for.

static ALWAYS_INLINE void run_inline(Isolate *isolate, Step step, uint32_t entry) {
  for (;;) {
    lua_State *L = isolate->next_thread;
    if (step == STEP_RETURN) {
      step = follow_link(L);
    } else if (step == STEP_INTERPRET) {
      step = interpret(L, STEP_INTERPRET);
    } else if (step == STEP_CALL) {
      step = start_call(L);
    } else if (step == STEP_CALL_INTERPRETED) {
      step = call_begin(L, true);
    } else if (step == STEP_C_RETURNED) {
      step = c_call_return_slowly(L);
    } else if (step == STEP_CONTINUE) {
      step = coroutine_continue_call(L, L->top - L->transfer_count, LUA_OK);
    } else if (step != STEP_FINISHED) {
      driver_run_catching(L, step, entry);
      return;
    }
    if (step == STEP_FINISHED) return;
  }
}

// A function that calls _setjmp() keeps its variables in memory, so the loop is not inlined there.
NOINLINE void driver_run(Isolate *isolate, Step step, uint32_t entry) {
  run_inline(isolate, step, entry);
}

// Goes on with coroutine_close_itself(), which has left the C frames above this invocation.
static COLD Step close_thread(lua_State *L, Catcher *catcher, uint32_t entry) {
  if (L != catcher->home) {
    int status = closing_reset_thread(L, LUA_OK);
    return status == LUA_OK ? coroutine_return(L) : coroutine_fail(L, status);
  }
  Value *base = L->stack + entry;
  if (L->resume_depth || !frame_is_outermost(L, base)) {
    catcher_pop(catcher, L);
    error_propagate(L, STATUS_CLOSES_ITSELF);
  }
  closing_leave_frames(L, base);
  vm_push(L, value_nil());
  base[-1].tag = TAG_NIL;
  L->base = base;
  return unwind(L, LUA_OK);
}

Step driver_land(Catcher *catcher, Isolate *isolate, uint32_t entry) {
  lua_State *L = isolate->next_thread;
  int status = catcher->status;
  catcher->status = LUA_OK;
  reader_start(isolate);
  current_thread_set(L);
  if (status == LUA_YIELD) return coroutine_leave(L);
  if (status == STATUS_AWAITS_HANDLER) error_call_handler(L);
  // The error may have passed the C functions that kept a time slice from ending.
  slices_recall(L);

  L->c_depth = L->catcher_depth;
  L->yield_depth = MINIMUM(L->yield_depth, L->c_depth);
  if (status_closes_itself(status)) return close_thread(L, catcher, entry);
  // All the frames of a coroutine that this invocation has resumed are its to unwind.
  bool owns_thread = L != catcher->home;
  Value *base = frame_find_protected(L);
  if (base && (owns_thread || stack_index(L, base) >= entry)) {
    closing_leave_frames(L, base);
    base[-1].tag = TAG_NIL;
    L->base = base;
    return unwind(L, status);
  }
  if (owns_thread) return coroutine_fail(L, status);
  catcher_pop(catcher, L);
  error_propagate(L, status);
}

REPLACEABLE void driver_run_catching(lua_State *L, Step step, uint32_t entry) {
  Isolate *const isolate = L->isolate;
  Catcher catcher;
  catcher_push_for_step(&catcher, L, step);
  if (_setjmp(catcher.landing) == 0) {
    driver_run(isolate, catcher_first_step(&catcher, L, step), entry);
  } else {
    driver_run(isolate, driver_land(&catcher, isolate, entry), entry);
  }
  if (catcher.home) catcher_pop(&catcher, catcher.home);
}

// ---- Entry points ----

// Counts one more call from C on `L`, and returns the c_depth that there was.
static ALWAYS_INLINE uint16_t enter_from_c(lua_State *L) {
  assert(!L->isolate->is_in_typed_call);
  current_thread_set(L);
  limits_note_entry(L);
  return L->c_depth++;
}

static ALWAYS_INLINE uint32_t push_host_frame(lua_State *L, Value *function, LinkKind kind,
                                              uint32_t handler_index) {
  assert(!frame_is_lua(L->base) || frame_is_hooked(L, L->base));
  // A sample that is due belongs to the caller, so it is taken before the callee has a frame.
  sampler_poll(L, SAMPLE_INNERMOST);
  heap_touch_thread(L);
  frame_push(L, function, kind, handler_index);
  L->isolate->next_thread = L;
  return stack_index(L, function + 1);
}

NOINLINE void driver_call_plainly(lua_State *L, Value *function, int result_count) {
  READING(L->isolate);
  uint16_t depth = enter_from_c(L);
  if (UNLIKELY(depth + 1 >= C_DEPTH_LIMIT)) error_check_c_depth(L);
  uint32_t entry = push_host_frame(L, function, LINK_HOST, 0);
  run_inline(L->isolate, start_call(L), entry);
  L->c_depth = depth;
  results_adjust(L, L->stack + entry - 1, result_count);
}

REPLACEABLE void driver_call_unwatched(lua_State *L, Value *function, int result_count)
    __attribute__((alias("driver_call_plainly")));

// A function that calls _setjmp() keeps its variables in memory, so this one does as little as it
// can and leaves the rest to its caller.
REPLACEABLE void driver_call_catching(Catcher *catcher, uint32_t entry) {
  if (UNLIKELY(_setjmp(catcher->landing))) {
    Isolate *isolate = catcher->home->isolate;
    driver_run(isolate, driver_land(catcher, isolate, entry), entry);
    return;
  }
  lua_State *L = catcher->home;
  // The depth could not be checked before there was a catcher.
  if (UNLIKELY(L->c_depth >= C_DEPTH_LIMIT)) call_check_c_depth(L);
  run_inline(L->isolate, start_call(L), entry);
}

int driver_protected_call_unwatched(lua_State *L, Value *function, int result_count,
                                    uint32_t handler_index) {
  READING(L->isolate);
  uint16_t depth = enter_from_c(L);
  Catcher catcher;
  catcher_push(&catcher, L);
  uint32_t entry = push_host_frame(L, function, LINK_HOST_PROTECTED, handler_index);
  driver_call_catching(&catcher, entry);
  catcher_pop(&catcher, L);
  L->c_depth = depth;
  if (catcher.status == LUA_OK) results_adjust(L, L->stack + entry - 1, result_count);
  return catcher.status;
}

void driver_resume(lua_State *coroutine, Step step) {
  assert(!coroutine->isolate->is_in_typed_call);
  lua_State *resumer = coroutine->resumer;
  sampler_poll(resumer ? resumer : coroutine->isolate->main_thread, SAMPLE_INNERMOST);
  READING(coroutine->isolate);
  // A call polls before its first instruction, but a coroutine that a hook suspended does not.
  reader_wake(coroutine->isolate);
  current_thread_set(coroutine);
  if (resumer) limits_take_up(resumer);
  driver_run_catching(coroutine, step, 0);
}

REPLACEABLE void driver_try(Catcher *catcher, void (*body)(lua_State *L, void *data), void *data) {
  if (_setjmp(catcher->landing) == 0) {
    body(catcher->home, data);
  } else if (catcher->status == STATUS_AWAITS_HANDLER) {
    error_call_handler(catcher->home);
  }
}

typedef struct Failure {
  uint32_t level_index;  // the stack is to be unwound down to here
  int status;
} Failure;

static void unwind_failure(lua_State *L, void *data) {
  Failure *failure = data;
  failure->status = closing_unwind(L, L->stack + failure->level_index, failure->status);
}

int driver_protect_unwatched(lua_State *L, void (*body)(lua_State *L, void *data), void *data) {
  Isolate *isolate = L->isolate;
  const uint32_t base_index = stack_index(L, L->base);
  const uint32_t top_index = stack_index(L, L->top);
  const bool was_reading = isolate->is_reading;
  const uint16_t depth = enter_from_c(L);
  Catcher catcher;
  catcher_push(&catcher, L);
  driver_try(&catcher, body, data);
  catcher_pop(&catcher, L);
  L->c_depth = depth;
  if (catcher.status == LUA_OK) return LUA_OK;
  // The error may have skipped the end of a scope, or come from a C function.
  reader_start(isolate);
  if (!was_reading) reader_stop(isolate);
  if (status_closes_itself(catcher.status)) return catcher.status;
  L->base = L->stack + base_index;
  L->pc = L->hooked_frame_pc;
  // The frames that would have taken the isolate back are gone.
  current_thread_set(L);
  Failure failure = {MINIMUM(top_index, stack_index(L, L->top - 1)), catcher.status};
  if (!DIALECT_COROUTINES_CLOSE_THEMSELVES ||
      !closing_is_pending(L, L->stack + failure.level_index)) {
    unwind_failure(L, &failure);
    return failure.status;
  }
  // A __close metamethod may close the thread, and that must not pass our caller by either.
  int status = driver_protect_unwatched(L, unwind_failure, &failure);
  return status == LUA_OK ? failure.status : status;
}

REPLACEABLE void driver_finally(lua_State *L, void (*body)(lua_State *L, void *data),
                                void (*release)(void *data), void *data) {
  int status = driver_protect(L, body, data);
  release(data);
  if (status != LUA_OK) error_propagate(L, status);
}

// The function to call is `distance` slots above the built-in's own.
static int begin_protected(lua_State *L, LinkKind kind, size_t distance) {
  Isolate *isolate = L->isolate;
  frame_push(L, L->base + distance - 1, kind, 0);
  isolate->next_thread = L;
  return c_call_request(isolate, vm_has_catcher(L) ? STEP_CALL : STEP_PROTECT);
}

int vm_begin_pcall(lua_State *L) { return begin_protected(L, LINK_PCALL, 1); }

int vm_begin_xpcall(lua_State *L) { return begin_protected(L, LINK_XPCALL, 2); }
