// The allocator counts cells a page at a time, as it takes them. So those that are still free are
// taken off again, when a sweep drops them and when the total is read.
#include "heap/usage.h"

#include "heap/private.h"

void heap_start_usage(Isolate *isolate) {
  Heap *heap = isolate->heap;
  heap->usage = (Usage){true, heap_charged_bytes(isolate), pages_free_cell_bytes(heap)};
}

void usage_note_peak_slowly(Heap *heap) {
  heap->usage.peak_bytes = MAXIMUM(heap->usage.peak_bytes, heap_charged_bytes(heap->isolate));
}

void usage_drop_free_cells(Heap *heap) {
  usage_note_peak_slowly(heap);
  heap->usage.taken_bytes -= pages_free_cell_bytes(heap);
}

size_t heap_peak_bytes(Isolate *isolate) {
  usage_note_peak_slowly(isolate->heap);
  return isolate->heap->usage.peak_bytes;
}

uint64_t heap_allocated_bytes(const Isolate *isolate) {
  return isolate->heap->usage.taken_bytes - pages_free_cell_bytes(isolate->heap);
}
