#include "vm/interrupts.h"

#include "heap/collector.h"
#include "vm/driver.h"
#include "vm/errors.h"
#include "vm/frames.h"
#include "vm/hooks.h"
#include "vm/limits.h"
#include "vm/profile/sampler.h"
#include "vm/review.h"

static void warn_of_failure(const Isolate *isolate, Value error) {
  const char *text =
      error.tag == TAG_STRING ? error.as.string->bytes : "error object is not a string";
  const char *pieces[] = {"error in ", "__gc", " (", text, ")"};
  for (size_t i = 0; i < COUNT_OF(pieces) && isolate->warn; i++) {
    isolate->warn(isolate->warn_data, pieces[i], i + 1 < COUNT_OF(pieces));
  }
}

static void finalize(lua_State *L, Value object) {
  Value finalizer = metatable_get(vm_metatable(L->isolate, object), EVENT_GC);
  if (finalizer.tag == TAG_NIL) return;
  vm_push(L, finalizer);
  vm_push(L, object);
  if (driver_protected_call(L, L->top - 2, 0, 0) != LUA_OK) warn_of_failure(L->isolate, L->top[-1]);
  L->top = L->base;
}

// Nothing is collected while finalizers run, or one that makes another finalizable object could
// keep the queue from ever emptying. A call that is already stopped leaves them for the next. If it
// is stopped among them, the rest are still called, and those in Lua fail at once.
void finalizers_run(lua_State *L) {
  READING(L->isolate);
  Isolate *isolate = L->isolate;
  if (isolate->is_finalizing || L->status != LUA_OK) return;
  if (isolate->c_depth && limits_have_stopped(isolate)) return;
  if (!vm_try_grow_stack(L, 3 + LUA_MINSTACK)) return;
  uint32_t hooks_held_from = L->hooks_held_from;
  uint32_t hook_pc = L->hook_pc;
  uint32_t depth = limits_join_calls(isolate);
  isolate->is_finalizing = true;
  L->hooks_held_from = stack_index(L, frame_push_placeholder(L, LINK_FINALIZER));
  for (Object *object; (object = heap_take_finalizable(isolate));) {
    finalize(L, value_pointer(object->kind, object));
  }
  frame_pop_placeholder(L);
  isolate->c_depth = depth;
  isolate->is_finalizing = false;
  L->hooks_held_from = hooks_held_from;
  L->hook_pc = hook_pc;
}

// The interrupt stays raised for as long as code that is under way has a hook to notice.
static void review_hooks(lua_State *L) {
  Isolate *isolate = L->isolate;
  // Cleared first, so that a hook set meanwhile by a signal raises it again.
  __atomic_and_fetch(&isolate->interrupts, ~(uint32_t)INTERRUPT_HOOK, __ATOMIC_ACQ_REL);
  hook_notice(isolate->main_thread);
  if (isolate->catcher) hook_notice(isolate->catcher->thread);
  for (; L; L = L->resumer) hook_notice(L);
}

bool interrupts_collect(lua_State *L) {
  Isolate *isolate = L->isolate;
  bool has_changed_tables = false;
  // The heap asks again when it next refills a list.
  if (isolate->is_finalizing) {
    AND_RELAXED(isolate->interrupts, ~(uint32_t)(INTERRUPT_COLLECT | INTERRUPT_FINALIZE));
  }
  if (LOAD_RELAXED(isolate->interrupts) & INTERRUPT_COLLECT) {
    has_changed_tables = heap_step(L);
    review_stress(isolate);
  }
  if (LOAD_RELAXED(isolate->interrupts) & INTERRUPT_REVIEW) review_scripts(L);
  return has_changed_tables;
}

void vm_handle_interrupts(lua_State *L) {
  READING(L->isolate);
  Isolate *isolate = L->isolate;
  if (LOAD_RELAXED(isolate->interrupts) & INTERRUPT_SHARED) reader_answer(isolate);
  if ((LOAD_RELAXED(isolate->interrupts) & INTERRUPT_HOOK) && !hook_is_set(L)) review_hooks(L);
  limits_poll(isolate);
  interrupts_collect(L);
  sampler_poll(L, SAMPLE_INNERMOST);
  if (LOAD_RELAXED(isolate->interrupts) & INTERRUPT_FINALIZE) finalizers_run(L);
}
