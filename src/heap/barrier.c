// The write barrier is how the collector hears of stores that the program makes between its steps.
// A store calls it only if the object that is stored into, the *holder*, has MARK_BARRIER.
//
// While a major collection marks, it keeps the invariant that no scanned object refers to an
// unreached one (Dijkstra and others, "On-the-fly garbage collection", 1978). At all other times it
// keeps every old object that refers to a young one on the remembered list. For a long table it
// also notes which cells were written; see storage.h.
#include "heap/storage.h"

enum {
  // Remembering an object spares its later stores the barrier, so up to this many are remembered
  // even for storing something old.
  SPARED_OBJECT_LIMIT = 2048,
  // Scanning this many makes a pause as long as that of a full nursery.
  REMEMBERED_LIMIT = 1 << 15,
};

void heap_remember(Heap *heap, Object *object) {
  if (UNLIKELY(!list_push(heap, &heap->remembered, object))) heap->remembered_overflowed = true;
}

static void remember_whole(Heap *heap, Object *object) {
  object->marks &= ~MARK_BARRIER;
  if (object->kind == KIND_TABLE && ((Table *)object)->heap_flags & TABLE_IS_REMEMBERED) return;
  heap_remember(heap, object);
  if (UNLIKELY(heap->remembered.count % REMEMBERED_LIMIT == 0) && heap->phase == PHASE_IDLE) {
    heap->step_at_bytes = 0;
    heap_charge(heap, 0);
  }
}

static ALWAYS_INLINE void set_card(const Payload *cells, size_t capacity, const Payload *cell) {
  size_t index = ((uintptr_t)cell - (uintptr_t)cells) / sizeof *cell;
  if (index < capacity && capacity > CARDLESS_CAPACITY)
    card_set(cells_cards(cells, capacity), index);
}

void heap_record_store(Isolate *isolate, Object *holder, Object *stored, const Payload *cell) {
  Heap *heap = isolate->heap;
  Table *table = holder->kind == KIND_TABLE ? (Table *)holder : NULL;
  if (UNLIKELY(heap->phase == PHASE_MARKING)) {
    // Scanning an object gives it the barrier back, and weak tables are scanned again at the end.
    if (!(holder->marks & MARK_REACHED) || (table && table->heap_flags & TABLE_IS_WEAK)) {
      holder->marks &= ~MARK_BARRIER;
    } else {
      mark_object(heap, stored);
    }
    return;
  }
  if (!table || !table_has_cards(table)) {
    if (heap->remembered.count < SPARED_OBJECT_LIMIT ||
        !(stored->marks & (MARK_OLD | MARK_SHARED))) {
      remember_whole(heap, holder);
    }
    return;
  }
  if (stored->marks & (MARK_OLD | MARK_SHARED)) return;
  if (UNLIKELY(!cell) && stored != (Object *)table->metatable) {
    remember_whole(heap, holder);
    return;
  }
  set_card(table->array, table_array_room(table), cell);
  if (shape_is_dictionary(table->shape)) set_card(table->slots, table->shape->capacity, cell);
  if (!(table->heap_flags & TABLE_IS_REMEMBERED)) {
    table->heap_flags |= TABLE_IS_REMEMBERED;
    heap_remember(heap, holder);
  }
}

static void set_all_cards(uint64_t *cards, size_t capacity) {
  if (cards) memset(cards, 0xff, cards_size_bytes(capacity));
}

void heap_record_new_slots(Heap *heap, Table *table, bool has_new_array) {
  if (LIKELY(!(table->object.marks & MARK_BARRIER))) return;
  if (heap->phase != PHASE_MARKING) {
    if (!(table->heap_flags & TABLE_IS_REMEMBERED)) return;
    set_all_cards(table_slot_cards(table), table->shape->capacity);
    if (has_new_array) set_all_cards(table_array_cards(table), table_array_room(table));
  } else if (has_new_array && table->object.marks & MARK_REACHED) {
    // A long table is scanned in pieces, from its last cell down. Dropping keys only moves entries
    // downward, into what is yet to be scanned. An entry that moves to the other part could land in
    // what has been scanned already, so then the whole table is marked now.
    mark_entries(heap, table);
  }
}

void heap_remember_thread(lua_State *L) {
  Heap *heap = L->isolate->heap;
  Object *object = &thread_of(L)->object;
  object->marks &= ~MARK_BARRIER;
  if (heap->phase != PHASE_MARKING || object->marks & MARK_REACHED) heap_remember(heap, object);
}
