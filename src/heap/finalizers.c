// Objects with finalizers: watched while they live, then queued for the VM to finalize.
//
// An object has RARE_MARK_WATCHED from when it gets a finalizer until that is called. If the list
// of watched objects cannot grow, the object is *unlisted*: it has the mark alone. Collections keep
// it alive until there is room to list it, and find it by walking the heap. All that it loses is
// its place in the order of finalizers among those that were unlisted with it.
#include "heap/private.h"

// The queue gets its room now too, so that a collection needs no memory.
bool heap_reserve_finalizers(Isolate *isolate, size_t count) {
  Heap *heap = isolate->heap;
  size_t most_watched = heap->watched.count + count;
  return list_reserve(heap, &heap->finalizable, heap->finalizable.count + most_watched) &&
         list_reserve(heap, &heap->watched, most_watched);
}

// ---- Unlisted objects ----

// Hides the listed objects from a walk of the heap, and when called again, gives their marks back.
static void flip_marks_of_listed(const Heap *heap) {
  for (uint32_t i = 0; i < heap->watched.count; i++)
    heap->watched.items[i]->rare_marks ^= RARE_MARK_WATCHED;
  for (uint32_t i = heap->next_finalizable; i < heap->finalizable.count; i++) {
    heap->finalizable.items[i]->rare_marks ^= RARE_MARK_WATCHED;
  }
}

static bool try_to_list(Heap *heap, Object *object) {
  ObjectList *watched = &heap->watched;
  if (watched->count == watched->capacity ||
      watched->count + heap->finalizable.count == heap->finalizable.capacity) {
    return false;
  }
  watched->items[watched->count++] = object;
  heap->unlisted_count--;
  // visit_unlisted() gives the mark back to all that are listed.
  object->rare_marks &= ~RARE_MARK_WATCHED;
  return true;
}

static void visit_unlisted(Heap *heap, Visit *visit) {
  flip_marks_of_listed(heap);
  pages_visit_rare(heap, RARE_MARK_WATCHED, visit);
  flip_marks_of_listed(heap);
}

static void list_if_room(Heap *heap, Object *object) { try_to_list(heap, object); }

static void list_or_keep(Heap *heap, Object *object) {
  if (!try_to_list(heap, object)) mark_object(heap, object);
}

void finalizers_keep_unlisted(Heap *heap) {
  bool has_room = heap_reserve_finalizers(heap->isolate, heap->unlisted_count);
  visit_unlisted(heap, has_room ? list_if_room : list_or_keep);
}

// ---- Watching and queueing ----

void heap_watch_finalizer(Isolate *isolate, Object *object) {
  Heap *heap = isolate->heap;
  if (object->rare_marks & RARE_MARK_WATCHED || heap->is_closing) return;
  if (heap_reserve_finalizers(isolate, heap->unlisted_count + 1)) {
    if (UNLIKELY(heap->unlisted_count)) visit_unlisted(heap, list_if_room);
    heap->watched.items[heap->watched.count++] = object;
  } else {
    heap->unlisted_count++;
  }
  object->rare_marks |= RARE_MARK_WATCHED;
  collector_note_finalizer(heap);
}

Object *const *heap_watched_objects(const Isolate *isolate, size_t *count) {
  *count = isolate->heap->watched.count;
  return isolate->heap->watched.items;
}

void finalizers_mark_queue(Heap *heap) {
  for (uint32_t i = heap->next_finalizable; i < heap->finalizable.count; i++) {
    mark_object(heap, heap->finalizable.items[i]);
  }
}

// In incremental mode, programs take a finalizer's call as the sign that a whole cycle has passed.
// So there a minor collection keeps the watched alive, and only hastens the next major one.
bool finalizers_postpone(Heap *heap) {
  if (!heap->is_minor || heap->settings.is_generational) return false;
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

// The queue is empty, so every object that still has the mark is unlisted. Nothing is freed or
// watched while a heap closes, so each search can start at the page where the last one ended.
static COLD Object *take_unlisted(Heap *heap) {
  for (;; heap->next_unlisted_page = heap->next_unlisted_page->next) {
    const Page *page = heap->next_unlisted_page;
    for (size_t i = 0; i < page->cell_count; i++) {
      Object *object = page_cell(page, i);
      if (!(object->rare_marks & RARE_MARK_WATCHED)) continue;
      heap->unlisted_count--;
      return object;
    }
  }
}

Object *heap_take_finalizable(Isolate *isolate) {
  Heap *heap = isolate->heap;
  Object *object;
  if (heap->next_finalizable < heap->finalizable.count) {
    object = heap->finalizable.items[heap->next_finalizable++];
  } else if (heap->is_closing && heap->unlisted_count) {
    object = take_unlisted(heap);
  } else {
    heap->next_finalizable = heap->finalizable.count = 0;
    AND_RELAXED(isolate->interrupts, ~(uint32_t)INTERRUPT_FINALIZE);
    return NULL;
  }
  object->rare_marks &= ~RARE_MARK_WATCHED;
  return object;
}

void heap_queue_all_finalizers(Isolate *isolate) {
  Heap *heap = isolate->heap;
  if (heap->unlisted_count && heap_reserve_finalizers(isolate, heap->unlisted_count)) {
    visit_unlisted(heap, list_if_room);
  }
  heap->is_closing = heap->settings.is_stopped = true;
  ObjectList *watched = &heap->watched, *queue = &heap->finalizable;
  while (watched->count) queue->items[queue->count++] = watched->items[--watched->count];
  heap->first_young_watched = 0;
  heap->next_unlisted_page = heap->pages;
}
