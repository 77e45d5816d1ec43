#include "heap/allocation_samples.h"

#include "heap/private.h"

static int64_t distance_to_next_mark(AllocationSamples *samples) {
  samples->seed = samples->seed * 1664525 + 1013904223;
  return 1 + (int64_t)((uint64_t)samples->seed * (2 * ALLOCATION_SAMPLE_BYTES - 1) >> 32);
}

// A new heap comes here once, since its `left_bytes` starts as zero.
void allocation_samples_pass_mark(Heap *heap) {
  AllocationSamples *samples = &heap->allocation_samples;
  if (!samples->is_on) {
    samples->left_bytes = INT64_MAX;
    return;
  }
  for (; samples->left_bytes < 0; samples->count++) {
    samples->left_bytes += distance_to_next_mark(samples);
  }
  isolate_interrupt(heap->isolate, INTERRUPT_SAMPLE);
}

// The fast paths of both tiers find the isolate's lists empty for as long as the cells are on the
// heap's.
void heap_sample_allocations(Isolate *isolate, bool is_on) {
  Heap *heap = isolate->heap;
  AllocationSamples *samples = &heap->allocation_samples;
  samples->count = 0;
  if (is_on == samples->is_on) return;
  FreeCell **from = is_on ? isolate->free_cells : heap->slow_cells;
  memcpy(is_on ? heap->slow_cells : isolate->free_cells, from, sizeof isolate->free_cells);
  memset(from, 0, sizeof isolate->free_cells);
  samples->is_on = is_on;
  // A host may give each request an isolate that allocates less than the distance between marks.
  // So each has a sequence of its own, and begins where a random byte would find itself: at the
  // nearer of two such distances.
  static uint32_t next_seed;  // atomic
  samples->seed = ADD_RELAXED(next_seed, 0x9e3779b9);
  int64_t first = distance_to_next_mark(samples), second = distance_to_next_mark(samples);
  samples->left_bytes = MINIMUM(first, second);
}

uint64_t heap_take_allocation_samples(Isolate *isolate) {
  AllocationSamples *samples = &isolate->heap->allocation_samples;
  uint64_t count = samples->count;
  samples->count = 0;
  return count;
}
