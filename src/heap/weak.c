// Weak tables and ephemerons (Hayes, "Ephemerons: a new finalization mechanism", 1997).
//
// Strings count as values and never make an entry go. They are left unmarked until the dead entries
// have gone, and then the table is scanned as any other.
#include "base/counters.h"
#include "heap/references.h"
#include "heap/storage.h"

// Few programs need more passes than the first number. Letting entries wait costs a major
// collection a walk of the heap, so there the passes must also have done that share of its work.
enum { USUAL_PASS_COUNT = 4, PASSES_SHARE_OF_HEAP = 4, TABLE_WORK_BYTES = 64 };

// The array part or the slots, as far as the collection under way must look at them.
typedef struct TablePart {
  Payload *cells;
  Key *keys;  // NULL where they cannot die
  size_t count;
  const uint64_t *cards;  // NULL to look at every entry
} TablePart;

static TablePart table_part(const Heap *heap, const Table *table, bool in_slots) {
  TablePart part = {table->array, NULL, table->array_length, table_array_cards(table)};
  if (in_slots) {
    Key *keys = shape_is_dictionary(table->shape) ? table->shape->keys : NULL;
    part = (TablePart){table->slots, keys, table->shape->count, table_slot_cards(table)};
  }
  if (!heap->is_minor || !(table->object.marks & MARK_BARRIER)) part.cards = NULL;
  return part;
}

// Calls `visit` for the entries that have values, and returns whether it was ever true.
static ALWAYS_INLINE bool visit_entries(Heap *heap, Table *table, bool is_backward,
                                        bool (*visit)(Heap *, Table *, const TablePart *, size_t)) {
  bool result = false;
  for (int in_slots = 0; in_slots < 2; in_slots++) {
    TablePart part = table_part(heap, table, in_slots);
    for (size_t step = 0; step < part.count; step++) {
      size_t index = is_backward ? part.count - 1 - step : step;
      if (part.cards && !card_is_set(part.cards, index)) {
        if (!part.cards[index / 64]) step += is_backward ? index % 64 : 63 - index % 64;
      } else if (*cell_tag(part.cells, index) != TAG_NIL) {
        result |= visit(heap, table, &part, index);
      }
    }
    if (!in_slots && table_zero_item(table).tag != TAG_NIL)
      result |= visit(heap, table, &part, table->array_capacity);
    heap->work_bytes += part.count * sizeof(Value);
  }
  return result;
}

static bool is_unreached(const Heap *heap, Value value) {
  return value.tag > TAG_STRING && !object_is_live(heap, value.as.object);
}

static bool key_is_unreached(const Heap *heap, const TablePart *part, size_t index) {
  return part->keys && is_unreached(heap, key_value(&part->keys[index]));
}

// ---- Marking ----

static bool mark_entry(Heap *heap, Table *table, const TablePart *part, size_t index) {
  Value value = cell_load(part->cells, index);
  if (key_is_unreached(heap, part, index)) {
    if (table->heap_flags & TABLE_WEAK_KEYS) return false;
    mark_object(heap, part->keys[index].as.object);
    return true;
  }
  if (table->heap_flags & TABLE_WEAK_VALUES || !is_unreached(heap, value)) return false;
  mark_object(heap, value.as.object);
  return true;
}

static bool mark_entry_or_wait(Heap *heap, Table *table, const TablePart *part, size_t index) {
  if ((table->heap_flags & TABLE_IS_WEAK) != TABLE_WEAK_KEYS ||
      !key_is_unreached(heap, part, index))
    return mark_entry(heap, table, part, index);
  if (is_unreached(heap, cell_load(part->cells, index)))
    waiting_entries_add(table->shape, (uint32_t)index);
  return false;
}

uint8_t table_weakness(const Table *table) {
  Value mode = metatable_get(table->metatable, EVENT_MODE);
  if (mode.tag != TAG_STRING) return 0;
  const char *letters = string_bytes(mode.as.string);
  size_t length = strnlen(letters, mode.as.string->length);
  return (memchr(letters, 'k', length) ? TABLE_WEAK_KEYS : 0) |
         (memchr(letters, 'v', length) ? TABLE_WEAK_VALUES : 0);
}

bool weak_table_defer(Heap *heap, Table *table) {
  if (table->heap_flags & TABLE_IS_WEAK) return true;
  table->heap_flags |= table_weakness(table);
  if (!(table->heap_flags & TABLE_IS_WEAK)) return false;
  if (!list_push(heap, &heap->weak, &table->object)) heap->weak_overflowed = true;
  // Converging would find all this too, but not a step at a time.
  mark_object(heap, &table->metatable->object);
  if (UNLIKELY(heap->entries_may_wait)) {
    visit_entries(heap, table, false, mark_entry_or_wait);
  } else if (!heap->is_minor) {
    visit_entries(heap, table, false, mark_entry);
  }
  return true;
}

static bool is_deferred(const Object *object) {
  return object->kind == KIND_TABLE && ((const Table *)object)->heap_flags & TABLE_IS_WEAK;
}

// The list can grow meanwhile. Each visitor checks is_deferred(), for the sake of the walk.
static void visit_tables(Heap *heap, Visit *visit) {
  if (UNLIKELY(heap->weak_overflowed)) {
    pages_visit(heap, MARK_REACHED | MARK_OLD, visit);
  } else {
    for (uint32_t i = 0; i < heap->weak.count; i++) visit(heap, heap->weak.items[i]);
  }
}

// Following each value at once settles a chain of entries in one pass, if it runs the same way.
static bool mark_entry_deeply(Heap *heap, Table *table, const TablePart *part, size_t index) {
  if (!mark_entry(heap, table, part, index)) return false;
  mark_all_gray(heap);
  return true;
}

// The program may have given the table another metatable since it was deferred.
static bool mark_metatable(Heap *heap, const Table *table) {
  if (!table->metatable || object_is_live(heap, &table->metatable->object)) return false;
  mark_object(heap, &table->metatable->object);
  return true;
}

static void pass_over_table(Heap *heap, Object *object, bool is_backward) {
  if (!is_deferred(object)) return;
  Table *table = (Table *)object;
  heap->work_bytes += TABLE_WORK_BYTES;
  if (mark_metatable(heap, table)) {
    mark_all_gray(heap);
    heap->weak_has_marked = true;
  }
  if ((table->heap_flags & TABLE_IS_WEAK) == TABLE_IS_WEAK) return;
  if (visit_entries(heap, table, is_backward, mark_entry_deeply)) heap->weak_has_marked = true;
}

static void pass_forward(Heap *heap, Object *object) { pass_over_table(heap, object, false); }
static void pass_backward(Heap *heap, Object *object) { pass_over_table(heap, object, true); }

// Nothing is scanned until all tables have had their turn, so none is met twice.
static void let_entries_wait(Heap *heap, Object *object) {
  if (!is_deferred(object)) return;
  mark_metatable(heap, (Table *)object);
  visit_entries(heap, (Table *)object, false, mark_entry_or_wait);
}

static COLD void converge_by_waiting(Heap *heap) {
  heap->entries_may_wait = true;
  visit_tables(heap, let_entries_wait);
  mark_all_gray(heap);
  heap->entries_may_wait = false;
  waiting_entries_release_all(heap);
  counter_increment(COUNTER_GC_WEAK_CHAINS);
}

void weak_tables_converge(Heap *heap) {
  mark_all_gray(heap);
  if (!heap->weak.count && !heap->weak_overflowed) return;
  // Without the list of tables, each pass is itself a walk of the heap.
  size_t patience =
      heap->is_minor || heap->weak_overflowed ? 0 : heap->bytes / PASSES_SHARE_OF_HEAP;
  size_t work_limit = heap->work_bytes + patience, pass_count = 0;
  do {
    if (pass_count >= USUAL_PASS_COUNT && heap->work_bytes >= work_limit) {
      converge_by_waiting(heap);
      break;
    }
    heap->weak_has_marked = false;
    visit_tables(heap, pass_count++ % 2 ? pass_backward : pass_forward);
  } while (heap->weak_has_marked);
  counter_add(COUNTER_GC_WEAK_PASSES, pass_count);
}

// ---- Clearing ----

static bool clear_dead_value(Heap *heap, Table *table, const TablePart *part, size_t index) {
  if (!(table->heap_flags & TABLE_WEAK_VALUES) ||
      !is_unreached(heap, cell_load(part->cells, index))) {
    return false;
  }
  *cell_tag(part->cells, index) = TAG_NIL;
  return true;
}

static bool clear_dead_entry(Heap *heap, Table *table, const TablePart *part, size_t index) {
  if (!key_is_unreached(heap, part, index)) return clear_dead_value(heap, table, part, index);
  *cell_tag(part->cells, index) = TAG_NIL;
  return true;
}

static void note_clearing(Heap *heap, Table *table) {
  heap->has_changed_values = true;
  if (table->flags & TABLE_IS_TYPE) type_chain_changed(heap, table);
}

static void clear_values(Heap *heap, Object *object) {
  Table *table = (Table *)object;
  if (!is_deferred(object) || !(table->heap_flags & TABLE_WEAK_VALUES)) return;
  if (visit_entries(heap, table, false, clear_dead_value)) note_clearing(heap, table);
}

void weak_tables_clear_values(Heap *heap) { visit_tables(heap, clear_values); }

// All that is left unmarked in the table afterwards is strings, which lead only to their bytes.
static void finish_table(Heap *heap, Object *object) {
  if (!is_deferred(object)) return;
  Table *table = (Table *)object;
  if (visit_entries(heap, table, false, clear_dead_entry)) note_clearing(heap, table);
  table->heap_flags &= ~TABLE_IS_WEAK;
  mark_strongly(heap, table);
  mark_all_gray(heap);
}

void weak_tables_finish(Heap *heap) {
  visit_tables(heap, finish_table);
  heap->weak.count = 0;
  heap->weak_overflowed = false;
}
