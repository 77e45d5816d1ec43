// Replaces the functions of vm/catching.h, so that errors and yields travel as C++ exceptions. A
// longjmp goes straight to its catcher. An exception differs in three ways, which this file is for:
//
//  - Destructors run on the way, and may use the state.
//  - A host's `catch (...)` may stop it on the way, and go on as if the call had returned.
//  - The host's own exceptions arrive too. A protected call turns those into errors.
#include "vm/catching.h"

#include "exceptions/throwing.h"
#include "heap/collector.h"
#include "vm/calls.h"
#include "vm/closing.h"
#include "vm/driver.h"
#include "vm/frames.h"
#include "vm/interrupts.h"

// ---- Going back to the C code that has caught an exception ----

// The slots of the frames that are dropped become values of the caller's, so whatever it has pushed
// since stays on top. Their to-be-closed variables are then as if it had marked them itself. The
// function's slot may be the caller's very base, and what the thread knows of that frame must stay.
static void drop_frames(lua_State *L, uint32_t base_index, uint32_t function_index) {
  closing_leave_frames(L, L->stack + function_index + 1);
  L->base = L->stack + base_index;
  L->pc = L->hooked_frame_pc;
  if (frame_is_c(L->base)) frame_set_link(L->base, frame_link(L->base) | LINK_RETURNS_SLOWLY);
}

// It does nothing to a thread that has been reset meanwhile, as one is before a panic.
static void leave_call(lua_State *L, HostCall call) {
  if (L->c_depth <= call.c_depth) return;
  L->c_depth = call.c_depth;
  L->yield_depth = MINIMUM(L->yield_depth, L->c_depth);
  drop_frames(L, call.base_index, call.function_index);
}

// A message handler is called from a placeholder, which stays until the error lands.
static void leave_message_handler(lua_State *L) {
  while (L->handler_frame && frame_is_placeholder(L->base) &&
         link_kind(frame_link(L->base)) == LINK_CALL) {
    uint32_t index = stack_index(L, L->base);
    drop_frames(L, index - (uint32_t)link_distance(frame_link(L->base)), index - 1);
  }
}

// The innermost frame can have one only if its call or yield has been cut short.
static void drop_continuation(lua_State *L) {
  uint32_t count = L->continuation_count;
  if (count && L->continuations[count - 1].base_index == stack_index(L, L->base)) {
    L->continuation_count--;
  }
}

// An exception has left a call. The frames must stay for now if it is an error or a yield of the
// same thread, since a coroutine keeps them in either case.
static void note_left_call(lua_State *L, HostCall call, Unwinding *unwinding) {
  if (unwinding && unwinding->thread == L) {
    unwinding->has_left_call = true;
    unwinding->last_call = call;
  } else {
    leave_call(L, call);
    drop_continuation(L);
  }
}

// ---- Throwing ----

void unwinding_begin(Unwinding *unwinding) {
  unwinding->older = unwinding->catcher->unwindings;
  unwinding->catcher->unwindings = unwinding;
}

// If it is still on its way, the host has caught it and not thrown it again.
void unwinding_end(Unwinding *unwinding) {
  if (!unwinding->catcher) return;
  Unwinding **place = &unwinding->catcher->unwindings;
  while (*place != unwinding) place = &(*place)->older;
  *place = unwinding->older;

  lua_State *L = unwinding->thread;
  if (unwinding->status == LUA_YIELD) L->status = LUA_OK;
  if (unwinding->has_left_call) leave_call(L, unwinding->last_call);
  leave_message_handler(L);
  drop_continuation(L);
}

void catcher_jump(Catcher *catcher, lua_State *L, int status) {
  if (L->isolate->current_thread != L) catcher_abandon_coroutines(catcher, L);
  // C code cannot work in the frame of a Lua function, and a destructor may want to.
  if (frame_is_lua(L->base) && !frame_is_hooked(L, L->base)) {
    Value error = value_load(L->top - 1);
    frame_push_placeholder(L, LINK_CALL);
    vm_push(L, error);
  }
  // A destructor may also block, and must not hold up a patch to a shared table.
  reader_stop(L->isolate);
  exception_throw(&(Unwinding){.catcher = catcher, .thread = L, .status = status});
}

bool catcher_jump_is_unstoppable(void) { return false; }

// ---- Calls that have no catcher ----

typedef struct PlainCall {
  lua_State *L;
  HostCall call;
  int result_count;
} PlainCall;

static void make_plain_call(void *context) {
  const PlainCall *plain = context;
  driver_call_plainly(plain->L, plain->L->stack + plain->call.function_index, plain->result_count);
}

static bool let_pass(void *context, Thrower thrower, Unwinding *unwinding) {
  const PlainCall *plain = context;
  if (thrower != THROWN_BY_SYSTEM) note_left_call(plain->L, plain->call, unwinding);
  return false;
}

void driver_call_unwatched(lua_State *L, Value *function, int result_count) {
  HostCall call = {stack_index(L, L->base), stack_index(L, function), L->c_depth};
  exception_try(make_plain_call, let_pass, &(PlainCall){L, call, result_count});
}

typedef struct Finally {
  lua_State *L;
  void (*body)(lua_State *L, void *data);
  void (*release)(void *data);
  void *data;
} Finally;

static void run_before_release(void *context) {
  const Finally *finally = context;
  finally->body(finally->L, finally->data);
}

static bool release_and_let_pass(void *context, Thrower thrower, Unwinding *unwinding) {
  (void)thrower, (void)unwinding;
  const Finally *finally = context;
  finally->release(finally->data);
  return false;
}

// With a catcher, a host's exception would reach the host as an error.
void driver_finally(lua_State *L, void (*body)(lua_State *L, void *data),
                    void (*release)(void *data), void *data) {
  exception_try(run_before_release, release_and_let_pass, &(Finally){L, body, release, data});
  release(data);
}

// ---- Catchers ----

// The life of one catcher.
typedef struct Attempt {
  Catcher *catcher;
  Isolate *isolate;
  uint32_t entry;
  bool is_host_call;  // C code waits for it; otherwise it lies inside some call
  HostCall call;      // if so
  // What it starts with: driver_run_catching()'s arguments, or driver_try()'s.
  lua_State *L;
  Step step;
  void (*body)(lua_State *L, void *data);
  void *data;
} Attempt;

static void disown_unwindings(Catcher *catcher) {
  for (Unwinding *each = catcher->unwindings; each; each = each->older) each->catcher = NULL;
  catcher->unwindings = NULL;
}

// The thread whose errors would land in the catcher. The isolate's current thread need not be it,
// since the C function that has thrown may have used others first.
static lua_State *innermost_user(const Attempt *attempt) {
  lua_State *found = NULL;
  for (lua_State *L = heap_unswept_threads(attempt->isolate); L; L = L->next_thread) {
    if (L->catcher == attempt->catcher && (!found || L->c_depth > found->c_depth)) found = L;
  }
  return found;
}

// The catcher of a `pcall` or a resume outlasts it. So there may be nothing to protect any more,
// and then the host's exception must go on to the host.
static bool is_protecting(const Attempt *attempt, const lua_State *L) {
  if (attempt->is_host_call || L != attempt->catcher->home) return true;
  const Value *base = frame_find_protected(L);
  return base && stack_index(L, base) >= attempt->entry;
}

// Ends the catcher without landing in it.
static void pass_over(const Attempt *attempt, Unwinding *unwinding) {
  Catcher *catcher = attempt->catcher;
  lua_State *home = catcher->home;
  if (home && home->catcher == catcher) catcher_pop(catcher, home);
  if (attempt->is_host_call) note_left_call(home, attempt->call, unwinding);
  // A yield has dealt with the coroutines that it passes.
  if (unwinding && unwinding->status == LUA_YIELD) return;
  for (lua_State *L = heap_unswept_threads(attempt->isolate); L; L = L->next_thread) {
    if (L->resume_catcher != catcher) continue;
    coroutine_forget_calls(L);
    finalizers_end(L);
  }
}

static bool stop_if_ours(void *context, Thrower thrower, Unwinding *unwinding) {
  const Attempt *attempt = context;
  Catcher *catcher = attempt->catcher;
  bool is_ours = unwinding && unwinding->catcher == catcher;
  disown_unwindings(catcher);
  if (thrower == THROWN_BY_SYSTEM) return false;
  lua_State *L = is_ours ? unwinding->thread : unwinding ? NULL : innermost_user(attempt);
  if (!L || (!is_ours && !is_protecting(attempt, L))) {
    pass_over(attempt, unwinding);
    return false;
  }
  catcher->status = is_ours ? unwinding->status : STATUS_HOST_EXCEPTION;
  // The value of a host's exception is whatever is on top, which may be the function's own slot.
  if (!is_ours) vm_push(L, value_load(L->top - 1));
  attempt->isolate->next_thread = L;
  return true;
}

static void land(void *context) {
  const Attempt *attempt = context;
  Step step = driver_land(attempt->catcher, attempt->isolate, attempt->entry);
  driver_run(attempt->isolate, step, attempt->entry);
}

static void run_attempt(Attempt *attempt, void (*begin)(void *), void (*go_on)(void *)) {
  attempt->catcher->unwindings = NULL;
  for (void (*body)(void *) = begin; !exception_try(body, stop_if_ours, attempt);) body = go_on;
  disown_unwindings(attempt->catcher);
}

static void begin_call(void *context) {
  const Attempt *attempt = context;
  lua_State *L = attempt->catcher->home;
  if (L->c_depth >= C_DEPTH_LIMIT) call_check_c_depth(L);
  driver_run(L->isolate, STEP_CALL, attempt->entry);
}

void driver_call_catching(Catcher *catcher, uint32_t entry) {
  const lua_State *L = catcher->home;
  uint32_t base_index = entry - (uint32_t)link_distance(frame_link(L->base));
  Attempt attempt = {catcher, L->isolate, entry, .is_host_call = true,
                     .call = {base_index, entry - 1, (uint16_t)(L->c_depth - 1)}};
  run_attempt(&attempt, begin_call, land);
}

static void begin_step(void *context) {
  const Attempt *attempt = context;
  Step step = catcher_first_step(attempt->catcher, attempt->L, attempt->step);
  driver_run(attempt->isolate, step, attempt->entry);
}

void driver_run_catching(lua_State *L, Step step, uint32_t entry) {
  Catcher catcher;
  catcher_push_for_step(&catcher, L, step);
  run_attempt(&(Attempt){&catcher, L->isolate, entry, .L = L, .step = step}, begin_step, land);
  if (catcher.home) catcher_pop(&catcher, catcher.home);
}

static void begin_body(void *context) {
  const Attempt *attempt = context;
  attempt->body(attempt->L, attempt->data);
}

static void call_awaited_handler(void *context) {
  const Attempt *attempt = context;
  if (attempt->catcher->status == STATUS_AWAITS_HANDLER) error_call_handler(attempt->L);
}

void driver_try(Catcher *catcher, void (*body)(lua_State *L, void *data), void *data) {
  lua_State *L = catcher->home;
  HostCall call = {stack_index(L, L->base), stack_index(L, L->top), (uint16_t)(L->c_depth - 1)};
  Attempt attempt = {catcher, L->isolate,   .is_host_call = true, .call = call,
                     .L = L,  .body = body, .data = data};
  run_attempt(&attempt, begin_body, call_awaited_handler);
}
