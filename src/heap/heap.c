// Opening and closing a heap, and the memory that it takes from its host.
#include <stdlib.h>

#include "heap/private.h"
#include "heap/readers.h"
#include "platform/allocator.h"
#include "platform/huge_pages.h"

static void *allocate_from_system(void *data, void *memory, size_t old_bytes, size_t new_bytes) {
  (void)data, (void)old_bytes;
  if (new_bytes) return memory ? allocator_resize(memory, new_bytes) : allocator_take(new_bytes);
  allocator_give_back(memory);
  return NULL;
}

// Every isolate reads the one copy of a shared table, so none is charged for it.
size_t heap_charged_bytes(const Isolate *isolate) {
  const Heap *heap = isolate->heap;
  return heap->footprint_bytes + heap->overdraft_bytes + heap->owner_bytes - heap->zone_bytes +
         heap->reserved_bytes + heap_unread_bytes(heap);
}

void heap_set_limit(Isolate *isolate, size_t limit_bytes) {
  isolate->heap->limit_bytes = limit_bytes;
  collector_heed_limit(isolate->heap);
}

size_t heap_limit_bytes(const Isolate *isolate) { return isolate->heap->limit_bytes; }

bool heap_has_own_allocator(const Heap *heap) { return heap->allocate != allocate_from_system; }

bool heap_may_be_capped(const Isolate *isolate) {
  return isolate->heap->limit_bytes || heap_has_own_allocator(isolate->heap);
}

static bool is_within_limit(Heap *heap, size_t size_bytes) {
  if (!heap->limit_bytes) return true;
  size_t charged_bytes = heap_charged_bytes(heap->isolate);
  if (charged_bytes <= heap->limit_bytes && size_bytes <= heap->limit_bytes - charged_bytes) {
    return true;
  }
  heap->has_met_limit = true;
  return false;
}

bool heap_has_room(Isolate *isolate, size_t size_bytes) {
  Heap *heap = isolate->heap;
  return is_within_limit(heap, size_bytes) &&
         (!heap_has_own_allocator(heap) || deposit_cover(heap, size_bytes));
}

bool heap_reserve(Isolate *isolate, size_t size_bytes) {
  if (!heap_has_room(isolate, size_bytes)) return false;
  isolate->heap->reserved_bytes += size_bytes;
  return true;
}

void heap_end_reservation(Isolate *isolate, size_t size_bytes) {
  usage_note_peak(isolate->heap);
  isolate->heap->reserved_bytes -= size_bytes;
}

bool heap_take_refusal(Isolate *isolate) {
  bool has_met_limit = isolate->heap->has_met_limit;
  isolate->heap->has_met_limit = false;
  return has_met_limit;
}

static void change_footprint(Heap *heap, size_t old_bytes, size_t new_bytes) {
  heap->footprint_bytes += new_bytes - old_bytes;
  heap->peak_footprint_bytes = MAXIMUM(heap->peak_footprint_bytes, heap->footprint_bytes);
}

bool system_adopt(Heap *heap, size_t size_bytes) {
  if (!is_within_limit(heap, size_bytes)) return false;
  change_footprint(heap, 0, size_bytes);
  return true;
}

void system_disown(Heap *heap, Owner *owner) {
  heap->footprint_bytes -= owner->size_bytes;
  owner_release(owner);
}

static bool is_overdraft(const Heap *heap, const void *memory) {
  return UNLIKELY(heap->overdrafts != NULL) && memory && overdraft_includes(heap, memory);
}

static COLD void *resize_overdraft(Heap *heap, void *memory, size_t old_bytes, size_t new_bytes) {
  void *moved = system_allocate(heap, new_bytes);
  if (!moved) return NULL;
  memcpy(moved, memory, MINIMUM(old_bytes, new_bytes));
  overdraft_free(heap, memory, old_bytes);
  return moved;
}

void *system_resize(Heap *heap, void *memory, size_t old_bytes, size_t new_bytes) {
  if (is_overdraft(heap, memory)) return resize_overdraft(heap, memory, old_bytes, new_bytes);
  if (new_bytes > old_bytes &&
      !(is_within_limit(heap, new_bytes - old_bytes) && heap_has_room(heap->isolate, 0))) {
    return NULL;
  }
  if (new_bytes < old_bytes) usage_note_peak(heap);
  void *moved = heap->allocate(heap->allocate_data, memory, old_bytes, new_bytes);
  if (moved) change_footprint(heap, old_bytes, new_bytes);
  return moved;
}

// How a host's own allocator maps its memory is the host's affair.
void *system_advise_huge_pages(const Heap *heap, void *memory, size_t size_bytes) {
  return heap_has_own_allocator(heap) ? memory : huge_pages_advise(memory, size_bytes);
}

void *system_allocate(Heap *heap, size_t size_bytes) {
  void *memory = system_resize(heap, NULL, 0, size_bytes);
  return LIKELY(memory != NULL) || !heap->may_overdraw ? memory
                                                       : overdraft_allocate(heap, size_bytes);
}

void system_free(Heap *heap, void *memory, size_t size_bytes) {
  if (!memory) return;
  usage_note_peak(heap);
  if (is_overdraft(heap, memory)) return overdraft_free(heap, memory, size_bytes);
  heap->footprint_bytes -= size_bytes;
  heap->allocate(heap->allocate_data, memory, size_bytes, 0);
}

bool list_reserve(Heap *heap, ObjectList *list, size_t count) {
  if (count <= list->capacity) return true;
  size_t capacity = MAXIMUM(count, MAXIMUM(2 * (size_t)list->capacity, 4));
  if (capacity > UINT32_MAX) return false;
  size_t old_bytes = list->capacity * sizeof(Object *);
  size_t new_bytes = capacity * sizeof(Object *);
  bool is_reserve = list->items == heap->gray_reserve;
  Object **items = is_reserve ? system_allocate(heap, new_bytes)
                              : system_resize(heap, list->items, old_bytes, new_bytes);
  if (!items) return false;
  if (is_reserve) memcpy(items, list->items, old_bytes);
  list->items = items;
  list->capacity = (uint32_t)capacity;
  return true;
}

// If the host refuses, the list only stays large.
void list_trim(Heap *heap, ObjectList *list, size_t count) {
  size_t capacity = 2 * count + KEPT_LIST_CAPACITY;
  if (list->capacity <= 2 * capacity) return;
  Object **items = system_resize(heap, list->items, list->capacity * sizeof(Object *),
                                 capacity * sizeof(Object *));
  if (items) *list = (ObjectList){items, list->count, (uint32_t)capacity};
}

// The gray list falls back on its reserve, so that marking always makes progress.
void list_free(Heap *heap, ObjectList *list) {
  if (list->items != heap->gray_reserve) {
    system_free(heap, list->items, list->capacity * sizeof(Object *));
  }
  *list = (ObjectList){0};
  if (list == &heap->gray) *list = (ObjectList){heap->gray_reserve, 0, GRAY_RESERVE_COUNT};
}

// Other threads reach the Isolate, to raise its interrupts. A host may drop its own allocator's
// memory without closing the state, as PUC Lua allows, so that one record is not asked of it.
Isolate *heap_open(lua_Alloc allocate, void *allocate_data) {
  if (!allocate) allocate = allocate_from_system;
  Isolate *isolate = malloc(sizeof *isolate);
  Heap *heap = isolate ? allocate(allocate_data, NULL, LUA_TTHREAD, sizeof *heap) : NULL;
  if (!heap) {
    free(isolate);
    return NULL;
  }
  *isolate = (Isolate){.heap = memset(heap, 0, sizeof *heap)};
  heap->isolate = isolate;
  heap->allocate = allocate;
  heap->allocate_data = allocate_data;
  heap->bytes = heap->footprint_bytes = heap->peak_footprint_bytes = sizeof *heap;
  list_free(heap, &heap->gray);
  strings_open(heap);
  spare_open(heap);
  collector_open(heap);
  return isolate;
}

void heap_close(Isolate *isolate) {
  Heap *heap = isolate->heap;
  heap->usage.is_kept = false;
  reader_close(isolate);
  pages_visit(heap, MARK_HAS_BLOCKS, object_release_blocks);
  types_close(heap);
  pages_release_empty(heap, SIZE_MAX);
  while (heap->pages) page_release(heap, heap->pages);
  ObjectList *lists[] = {&heap->gray,           &heap->remembered, &heap->weak,
                         &heap->open_upvalues,  &heap->watched,    &heap->finalizable,
                         &heap->doubtful_tables};
  for (size_t i = 0; i < COUNT_OF(lists); i++) list_free(heap, lists[i]);
  interned_close(heap);
  strings_close(heap);
  exposed_strings_close(heap);
  owners_close(heap);
  if (heap->sender_account) owner_release(heap->sender_account);
  copies_close(heap);
  object_ids_close(heap);
  spare_close(heap);
  assert(heap->footprint_bytes == sizeof *heap);
  heap->allocate(heap->allocate_data, heap, sizeof *heap, 0);
  free(isolate);
}

lua_Alloc heap_allocator(const Isolate *isolate, void **allocate_data) {
  *allocate_data = isolate->heap->allocate_data;
  return isolate->heap->allocate;
}

void heap_set_allocator(Isolate *isolate, lua_Alloc allocate, void *allocate_data) {
  isolate->heap->allocate = allocate;
  isolate->heap->allocate_data = allocate_data;
}

lua_State *heap_new_thread(Isolate *isolate) {
  Thread *thread = heap_allocate(isolate, TAG_THREAD, sizeof(Thread));
  if (!thread) return NULL;
  thread->object.marks = MARK_HAS_BLOCKS;
  lua_State **first = &isolate->heap->threads;
  thread->state = (lua_State){.isolate = isolate, .next_thread = *first, .thread_link = first};
  if (*first) (*first)->thread_link = &thread->state.next_thread;
  return *first = &thread->state;
}

lua_State *heap_unswept_threads(const Isolate *isolate) { return isolate->heap->threads; }
