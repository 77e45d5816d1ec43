// The overdrafts that stand for memory from the host's allocator, and so are freed by code that
// cannot tell them apart. The heap keeps their addresses in a tree.
#include "heap/overdraft.h"

#include <search.h>
#include <stdlib.h>

#include "base/counters.h"
#include "heap/private.h"

static int compare_addresses(const void *a, const void *b) {
  return ((uintptr_t)a > (uintptr_t)b) - ((uintptr_t)a < (uintptr_t)b);
}

void *overdraft_allocate(Heap *heap, size_t size_bytes) {
  void *memory = calloc(1, size_bytes);
  if (!memory || !tsearch(memory, &heap->overdrafts, compare_addresses)) {
    free(memory);
    return NULL;
  }
  heap->overdraft_bytes += size_bytes;
  heap->has_met_limit = false;
  counter_increment(COUNTER_SNAPSHOTS_OVERDRAFTS);
  return memory;
}

bool overdraft_includes(const Heap *heap, const void *memory) {
  return tfind(memory, &heap->overdrafts, compare_addresses);
}

void overdraft_free(Heap *heap, void *memory, size_t size_bytes) {
  tdelete(memory, &heap->overdrafts, compare_addresses);
  heap->overdraft_bytes -= size_bytes;
  free(memory);
}

size_t overdraft_bytes(const Isolate *isolate) { return isolate->heap->overdraft_bytes; }

bool overdraft_is_deep(const Isolate *isolate) {
  return isolate->heap->overdraft_bytes > isolate->heap->footprint_bytes;
}
