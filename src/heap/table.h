// Raw access to tables: what `rawget`, `rawset`, `#` and `next` do, with no metamethods.
// model/table.h has the layout. Stores apply the write barrier and keep lookup caches true, so C
// code that writes a cell itself must first check that the table is not TABLE_IS_GUARDED, nor
// TABLE_IS_MAPPED. A blank (copies.h) reads as an empty table here.
#pragma once

#include "heap/heap.h"
#include "model/runtime.h"

typedef enum {
  STORE_DONE,
  STORE_OUT_OF_MEMORY,
  STORE_NIL_KEY,
  STORE_NAN_KEY,
  STORE_READ_ONLY,
  STORE_BLANK,  // the table must be filled first; see copies.h
} StoreStatus;

// Any table may be a shared one, which another thread patches unless this isolate says that it is
// reading (see readers.h). Every function here that looks inside a table asserts that. It can tell
// only for a local table, whose page names the isolate; so a missing READING shows in any test that
// reaches it, and not just in one that races with a patch.
#ifdef NDEBUG
static inline void table_assert_reading(const Table *table) { (void)table; }
#else
void table_assert_reading(const Table *table);
#endif

// A table with room for that many fields and items. NULL out of memory.
Table *table_new(Isolate *isolate, uint32_t slot_count, uint32_t array_count) MUST_CHECK;

// The capacity of an array part up to this size has no effect on what a program sees.
enum { SMALL_ARRAY_CAPACITY = 32 };

// For a new table whose room for items the program asked for, as by lua_createtable(). It counts
// all that room as in use, so that the items may be set in any order without making the table
// sparse.
static inline void table_expect_items(Table *table) {
  if (table->array_capacity > SMALL_ARRAY_CAPACITY) return;
  table->array_length = table->array_capacity;
  for (size_t i = 0; i < table->array_length; i += 8)
    memset(cell_tag(table->array, i + 7), TAG_NIL, 8);
}

Value table_get(const Table *table, Value key);
Value table_get_sparse(const Table *table, int64_t key);

// The slot of a key that is an integer or is compared by address, or SLOT_ABSENT. Key 0 has none.
int32_t table_find_slot(const Table *table, Value key);

static inline Value table_get_integer(const Table *table, int64_t key) {
  table_assert_reading(table);
  if (LIKELY((uint64_t)key - 1 < table->array_length)) return cell_load(table->array, key - 1);
  return table_get_sparse(table, key);
}

static inline Value table_get_string(const Table *table, String *key) {
  table_assert_reading(table);
  string_hash(key);
  int32_t slot = shape_find_string(table->shape, key);
  return slot == SLOT_ABSENT ? value_nil() : cell_load(table->slots, slot);
}

// `metatable` may be NULL.
static inline Value metatable_get(const Table *metatable, Event event) {
  if (LIKELY(!metatable_may_have(metatable, event))) return value_nil();
  return table_get_string(metatable, runtime.strings.events[event]);
}

// For keys that come from data. These make no atoms and few shapes.
StoreStatus table_set(Isolate *isolate, Table *table, Value key, Value value) MUST_CHECK;
StoreStatus table_set_integer(Isolate *isolate, Table *table, int64_t key, Value value) MUST_CHECK;
StoreStatus table_set_string(Isolate *isolate, Table *table, String *key, Value value) MUST_CHECK;

// table_set_integer() for a key in the array part or just past it. False if that is not enough.
static ALWAYS_INLINE bool table_try_set_item(Isolate *isolate, Table *table, int64_t key,
                                             Value value) {
  uint64_t cell = (uint64_t)key - 1;
  if (UNLIKELY(cell > table->array_length || cell >= table->array_capacity ||
               table->flags & TABLE_GUARDS_ITEMS))
    return false;
  table->array_length += cell == table->array_length && value.tag != TAG_NIL;
  cell_store(table->array, cell, value);
  heap_barrier(isolate, &table->object, value, &table->array[cell]);
  return true;
}

// For a name written in a program. A small table gains it even when the value is nil, so that
// records from one constructor have one shape.
StoreStatus table_set_field(Isolate *isolate, Table *table, String *name, Value value) MUST_CHECK;

// Stores `values` at keys first_index + 1 onward, all in the array part, nils too.
StoreStatus table_set_list(Isolate *isolate, Table *table, uint32_t first_index,
                           const Value *values, uint32_t count) MUST_CHECK;

// Makes room under a shared shape for `count` slots in all, or as many as it can have.
bool table_reserve_slots(Isolate *isolate, Table *table, size_t count) MUST_CHECK;

// Makes room under a shared shape for at least one more slot.
bool table_grow_slots(Isolate *isolate, Table *table) MUST_CHECK;

// `metatable` may be NULL. Watches the table for finalization if it has __gc.
StoreStatus table_set_metatable(Isolate *isolate, Table *table, Table *metatable) MUST_CHECK;

// A border: the last value in the array part, unless the table is sparse. It trims nils from
// `array_length`, may clear TABLE_IS_SPARSE, and changes nothing else.
int64_t table_length(Table *table);

// Stores the key that follows `position` in pair[0] and its value in pair[1], and returns its
// position. Returns 0 at the end. The array part comes first, then key 0, and then the slots in
// their order.
TablePosition table_next(const Table *table, TablePosition position, Value pair[static 2]);

// The same in the order that programs see; see SLOTS_IN_ORDER.
TablePosition table_traverse(Table *table, TablePosition position, Value pair[static 2]);

// What `next` does: replaces the key in pair[0] by the one that follows it, and stores that one's
// value in pair[1].
typedef enum { NEXT_AT_END, NEXT_FOUND, NEXT_INVALID_KEY } NextStatus;
NextStatus table_traverse_from_key(Table *table, Value pair[static 2]);

// The position after `key`, or 0 for nil. False if the table never had the key.
bool table_position_after(const Table *table, Value key, TablePosition *position);
