#include "vm/profile/code_switch.h"

#include "heap/collector.h"
#include "model/function_registry.h"
#include "model/retirement.h"
#include "vm/stack.h"
#include "vm/tiering.h"

void code_switch(bool is_profiling) {
  runtime_lock(LOCK_SCRIPTS);
  if (is_profiling) {
    OR_RELAXED(runtime.observers, OBSERVER_PROFILER);
  } else {
    AND_RELAXED(runtime.observers, (uint8_t)~OBSERVER_PROFILER);
  }
  function_registry_visit(function_choose_entries);
  runtime_unlock(LOCK_SCRIPTS);
}

void code_switch_frames(Isolate *isolate) {
  AND_ACQ_REL(isolate->interrupts, ~(uint32_t)INTERRUPT_PROFILE);
  for (lua_State *thread = heap_unswept_threads(isolate); thread; thread = thread->next_thread) {
    if (!thread->stack || heap_has_condemned(thread)) continue;
    for (Value *base = thread->base; base > stack_bottom(thread);
         base -= link_distance(frame_link(base))) {
      if (frame_link(base) & LINK_MACHINE) frame_return_to_interpreter(isolate, base);
    }
  }
}
