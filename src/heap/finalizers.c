// Objects with finalizers: watched while they live, then queued for the VM to finalize.
#include "heap/private.h"

// The queue gets its room now too, so that a collection needs no memory.
bool heap_reserve_finalizers(Isolate *isolate, size_t count) {
  Heap *heap = isolate->heap;
  size_t most_watched = heap->watched.count + count;
  return list_reserve(heap, &heap->finalizable, heap->finalizable.count + most_watched) &&
         list_reserve(heap, &heap->watched, most_watched);
}

bool heap_watch_finalizer(Isolate *isolate, Object *object) {
  Heap *heap = isolate->heap;
  if (object->marks & MARK_WATCHED || heap->is_closing) return true;
  if (!heap_reserve_finalizers(isolate, 1)) return false;
  heap->watched.items[heap->watched.count++] = object;
  object->marks |= MARK_WATCHED;
  return true;
}

void finalizers_mark_queue(Heap *heap) {
  for (uint32_t i = heap->next_finalizable; i < heap->finalizable.count; i++) {
    mark_object(heap, heap->finalizable.items[i]);
  }
}

// In incremental mode, programs take a finalizer's call as the sign that a whole cycle has passed.
// So there a minor collection keeps the watched alive, and only hastens the next major one.
bool finalizers_postpone(Heap *heap) {
  if (!heap->is_minor || heap->is_generational) return false;
  bool has_marked = false;
  for (uint32_t i = heap->first_young_watched; i < heap->watched.count; i++) {
    if (object_is_live(heap, heap->watched.items[i])) continue;
    mark_object(heap, heap->watched.items[i]);
    has_marked = heap->has_finalizers_due = true;
  }
  return has_marked;
}

// Finalizers run in the reverse of the order in which they were set.
bool finalizers_queue_dead(Heap *heap) {
  ObjectList *watched = &heap->watched, *queue = &heap->finalizable;
  uint32_t first = heap->is_minor ? heap->first_young_watched : 0;
  uint32_t queued_before = queue->count;
  for (uint32_t i = watched->count; i-- > first;) {
    if (!object_is_live(heap, watched->items[i])) queue->items[queue->count++] = watched->items[i];
  }
  uint32_t kept = heap->first_young_watched = first;
  for (uint32_t i = first; i < watched->count; i++) {
    Object *object = watched->items[i];
    if (!object_is_live(heap, object)) continue;
    if (kept == heap->first_young_watched && object->marks & (MARK_OLD | MARK_AGED)) {
      heap->first_young_watched++;
    }
    watched->items[kept++] = object;
  }
  watched->count = kept;
  if (queue->count) isolate_interrupt(heap->isolate, INTERRUPT_FINALIZE);
  return queue->count != queued_before;
}

Object *heap_take_finalizable(Isolate *isolate) {
  Heap *heap = isolate->heap;
  if (heap->next_finalizable == heap->finalizable.count) {
    heap->next_finalizable = heap->finalizable.count = 0;
    AND_RELAXED(isolate->interrupts, ~(uint32_t)INTERRUPT_FINALIZE);
    return NULL;
  }
  Object *object = heap->finalizable.items[heap->next_finalizable++];
  object->marks &= ~MARK_WATCHED;
  return object;
}

void heap_queue_all_finalizers(Isolate *isolate) {
  Heap *heap = isolate->heap;
  heap->is_closing = heap->is_stopped = true;
  ObjectList *watched = &heap->watched, *queue = &heap->finalizable;
  while (watched->count) queue->items[queue->count++] = watched->items[--watched->count];
  heap->first_young_watched = 0;
}
