// A table has two parts. The *array part* holds the values of the keys 1, 2, 3 and so on, with no
// keys stored. Every other key is in the table's *shape* (shape.h), which maps it to one of the
// table's *slots*. The storage of either part is a run of *cells*, each a tag and a payload.
//
//    Table.shape ---> keys:   "x"  "y"                     shared by all tables like this one
//    Table.slots ------------------------v
//                    [tag 1] [tag 0]     [payload 0] [payload 1]
//    Table.array ---> likewise
//
// Key 0 is never in the shape either. A table that is given it gains the *zero cell*: one more cell
// in its array part, just past the capacity. So arrays that count from 1 pay nothing for it.
//
// Assigning nil keeps the slot and the key, and a nil slot falls through to metamethods as an
// absent key does. So only a new key changes the representation, and machine code that has checked
// a table's shape may go on trusting it across other stores. This file is only the layout;
// heap/table.h has the operations, and docs/internals/layouts.md draws it to scale.
#pragma once

#include "model/shape.h"

// Cells keep tags apart from payloads, nine bytes a value. A `Payload *` points between the two:
// payloads run upward from it and tags downward, so neither position depends on the capacity.
static inline Tag *cell_tag(const Payload *cells, size_t index) { return (Tag *)cells - 1 - index; }

static ALWAYS_INLINE Value cell_load(const Payload *cells, size_t index) {
  return (Value){cells[index], *cell_tag(cells, index)};
}

static ALWAYS_INLINE void cell_store(Payload *cells, size_t index, Value value) {
  cells[index] = value.as;
  *cell_tag(cells, index) = value.tag;
}

static inline size_t cells_tag_bytes(size_t capacity) { return ROUND_UP(capacity, 8); }
static inline size_t cells_size_bytes(size_t capacity) {
  return cells_tag_bytes(capacity) + capacity * sizeof(Payload);
}

// The bits of `flags`, which stores and machine code test. A new table has none.
enum {
  TABLE_IS_TYPE = 1 << 0,       // stores to its slots must go through heap/table.h
  TABLE_IS_READ_ONLY = 1 << 1,  // so must every store, to be refused; it is shared
  TABLE_IS_SPARSE = 1 << 2,     // an index has been set past a gap; see heap/division.h
  TABLE_IS_BLANK = 1 << 6,      // its contents are yet to be copied in; see heap/copies.h
  TABLE_IS_GUARDED = TABLE_IS_TYPE | TABLE_IS_READ_ONLY | TABLE_IS_BLANK,
  // Only heap/table.h may give a value to a nil cell of that part; see heap/vacancies.h.
  TABLE_MAPS_ARRAY = 1 << 3,
  TABLE_MAPS_SLOTS = 1 << 4,
  TABLE_IS_MAPPED = TABLE_MAPS_ARRAY | TABLE_MAPS_SLOTS,
  TABLE_GUARDS_ITEMS = TABLE_IS_READ_ONLY | TABLE_MAPS_ARRAY,
  TABLE_HAS_ZERO_CELL = 1 << 5,  // it is initialised, may be nil, and is never given up
  TABLE_IS_STAND_IN = 1 << 7,    // a metatable that no program may see; see heap/stand_ins.h
};

// The bits of `heap_flags`, which machine code only sets to zero in a new table.
enum {
  TABLE_OWNS_ARRAY = 1 << 0,     // the array part is a block of its own
  TABLE_OWNS_SLOTS = 1 << 1,     // so are the slots, under a shared shape
  TABLE_IS_REMEMBERED = 1 << 2,  // it is on the remembered list and still has MARK_BARRIER
  // These two are set from when a collection meets a weak table until it has cleared it.
  TABLE_WEAK_KEYS = 1 << 3,
  TABLE_WEAK_VALUES = 1 << 4,
  TABLE_IS_WEAK = TABLE_WEAK_KEYS | TABLE_WEAK_VALUES,
  // Some lookup cache depends on this shared table. Any reader may set it, atomically.
  TABLE_IS_IN_CACHED_CHAIN = 1 << 5,
  // Its shape is a block of its own. Sweeping asks this, since a dead table's shared shape may have
  // been freed already.
  TABLE_OWNS_DICTIONARY = 1 << 6,
  // Its array part has been counted in the hope of growing it, and has not grown since.
  TABLE_FAILED_TO_GROW = 1 << 7,
};

struct Table {
  Object object;
  uint8_t flags;
  uint8_t slot_capacity;  // while the shape is shared
  uint8_t heap_flags;
  int8_t lookup_count;  // toward making it a type; see heap/types.c
  Shape *shape;
  union {
    Payload *slots;                  // the first shape->count are initialised
    const struct ImageNode *origin;  // of a blank, which has no slots
  };
  Payload *array;  // cell i holds key i + 1
  // Cells below the length are initialised and may be nil. Keys from there up to the capacity are
  // absent: no key in 1..capacity is ever in the shape.
  uint32_t array_length;
  uint32_t array_capacity;
  Table *metatable;
};

// This is also true of the metatable that blanks have. The caller is reading (heap/readers.h).
static ALWAYS_INLINE bool table_is_blank(const Table *table) {
  return UNLIKELY(table->flags & TABLE_IS_BLANK);
}

// The caller need not be reading, so this leaves the flags of a shared table alone.
static ALWAYS_INLINE bool value_is_blank(Value value) {
  return value.tag == TAG_TABLE && LIKELY(!(value.as.object->marks & MARK_SHARED)) &&
         table_is_blank(value.as.table);
}

static ALWAYS_INLINE bool table_has_zero_cell(const Table *table) {
  return table->flags & TABLE_HAS_ZERO_CELL;
}

// How many cells the array part has room for, with the zero cell.
static ALWAYS_INLINE size_t table_array_room(const Table *table) {
  return (size_t)table->array_capacity + table_has_zero_cell(table);
}

// The value of key 0.
static ALWAYS_INLINE Value table_zero_item(const Table *table) {
  return table_has_zero_cell(table) ? cell_load(table->array, table->array_capacity) : value_nil();
}

// A small table is born in one piece: the Table, the cells of its slots, the cells of its array.
// `slots` and `array` point at these offsets even when a capacity is zero.
static inline size_t table_inline_slots_offset(size_t slot_capacity) {
  return sizeof(Table) + cells_tag_bytes(slot_capacity);
}
static inline size_t table_inline_array_offset(size_t slot_capacity, size_t array_capacity) {
  return sizeof(Table) + cells_size_bytes(slot_capacity) + cells_tag_bytes(array_capacity);
}
static inline size_t table_inline_size_bytes(size_t slot_capacity, size_t array_capacity) {
  return sizeof(Table) + cells_size_bytes(slot_capacity) + cells_size_bytes(array_capacity);
}

// False proves that `metatable`, which may be NULL, has no such metamethod.
static ALWAYS_INLINE bool metatable_may_have(const Table *metatable, Event event) {
  return metatable && (metatable->shape->events & EVENT_BIT(event));
}

// A program sees the first slots in the order of their arrival, and any others newest first. So a
// loop that adds keys as it goes soon stops meeting them, and ends. Copying a record key by key
// still gives a table of the same shape.
enum { SLOTS_IN_ORDER = SHAPE_KEY_LIMIT };

// A search that has found nils up to a multiple of this goes on by whole groups of as many cells;
// see heap/vacancies.h.
enum { GROUP_CELL_COUNT = 64 };

// Where a traversal is: 0 at the start, and then one more than the last index that it has taken
// from the array part, or POSITION_IN_SLOTS plus one more than the last slot. Key 0 comes between
// the two, and POSITION_IN_SLOTS itself follows it. Any number is safe to use. A generic `for` over
// `next` keeps one as its cursor (vm/generic_for.h).
typedef uint64_t TablePosition;
#define POSITION_IN_SLOTS ((TablePosition)1 << 32)
