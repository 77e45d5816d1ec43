// Serves the isolate's interrupts, and runs finalizers, which is the one thing at a safepoint that
// runs Lua code.
#include "vm/interrupts.h"

#include "heap/collector.h"
#include "vm/catching_up.h"
#include "vm/current_thread.h"
#include "vm/driver.h"
#include "vm/errors.h"
#include "vm/forgetting.h"
#include "vm/frames.h"
#include "vm/hooks.h"
#include "vm/limits.h"
#include "vm/profile/code_switch.h"
#include "vm/profile/sampler.h"
#include "vm/review.h"
#include "vm/slices.h"
#include "vm/spent_feedback.h"

static void warn_of_failure(lua_State *L, Value error) {
  Isolate *isolate = L->isolate;
  const char *text =
      error.tag == TAG_STRING ? vm_string_text(L, error.as.string) : "error object is not a string";
  const char *pieces[] = {"error in ", "__gc", " (", text, ")"};
  reader_stop(isolate);
  for (size_t i = 0; i < COUNT_OF(pieces) && isolate->host.warn; i++) {
    isolate->host.warn(isolate->host.warn_data, pieces[i], i + 1 < COUNT_OF(pieces));
  }
  reader_start(isolate);
  current_thread_set(L);
}

static void finalize(lua_State *L, Value object) {
  Value finalizer = vm_read_metamethod(L, object, EVENT_GC);
  if (finalizer.tag == TAG_NIL) return;
  vm_push(L, finalizer);
  vm_push(L, object);
  if (driver_protected_call(L, L->top - 2, 0, 0) != LUA_OK) warn_of_failure(L, L->top[-1]);
  L->top = L->base;
}

// Nothing is collected while finalizers run. Otherwise a finalizer that makes another finalizable
// object could keep the queue from ever emptying.
//
// A call that has been stopped (limits.h) leaves the queue for the next call. If it is stopped
// while the queue is being run, the rest are still called, and those written in Lua fail at once.
void finalizers_run(lua_State *L) {
  READING(L->isolate);
  Isolate *isolate = L->isolate;
  if (isolate->is_finalizing || (L->c_depth && limits_have_stopped(L))) return;
  if (!vm_try_grow_stack(L, 3 + LUA_MINSTACK)) return;
  uint32_t hook_pc = L->hook_pc;
  bool hook_has_announced = L->hook_has_announced;
  uint16_t depth = limits_join_calls(L);
  isolate->is_finalizing = true;
  L->finalizer_frame = stack_index(L, frame_push_placeholder(L, LINK_FINALIZERS));
  for (Object *object; (object = heap_take_finalizable(isolate));) {
    finalize(L, value_pointer(object->kind, object));
  }
  frame_pop_placeholder(L);
  finalizers_end(L);
  L->c_depth = depth;
  L->hook_pc = hook_pc;
  L->hook_has_announced = hook_has_announced;
  if (traps_are_on(L)) traps_go_on(L);
  slices_recall(L);
}

// The interrupt has done its work by bringing the running code here, since whoever serves it looks
// at the hook afterwards. One that is set from now on raises it again.
static void notice_hook(lua_State *L) {
  AND_ACQ_REL(L->isolate->interrupts, ~(uint32_t)INTERRUPT_HOOK);
  hook_bound_countdown(L);
}

bool interrupts_collect(lua_State *L) {
  Isolate *isolate = L->isolate;
  bool has_changed_tables = false;
  // Nothing is lost by clearing these: the heap raises them again the next time that it refills a
  // list of free cells.
  if (isolate->is_finalizing) {
    AND_RELAXED(isolate->interrupts, ~(uint32_t)(INTERRUPT_COLLECT | INTERRUPT_FINALIZE));
  }
  if (LOAD_RELAXED(isolate->interrupts) & INTERRUPT_COLLECT) {
    has_changed_tables = heap_step(L);
    sampler_poll(L, SAMPLE_COLLECTOR);
    spent_feedback_discard(L);
    review_stress(isolate);
    forgetting_poll();
  }
  if (LOAD_RELAXED(isolate->interrupts) & INTERRUPT_REVIEW) review_scripts(L);
  return has_changed_tables;
}

void vm_handle_interrupts(lua_State *L) {
  READING(L->isolate);
  Isolate *isolate = L->isolate;
  current_thread_set(L);
  if (LOAD_RELAXED(isolate->interrupts) & INTERRUPT_SHARED) reader_answer(isolate);
  if (LOAD_RELAXED(isolate->interrupts) & INTERRUPT_HOOK) notice_hook(L);
  sampler_poll(L, SAMPLE_INNERMOST);
  limits_poll(isolate);
  interrupts_collect(L);
  if (LOAD_RELAXED(isolate->interrupts) & INTERRUPT_SHRINK) stacks_shrink(L);
  if (LOAD_RELAXED(isolate->interrupts) & (INTERRUPT_REMNANTS | INTERRUPT_ASLEEP)) catch_up(L);
  if (LOAD_RELAXED(isolate->interrupts) & INTERRUPT_PROFILE) code_switch_frames(isolate);
  if (LOAD_RELAXED(isolate->interrupts) & INTERRUPT_DEBUGGER) upper_layers.debugger.poll(L);
  if (LOAD_RELAXED(isolate->interrupts) & INTERRUPT_FINALIZE) finalizers_run(L);
}
