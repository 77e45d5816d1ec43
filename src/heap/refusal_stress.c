// --stress=allocation: from time to time, objects and blocks are refused as if memory had run out.
//
// An emergency collection can come at any allocation, where an ordinary one waits for a safepoint.
// So it frees whatever the allocating code has not yet made reachable, and this mode finds such
// code. Refusals go on until that collection has run. The mode then rests until the next safepoint,
// so the attempt that follows the collection succeeds, however many allocations it takes.
#include "heap/private.h"

// A full collection takes time in proportion to the heap, so they are that much further apart.
enum { HEAP_BYTES_PER_ALLOCATION = 512 };

bool refusal_stress_refuses(Heap *heap) {
  RefusalStress *stress = &heap->refusal_stress;
  if (heap->may_overdraw) return false;
  if (stress->state == REFUSALS_COUNTING && stress->countdown-- == 0) {
    stress->state = REFUSALS_REFUSING;
  }
  return stress->state == REFUSALS_REFUSING && !heap->is_closing;
}

void refusal_stress_rest(Heap *heap) {
  heap->refusal_stress.state = REFUSALS_RESTING;
  heap_request_step(heap);
}

void refusal_stress_count_again(Heap *heap) {
  RefusalStress *stress = &heap->refusal_stress;
  if (stress->state != REFUSALS_RESTING) return;
  stress->seed = stress->seed * 1664525 + 1013904223;
  stress->countdown = (stress->seed >> 8) % (uint32_t)(heap->bytes / HEAP_BYTES_PER_ALLOCATION + 1);
  stress->state = REFUSALS_COUNTING;
}

void heap_stress_refuse(Isolate *isolate) {
  if (refusal_stress_is_on(isolate->heap)) isolate->heap->refusal_stress.state = REFUSALS_REFUSING;
}
