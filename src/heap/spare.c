// Memory that a heap holds beyond what is live, and when it gives that back.
//
// A small heap is much faster with a nursery many times its size. That costs a process with one
// state nothing, and one with thousands most of its memory. So the process has a budget, and each
// heap's *spare* is its part of that: an equal share, or more if it does much of the process's
// collecting. The nursery, the growth before a major collection, the pages and the cache of recent
// strings are all sized by the spare, until the heap is large enough to size them itself.
#include "base/counters.h"
#include "heap/private.h"
#include "platform/allocator.h"

enum {
  BUDGET_BYTES = 4 << 20,
  LEAST_SPARE_BYTES = 16 << 10,
  // A heap earns this with each minor collection, and what it has earned fades with each that
  // another makes. So heaps that take turns earn the budget between them.
  EARNED_BYTES_PER_COLLECTION = 64,
  FADING_COLLECTION_COUNT = BUDGET_BYTES / EARNED_BYTES_PER_COLLECTION,
  // Trimming makes the C library look through all of its free memory, so it is for large amounts.
  LEAST_TRIMMED_BYTES = 8 << 20,
  LEAST_TRIMMED_BYTES_AT_CLOSE = 32 << 20,
  LEAST_TRIMMED_HEAP_COUNT = 256,
};

// ---- The spare ----

static void share_budget(Heap *heap) {
  size_t share = BUDGET_BYTES / LOAD_RELAXED(runtime.heaps.count);
  heap->spare_bytes = (uint32_t)MINIMUM(
      MAXIMUM(MAXIMUM(share, heap->earned_bytes), LEAST_SPARE_BYTES), MOST_SPARE_BYTES);
}

void spare_open(Heap *heap) {
  uint32_t count = ADD_RELAXED(runtime.heaps.count, 1);
  if (count > LOAD_RELAXED(runtime.heaps.peak_count))
    STORE_RELAXED(runtime.heaps.peak_count, count);
  share_budget(heap);
}

void spare_note_minor(Heap *heap) {
  uint64_t now = counter_value(COUNTER_GC_MINOR);
  uint64_t others = MINIMUM(now - heap->last_minor_number - 1, FADING_COLLECTION_COUNT);
  heap->last_minor_number = now;
  uint64_t kept = heap->earned_bytes - heap->earned_bytes * others / FADING_COLLECTION_COUNT;
  heap->earned_bytes = (uint32_t)MINIMUM(kept + EARNED_BYTES_PER_COLLECTION, MOST_SPARE_BYTES);
  share_budget(heap);
}

// ---- After a spike ----

// free() returns to the system only what is at the end of its heap, and one live page there holds
// all the rest. What a host's own allocator does with its free memory is the host's affair.
static void trim(const Heap *heap) {
  if (heap_has_own_allocator(heap)) return;
  allocator_trim();
  counter_increment(COUNTER_GC_TRIMS);
}

// A heap doubles between major collections, so one that has halved may soon need the memory again.
// It must stay down while twice that much is allocated.
void spare_trim_if_due(Heap *heap, size_t allocated_bytes) {
  size_t freed_bytes = heap->peak_footprint_bytes - heap->footprint_bytes;
  if (freed_bytes < MAXIMUM(heap->footprint_bytes, LEAST_TRIMMED_BYTES)) {
    heap->allocated_since_spike_bytes = 0;
    return;
  }
  heap->allocated_since_spike_bytes += MINIMUM(allocated_bytes, 2 * freed_bytes);
  if (heap->allocated_since_spike_bytes < 2 * freed_bytes) return;
  heap->peak_footprint_bytes = heap->footprint_bytes;
  trim(heap);
}

// A spike can also be one large state, or many small ones.
void spare_close(const Heap *heap) {
  uint32_t count = ADD_RELAXED(runtime.heaps.count, -1U);
  bool ends_crowd = LOAD_RELAXED(runtime.heaps.peak_count) >= 2 * count + LEAST_TRIMMED_HEAP_COUNT;
  if (ends_crowd) STORE_RELAXED(runtime.heaps.peak_count, count);
  if (ends_crowd || heap->peak_footprint_bytes >= LEAST_TRIMMED_BYTES_AT_CLOSE) trim(heap);
}
