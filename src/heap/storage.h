// Where a table keeps what does not fit in its own cell.
//
// An array part, or the slots under a shared shape, is a block of cells. A dictionary is one block:
// buckets, the Shape, its keys, then the cells. More than CARDLESS_CAPACITY cells are followed by
// their cards, one bit each, so that a minor collection visits only those that hold young objects.
// Those of a longer part are followed by the map of vacancies.h.
#pragma once

#include "heap/blocks.h"
#include "heap/dead_keys.h"
#include "heap/table.h"
#include "heap/vacancies.h"
#include "model/key_hash.h"

enum { CARDLESS_CAPACITY = 64, CAPACITY_LOG_LIMIT = 30, CAPACITY_LIMIT = 1 << CAPACITY_LOG_LIMIT };

static inline size_t cards_size_bytes(size_t capacity) {
  return capacity > CARDLESS_CAPACITY ? ROUND_UP(capacity, 64) / 8 : 0;
}

// NULL if there are none.
static inline uint64_t *cells_cards(const Payload *cells, size_t capacity) {
  return capacity > CARDLESS_CAPACITY ? (uint64_t *)(cells + capacity) : NULL;
}

static inline Vacancies *cells_vacancies(const Payload *cells, size_t capacity) {
  return (Vacancies *)((char *)(cells + capacity) + cards_size_bytes(capacity));
}

static inline uint64_t *table_array_cards(const Table *table) {
  return cells_cards(table->array, table_array_room(table));
}

static inline uint64_t *table_slot_cards(const Table *table) {
  return shape_is_dictionary(table->shape) ? cells_cards(table->slots, table->shape->capacity)
                                           : NULL;
}

static inline bool table_has_cards(const Table *table) {
  return table_array_cards(table) || table_slot_cards(table);
}

static inline void card_set(uint64_t *cards, size_t index) {
  cards[index / 64] |= (uint64_t)1 << index % 64;
}

static inline void card_clear(uint64_t *cards, size_t index) {
  cards[index / 64] &= ~((uint64_t)1 << index % 64);
}

static inline bool card_is_set(const uint64_t *cards, size_t index) {
  return cards[index / 64] >> index % 64 & 1;
}

static inline Payload *dictionary_cells(Shape *shape) {
  return (Payload *)((char *)(shape->keys + shape->capacity) + cells_tag_bytes(shape->capacity));
}

// How many of the cells from `first` to before `end` are not nil.
size_t cells_count_values(const Payload *cells, size_t first, size_t end);

// An *index* is a positive integer key, which may belong in the array part.
static inline bool value_is_index(Value key) {
  return key.tag == TAG_INTEGER && key.as.integer > 0;
}

static inline Value key_value(const Key *key) { return (Value){key->as, key_tag(key)}; }
static inline bool key_is_object(const Key *key) {
  return tag_is_object(key_tag(key)) && key_tag(key) != KEY_TAG_DEAD;
}

// Many programs give each object a metatable of its own, {__index = Class}. Making each of those a
// type would cost more than the object. So it becomes a *forwarder*: it keeps its one slot, but
// borrows a dictionary that belongs to the class, and with it a lookup cache that all of the
// class's forwarders share. It stops being one at its first change. It never has blocks, so
// sweeping does not look at its shape, which may have been freed with the class.
static inline bool table_is_type(const Table *table) { return table->flags & TABLE_IS_TYPE; }

static inline void table_start_forwarding(Table *table, const Table *canonical_forwarder) {
  table->shape = canonical_forwarder->shape;
  table->flags |= TABLE_IS_TYPE;
}

static inline void table_stop_forwarding(Table *table) {
  if (LIKELY(!table_is_type(table)) || !table->shape->is_forwarding) return;
  table->shape = runtime.shapes.only_index;
  table->flags &= ~TABLE_IS_TYPE;
}

void table_release_storage(Heap *heap, Table *table);

// What the heap counts for the blocks that that would free.
size_t table_storage_bytes(const Table *table);

// Makes the array part at least this long, and moves into it the keys that then belong there.
bool table_reserve_array(Heap *heap, Table *table, size_t capacity) MUST_CHECK;

// Gives the table the zero cell, which it lacks, with nil in it.
bool table_add_zero_cell(Heap *heap, Table *table) MUST_CHECK;

// Gives the table a new dictionary with the same keys in the same slots.
bool table_make_dictionary(Heap *heap, Table *table, size_t least_capacity) MUST_CHECK;

// Gives up the room in the array part past `capacity`, which is at least its length.
bool table_shrink_array(Heap *heap, Table *table, size_t capacity) MUST_CHECK;

// Makes the table a dictionary with room for another key. Every key keeps its slot.
bool table_grow_dictionary(Heap *heap, Table *table) MUST_CHECK;

// Drops the keys without values, and divides the others anew between an array part of that capacity
// and a dictionary with room for `key_count`.
bool table_rebuild(Heap *heap, Table *table, size_t array_capacity, size_t key_count) MUST_CHECK;

static inline size_t power_of_two_from(size_t least) {
  return least <= 1 ? least : (size_t)2 << (63 - __builtin_clzll(least - 1));
}
