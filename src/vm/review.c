// Walks the frames of all an isolate's threads, and revives each function that has one, so that its
// code is not flushed while it runs. It also notices the stacks that should shrink.
#include "vm/review.h"

#include "cache/ageing.h"
#include "cache/table.h"
#include "heap/collector.h"
#include "model/inheritance.h"
#include "model/retirement.h"
#include "vm/forgetting.h"
#include "vm/frames.h"
#include "vm/jit/compile_queue.h"

static void revive_frames(const lua_State *L) {
  if (!L->stack) return;
  Frame frame = frame_innermost(L);
  do {
    if (frame_is_lua(frame.base)) function_revive(frame_info(frame.base));
  } while (frame_step_out(L, &frame));
}

static void begin_review(Isolate *isolate, Owner *owner, OwnerReview *review) {
  (void)isolate;
  ageing_begin_review(owner, review);
}

// A flush takes away the shapes that only a function's feedback and machine code have kept. An
// ordinary one comes several collections after the last call, so the isolate has its own counts by
// then. An urgent one does not wait for that.
static void end_review(Isolate *isolate, Owner *owner, OwnerReview *review) {
  if (review->is_urgent && !inherit_shapes(heap_heir(isolate), script_of_owner(owner))) return;
  ageing_end_review(owner, review);
}

static void review(lua_State *L) {
  Isolate *isolate = L->isolate;
  const lua_State *threads = heap_threads(L);
  // The samples point into feedback, which may be freed with its bytecode after this review.
  memset(isolate->constructor_samples, 0, sizeof isolate->constructor_samples);
  heap_visit_owners(isolate, begin_review);
  for (const lua_State *thread = threads; thread; thread = thread->next_thread) {
    revive_frames(thread);
    // Machine code may be waiting for this review to end, so no stack can move now.
    if (stack_is_oversized(thread)) isolate_interrupt(isolate, INTERRUPT_SHRINK);
  }
  heap_visit_owners(isolate, end_review);
}

void review_scripts(lua_State *L) {
  review(L);
  AND_RELAXED(L->isolate->interrupts, ~(uint32_t)INTERRUPT_REVIEW);
  cache_tick();
  forgetting_poll();
}

void review_flush(lua_State *L) {
#if APOLUNE_HAS_JIT
  compile_queue_wait();
#endif
  // Machine code pins the bytecode of the functions that it has inlined. So the first review frees
  // the machine code, and the second that bytecode.
  for (int i = 0; i < 2; i++) {
    ageing_request_flush();
    review(L);
  }
}

// Each gap between flushes is one longer than the last. A flush sets a program back to cold code,
// and this way it still gets to be hot in the end.
void review_stress_slow(Isolate *isolate) {
  if (isolate->flush_stress.countdown-- > 0) return;
  isolate->flush_stress.countdown = (int32_t)isolate->flush_stress.count++;
  ageing_request_flush();
  isolate_interrupt(isolate, INTERRUPT_REVIEW);
}
