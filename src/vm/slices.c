// A preempted thread keeps what it needs to go on in its own stack, where the collector finds it.
// That lies between two placeholders, so that no program sees it and the host finds an empty frame:
//
//     ... its own frames | placeholder | next, call start, CPU time | placeholder | the host's ...
//
// `next` is the coroutine that it had resumed. In the innermost thread it is a count of results.
#include "vm/slices.h"

#include "base/counters.h"
#include "platform/clock.h"
#include "vm/calls.h"
#include "vm/catching.h"
#include "vm/coroutine.h"
#include "vm/errors.h"
#include "vm/limits.h"

// Indexes from the base of the upper placeholder.
enum { KEPT_NEXT = -4, KEPT_CALL_START = -3, KEPT_CPU = -2, KEPT_SLOT_COUNT = 5 };
_Static_assert((int)KEPT_SLOT_COUNT < STACK_RESERVE, "preempting cannot fail for lack of memory");

// ---- Keeping time ----

// Times are kept in 32 bits, which go round in 71 minutes. A slice is cut to well under that.
static const double LONGEST_SECONDS = 1000;

static uint32_t microseconds_of(int64_t nanoseconds) { return (uint32_t)(nanoseconds / 1000); }

void slices_set(lua_State *root, double seconds) {
  root->slice_microseconds =
      seconds > 0 ? MAXIMUM(microseconds_of(nanoseconds_of(MINIMUM(seconds, LONGEST_SECONDS))), 1)
                  : 0;
  if (!root->slice_microseconds || root->isolate->clock.has_slices) return;
  entries_watch();
  root->isolate->clock.has_slices = true;
  isolate_interrupt(root->isolate, INTERRUPT_LIMITS);
}

static void start_clock(lua_State *root) {
  root->slice_phase = root->slice_microseconds ? SLICE_RUNNING : SLICE_NONE;
  if (!root->slice_microseconds) return;
  root->slice_began_at = microseconds_of(root->isolate->clock.looked_at = clock_nanoseconds());
}

Step slices_begin(lua_State *root) {
  if (root->slice_phase == SLICE_PREEMPTED) return STEP_NEXT_SLICE;
  start_clock(root);
  return STEP_RESUME;
}

void slices_end(lua_State *root) {
  if (root->slice_phase != SLICE_PREEMPTED) root->slice_phase = SLICE_NONE;
}

static bool is_over(const lua_State *thread) {
  if (thread->slice_phase != SLICE_RUNNING && thread->slice_phase != SLICE_HELD_UP) return false;
  uint32_t length = microseconds_of(thread->isolate->clock.looked_at) - thread->slice_began_at;
  return thread->slice_microseconds && length >= thread->slice_microseconds;
}

// The innermost root whose slice is over, or NULL.
static lua_State *find_overdue_root(lua_State *L) {
  while (L && !is_over(L)) L = coroutine_resumer(L);
  return L;
}

void slices_recall_slowly(lua_State *L) {
  if (find_overdue_root(L)) isolate_interrupt(L->isolate, INTERRUPT_SLICE);
}

// ---- Preempting ----

// Nothing could undo a preemption that a host had caught on its way.
static bool can_pass(const lua_State *L) {
  return coroutine_can_yield(L) && (L->c_depth == L->resume_depth || catcher_jump_is_unstoppable());
}

// Whether all of the C stack since the root was resumed may be thrown away.
static bool can_leave(const lua_State *L, const lua_State *root) {
  for (; L != root; L = L->resumer) {
    if (!can_pass(L) || L->resume_kind == RESUME_BY_HOST) return false;
  }
  return can_pass(root);
}

// To keep the interrupt raised would keep a comparator, say, out of machine code until its sort had
// ended. So each C function that may be in the way is made to return slowly, which tries again.
static void wait_for_c_functions(lua_State *L, lua_State *root) {
  if (root->slice_phase == SLICE_HELD_UP) return;
  root->slice_phase = SLICE_HELD_UP;
  counter_increment(COUNTER_LIMITS_HELD_UP);
  for (lua_State *thread = L;; thread = thread->resumer) {
    Value *base = thread->base;
    for (; base > stack_bottom(thread); base -= link_distance(frame_link(base))) {
      if (frame_is_c(base)) frame_set_link(base, frame_link(base) | LINK_RETURNS_SLOWLY);
    }
    if (thread == root) break;
  }
}

static void put_aside(lua_State *thread, Value next, int64_t cpu_nanoseconds, SlicePhase phase) {
  heap_touch_thread(thread);
  // The host may expect the room that any C function has. Without it the reserve serves.
  (void)vm_try_grow_stack(thread, KEPT_SLOT_COUNT + LUA_MINSTACK);
  frame_push_placeholder(thread, LINK_CALL);
  vm_push(thread, next);
  vm_push(thread, value_integer(thread->call_start));
  vm_push(thread, value_integer(cpu_nanoseconds));
  frame_push_placeholder(thread, LINK_CALL);
  thread->slice_phase = (uint8_t)phase;
}

void slices_preempt(lua_State *L, int result_count) {
  Isolate *isolate = L->isolate;
  AND_RELAXED(isolate->interrupts, ~(uint32_t)INTERRUPT_SLICE);
  lua_State *root = find_overdue_root(L);
  if (!root || limits_have_stopped(L)) return;
  if (!can_leave(L, root)) return wait_for_c_functions(L, root);

  counter_increment(COUNTER_LIMITS_PREEMPTED);
  limits_set_aside(L);
  meter_refresh(isolate);
  Value next = value_integer(result_count);
  for (lua_State *thread = L, *resumer; thread != root; thread = resumer) {
    resumer = thread->resumer;
    put_aside(thread, next, 0, SLICE_WAITING);
    coroutine_forget_calls(thread);
    next = value_pointer(TAG_THREAD, thread_of(thread));
  }
  put_aside(root, next, limits_cpu_of_call(root), SLICE_PREEMPTED);
  root->transfer_count = 0;
  isolate->current_thread = root;
  coroutine_jump_out(root);
}

// ---- Going on ----

// The coroutine that a preempted thread had resumed, or NULL.
static lua_State *next_of(const lua_State *thread) {
  const Value *next = &thread->base[KEPT_NEXT];
  return next->tag == TAG_THREAD ? &next->as.thread->state : NULL;
}

static bool is_waiting(const lua_State *thread) {
  return thread->slice_phase == SLICE_WAITING && !thread->c_depth;
}

const char *slices_refusal(const lua_State *root, uint32_t c_depth) {
  for (const lua_State *thread = root; thread; thread = next_of(thread)) {
    if (thread->c_depth) return "cannot resume non-suspended coroutine";
    if (thread != root && !is_waiting(thread)) return "cannot resume dead coroutine";
    if (++c_depth >= C_DEPTH_LIMIT) return "C stack overflow";
  }
  return NULL;
}

// Undoes put_aside(), and returns what was `next`. Anything that the host has pushed is dropped.
static Value take_up(lua_State *thread, const lua_State *root, Catcher *catcher) {
  Value next = value_load(&thread->base[KEPT_NEXT]);
  frame_pop_placeholder(thread);
  frame_pop_placeholder(thread);
  heap_touch_thread(thread);
  thread->c_depth = thread->catcher_depth = thread->yield_depth = thread->resume_depth;
  thread->catcher = thread->resume_catcher = catcher;
  thread->call_start = root->call_start;
  thread->slice_phase = SLICE_NONE;
  return next;
}

Step slices_continue(lua_State *root, Catcher *catcher) {
  Isolate *isolate = root->isolate;
  if (root->resumer) {
    // It is now a part of its resumer's call, whose limits it takes.
    root->call_start = root->resumer->call_start;
  } else {
    root->call_start = root->base[KEPT_CALL_START].as.integer;
    root->call_cpu_start -= root->base[KEPT_CPU].as.integer;
  }
  lua_State *L = root;
  Value next = take_up(root, root, catcher);
  while (next.tag == TAG_THREAD) {
    lua_State *coroutine = &next.as.thread->state;
    coroutine->resumer = L;
    coroutine->resume_depth = L->c_depth + 1;
    next = take_up(L = coroutine, root, catcher);
  }
  isolate->next_thread = isolate->current_thread = L;
  start_clock(root);
  limits_take_up(L);
  return frame_is_lua(L->base) ? STEP_INTERPRET : call_finish_c(L, (int)next.as.integer);
}

// ---- Closing ----

// Each thread stays on its resumer's stack, and so alive, until that is closed in its turn. The
// whole is one call, so that a long chain does not have the time limit once for each.
void slices_close_waiting(lua_State *L) {
  if (L->c_depth) return;
  uint16_t depth = limits_join_calls(L);
  while (L->slice_phase == SLICE_PREEMPTED || L->slice_phase == SLICE_WAITING) {
    lua_State *innermost = NULL;
    for (lua_State *each = next_of(L); each && is_waiting(each); each = next_of(each)) {
      innermost = each;
    }
    if (!innermost) break;
    if (coroutine_reset(innermost, L) != LUA_OK) innermost->top--;
  }
  L->c_depth = depth;
}
