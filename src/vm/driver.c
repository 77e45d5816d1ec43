#include "vm/driver.h"

#include "vm/calls.h"
#include "vm/closing.h"
#include "vm/coroutine.h"
#include "vm/errors.h"
#include "vm/hooks.h"
#include "vm/interpreter.h"
#include "vm/limits.h"
#include "vm/profile/sampler.h"
#include "vm/tiering.h"

// ---- Following a link back ----

// The frame that C code called has ended with `status`, and its results or error are in place.
static ALWAYS_INLINE Step return_to_host(lua_State *L, Link link, int status) {
  Value *results = L->base - 1;
  L->base -= link_distance(link);
  // If the thread was resumed by this very invocation, a yield has thrown that C code's stack away.
  if (LIKELY(L->isolate->c_depth != L->resume_depth)) return STEP_FINISHED;
  return coroutine_continue_call(L, results, status);
}

// The built-in's frame is `distance` slots down, and the results start in the slot above it.
static Step return_from_pcall(lua_State *L, size_t distance, bool succeeded) {
  Value *results = L->base - 1;
  Value *base = L->base - distance;
  int count = (int)(L->top - results);
  if (UNLIKELY(hook_is_set(L) || (!succeeded && limits_have_stopped(L->isolate)))) {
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
    Value *base = closing_push_unwinding_call(L) + 1;
    frame_set_link(base, link_make(base[-1].tag, LINK_OPERATION, base - L->base, (uint32_t)status));
    L->base = base;
    return STEP_CALL;
  }
  Value error = value_load(L->top - 1);
  L->top = L->base;
  stack_shrink(L);
  value_store(L->base - 1, error);
  Link link = frame_link(L->base);
  if (link_kind(link) != LINK_HOST) return return_from_pcall(L, link_distance(link), false);
  if (L->isolate->c_depth != L->resume_depth) L->isolate->catcher->status = status;
  return return_to_host(L, link, status);
}

static Step return_from_metamethod(lua_State *L, Link link) {
  Value *caller = L->base - link_distance(link);
  if (LIKELY(frame_is_lua(caller))) return interpret(L, STEP_RETURN);
  L->top = L->base - 1;
  L->base = caller;
  if (frame_is_placeholder(caller)) return unwind(L, (int)link_site(link));
  L->transfer_count = (int)link_site(link);
  return STEP_C_RETURNED;
}

static ALWAYS_INLINE Step follow_link(lua_State *L) {
  Link link = frame_return_link(L->base);
  if (link & LINK_MACHINE) {
    if (LIKELY(!hook_is_set(L))) return machine_run(L, link_site(link));
    link = link_to_interpreter(L->isolate, link);
    frame_set_link(L->base, link | L->base[-1].tag);
  }
  if (link_kind(link) == LINK_CALL) return interpret(L, STEP_RETURN);
  if (link_kind(link) == LINK_HOST) return return_to_host(L, link, LUA_OK);
  switch (link_kind(link)) {
    case LINK_OPERATION: return return_from_metamethod(L, link);
    case LINK_PCALL:
    case LINK_XPCALL: return return_from_pcall(L, link_distance(link), true);
    case LINK_BOTTOM: return coroutine_return(L);
    default: UNREACHABLE();
  }
}

// ---- Starting a call ----

// STEP_CALL, with the commonest cases of call_begin() inline. A hook would have left an interrupt.
static ALWAYS_INLINE Step start_call(lua_State *L) {
  Isolate *isolate = L->isolate;
  Value *base = L->base;
  if (LIKELY(frame_is_lua(base) && !LOAD_RELAXED(isolate->interrupts))) {
    const FunctionInfo *info = frame_info(base);
    const Bytecode *bytecode = LOAD_ACQUIRE(info->callable);
    uint32_t entry = LOAD_ACQUIRE(info->tiering.entry);
    L->pc = 0;
    if (entry && bytecode) return machine_run(L, entry);
    if (LIKELY(bytecode && base + bytecode->frame_size <= L->stack_limit &&
               --isolate->budget >= 0)) {
      values_clear(L->top, base + bytecode->parameter_count);
      return interpret(L, STEP_INTERPRET);
    }
  } else if (base[-1].tag == TAG_C_FUNCTION && L->stack_limit - L->top >= LUA_MINSTACK &&
             !hook_is_set(L)) {
    return call_after_c(L, call_c_function(L, base[-1].as.c_function));
  }
  return call_begin(L, false);
}

// ---- Invocations ----
// `entry` is the stack index of the frame that an invocation was started for.

static void run_catching(lua_State *L, Step step, uint32_t entry);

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
      step = call_finish_c(L);
    } else if (step != STEP_FINISHED) {
      run_catching(L, step, entry);
      return;
    }
    if (step == STEP_FINISHED) return;
  }
}

// Apart from its callers, in which _setjmp() would keep every variable in memory.
static NOINLINE void run(Isolate *isolate, Step step, uint32_t entry) {
  run_inline(isolate, step, entry);
}

// What an invocation does about the error or yield that has landed in its catcher.
static Step land(Catcher *catcher, uint32_t entry) {
  lua_State *L = catcher->thread;
  Isolate *isolate = L->isolate;
  int status = catcher->status;
  catcher->status = LUA_OK;
  isolate->next_thread = L;
  reader_start(isolate);
  if (status == LUA_YIELD) return coroutine_leave(L);

  isolate->c_depth = isolate->catcher_depth;
  if (L->yield_depth > isolate->c_depth) L->yield_depth = (uint8_t)isolate->c_depth;
  bool owns_thread = L->resume_depth > catcher->depth;
  Value *base = frame_find_protected(L);
  if (base && (owns_thread || stack_index(L, base) >= entry)) {
    closing_leave_frames(L, base);
    base[-1].tag = TAG_NIL;
    L->base = base;
    return unwind(L, status);
  }
  if (owns_thread) return coroutine_fail(L, status);
  catcher_pop(catcher, isolate);
  error_propagate(L, status);
}

// Carries out STEP_PROTECT or STEP_RESUME. A coroutine `L` may be collected before this returns.
static NOINLINE void run_catching(lua_State *L, Step step, uint32_t entry) {
  Isolate *const isolate = L->isolate;
  Catcher catcher;
  catcher_push(&catcher, L);
  if (_setjmp(catcher.landing) == 0) {
    run(isolate, step == STEP_RESUME ? coroutine_enter(L) : STEP_CALL, entry);
  } else {
    run(isolate, land(&catcher, entry), entry);
  }
  catcher_pop(&catcher, isolate);
}

// ---- Entry points ----

static ALWAYS_INLINE uint32_t push_host_frame(lua_State *L, Value *function, uint32_t site) {
  assert(!L->isolate->is_in_typed_call);
  assert(!frame_is_lua(L->base));
  // The time until now is not the callee's.
  sampler_poll(L, SAMPLE_INNERMOST);
  heap_touch_thread(L);
  hook_notice(L);
  Value *base = function + 1;
  frame_set_link(base, link_make(function->tag, LINK_HOST, base - L->base, site));
  L->base = base;
  L->isolate->next_thread = L;
  return stack_index(L, base);
}

void vm_call(lua_State *L, Value *function, int result_count) {
  READING(L->isolate);
  Isolate *isolate = L->isolate;
  limits_note_entry(isolate);
  uint32_t depth = ++isolate->c_depth;
  if (UNLIKELY(depth >= C_DEPTH_LIMIT)) error_check_c_depth(L);
  uint32_t entry = push_host_frame(L, function, host_site_plain(depth));
  run_inline(isolate, start_call(L), entry);
  isolate->c_depth = depth - 1;
  results_adjust(L, L->stack + entry - 1, result_count);
}

// Whatever lives across _setjmp() is kept in memory, so the caller does all that it can.
static NOINLINE void call_catching(Catcher *catcher, uint32_t entry) {
  if (UNLIKELY(_setjmp(catcher->landing))) {
    Isolate *isolate = catcher->thread->isolate;
    run(isolate, land(catcher, entry), entry);
    return;
  }
  lua_State *L = catcher->thread;
  // The depth could not be checked before there was a catcher.
  if (UNLIKELY(catcher->depth >= C_DEPTH_LIMIT)) call_check_c_depth(L);
  run_inline(L->isolate, start_call(L), entry);
}

int driver_protected_call(lua_State *L, Value *function, int result_count, uint32_t handler_index) {
  Isolate *isolate = L->isolate;
  READING(isolate);
  limits_note_entry(isolate);
  uint32_t depth = isolate->c_depth++;
  Catcher catcher;
  catcher_push(&catcher, L);
  uint32_t entry = push_host_frame(L, function, host_site_protected(handler_index));
  call_catching(&catcher, entry);
  catcher_pop(&catcher, isolate);
  isolate->c_depth = depth;
  if (catcher.status == LUA_OK) results_adjust(L, L->stack + entry - 1, result_count);
  return catcher.status;
}

void driver_resume(lua_State *coroutine) {
  assert(!coroutine->isolate->is_in_typed_call);
  lua_State *resumer = coroutine->resumer;
  sampler_poll(resumer ? resumer : coroutine->isolate->main_thread, SAMPLE_INNERMOST);
  READING(coroutine->isolate);
  limits_note_entry(coroutine->isolate);
  run_catching(coroutine, STEP_RESUME, 0);
}

int driver_protect(lua_State *L, void (*body)(lua_State *L, void *data), void *data) {
  Isolate *isolate = L->isolate;
  uint32_t base_index = stack_index(L, L->base);
  uint32_t top_index = stack_index(L, L->top);
  const bool was_reading = isolate->is_reading;
  Catcher catcher;
  limits_note_entry(isolate);
  isolate->c_depth++;
  catcher_push(&catcher, L);
  if (_setjmp(catcher.landing) == 0) {
    if (isolate->c_depth >= C_DEPTH_LIMIT) error_check_c_depth(L);
    body(L, data);
  }
  catcher_pop(&catcher, isolate);
  isolate->c_depth = catcher.depth - 1;
  if (catcher.status == LUA_OK) return LUA_OK;
  // The error may have skipped the end of a scope, or come from a C function.
  reader_start(isolate);
  if (!was_reading) reader_stop(isolate);
  L->base = L->stack + base_index;
  return closing_unwind(L, L->stack + MINIMUM(top_index, stack_index(L, L->top - 1)),
                        catcher.status);
}

// The function to call is `distance` slots above the built-in's own.
static int begin_protected(lua_State *L, LinkKind kind, size_t distance) {
  Isolate *isolate = L->isolate;
  L->base += distance;
  frame_set_link(L->base, link_make(L->base[-1].tag, kind, distance, 0));
  isolate->next_thread = L;
  bool has_catcher = isolate->catcher_depth == isolate->c_depth;
  return call_request_step(isolate, has_catcher ? STEP_CALL : STEP_PROTECT);
}

int vm_begin_pcall(lua_State *L) { return begin_protected(L, LINK_PCALL, 1); }

int vm_begin_xpcall(lua_State *L) {
  Value function = value_load(&L->base[0]);
  value_copy(&L->base[0], &L->base[1]);
  value_store(&L->base[1], function);
  return begin_protected(L, LINK_XPCALL, 2);
}
