#include "vm/review.h"

#include "cache/ageing.h"
#include "cache/table.h"
#include "heap/collector.h"
#include "model/retirement.h"
#include "vm/frames.h"
#include "vm/jit/compile_queue.h"

static void revive_frames(const lua_State *L) {
  if (!L->stack) return;
  Frame frame = frame_innermost(L);
  do {
    if (frame_is_lua(frame.base)) function_revive(frame_info(frame.base));
  } while (frame_step_out(L, &frame));
}

static void review(lua_State *L) {
  Isolate *isolate = L->isolate;
  const lua_State *threads = heap_threads(L);
  // They point into feedback.
  memset(isolate->constructor_samples, 0, sizeof isolate->constructor_samples);
  heap_visit_owners(isolate, ageing_begin_review);
  for (const lua_State *thread = threads; thread; thread = thread->next_thread)
    revive_frames(thread);
  heap_visit_owners(isolate, ageing_end_review);
}

void review_scripts(lua_State *L) {
  review(L);
  AND_RELAXED(L->isolate->interrupts, ~(uint32_t)INTERRUPT_REVIEW);
  cache_tick();
}

void review_flush(lua_State *L) {
#if APOLUNE_HAS_JIT
  compile_queue_wait();
#endif
  // The first time frees machine code, and the second the bytecode that it had pinned.
  for (int i = 0; i < 2; i++) {
    ageing_request_flush();
    review(L);
  }
}

// Each gap is longer than the last, so a program soon gets further than it is set back.
void review_stress_slow(Isolate *isolate) {
  if (isolate->flush_stress.countdown-- > 0) return;
  isolate->flush_stress.countdown = (int32_t)isolate->flush_stress.count++;
  ageing_request_flush();
  isolate_interrupt(isolate, INTERRUPT_REVIEW);
}
