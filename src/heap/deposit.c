// Hosts cap a state by refusing memory in its lua_Alloc. Scripts belong to the process and come
// from no such function, so a state leaves a *deposit* for them: a block from its allocator that is
// as large as they are. Nothing touches the block, so a large one costs only address space.
//
// Each script counts for just one of the isolates that hold it, its *sponsor*. That is the first to
// load it, and when that one lets go, the next to load it or to meet it in a major collection. So
// all code that is in use counts against some allocator, and code that is shared counts once.
#include "heap/private.h"

// A deposit that must grow is made this share larger, so that it is seldom replaced.
enum { SPARE_SHARE = 16 };

static bool take(Heap *heap, size_t size_bytes) {
  heap->deposit = size_bytes ? heap->allocate(heap->allocate_data, NULL, 0, size_bytes) : NULL;
  heap->deposit_bytes = heap->deposit ? size_bytes : 0;
  return heap->deposit_bytes == size_bytes;
}

void deposit_withdraw(Heap *heap) {
  if (heap->deposit) heap->allocate(heap->allocate_data, heap->deposit, heap->deposit_bytes, 0);
  heap->deposit = NULL;
  heap->deposit_bytes = 0;
}

// It is freed and taken anew, because resizing it might copy it. After a refusal the heap is left
// without one, and takes nothing else from its host until it has one again.
bool deposit_cover(Heap *heap, size_t passing_bytes) {
  // A host that has set a memory limit expects to be asked for no more than that at any moment.
  bool is_exact = heap->limit_bytes;
  size_t due_bytes = heap->sponsored_bytes + (is_exact ? 0 : heap->reserved_bytes + passing_bytes);
  if (due_bytes <= heap->deposit_bytes) return true;
  deposit_withdraw(heap);
  size_t spare_bytes = is_exact ? 0 : due_bytes / SPARE_SHARE;
  if (take(heap, due_bytes + spare_bytes) || take(heap, due_bytes)) return true;
  take(heap, heap->sponsored_bytes);
  return false;
}

void deposit_trim(Heap *heap) {
  if (heap->deposit_bytes <= heap->sponsored_bytes) return;
  deposit_withdraw(heap);
  take(heap, heap->sponsored_bytes);
}
