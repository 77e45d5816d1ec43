// Where a table keeps what does not fit in its own cell.
//
// An array part, or the slots under a shared shape, is a block of cells. A dictionary is one block:
// buckets, the Shape, its keys, then the cells. More than CARDLESS_CAPACITY cells are followed by
// their cards, one bit each, so that a minor collection visits only those that hold young objects.
#pragma once

#include "heap/blocks.h"
#include "heap/table.h"

enum { CARDLESS_CAPACITY = 64 };

static inline size_t cards_size_bytes(size_t capacity) {
  return capacity > CARDLESS_CAPACITY ? ROUND_UP(capacity, 64) / 8 : 0;
}

// NULL if there are none.
static inline uint64_t *cells_cards(const Payload *cells, size_t capacity) {
  return capacity > CARDLESS_CAPACITY ? (uint64_t *)(cells + capacity) : NULL;
}

static inline uint64_t *table_array_cards(const Table *table) {
  return cells_cards(table->array, table->array_capacity);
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

static inline bool card_is_set(const uint64_t *cards, size_t index) {
  return cards[index / 64] >> index % 64 & 1;
}

static inline Value key_value(const Key *key) { return (Value){key->as, key_tag(key)}; }
static inline bool key_is_object(const Key *key) {
  return tag_is_object(key_tag(key)) && key_tag(key) != KEY_TAG_DEAD;
}

// It stays in its chain, with its hash and address, so that a traversal can go on from it.
static inline void key_kill(Key *key) { key->check = key_check(key->check, KEY_TAG_DEAD); }

// Only the bits above those that choose a bucket are mixed. So a run of integers does not collide
// with itself and has its buckets side by side, and no stride is worse than chance.
static ALWAYS_INLINE uint32_t hash_in_shape(const Shape *shape, uint64_t bits) {
  return (uint32_t)bits + key_hash_bits(bits & (uint64_t)(int64_t)shape->bucket_bits);
}

// `key` is normalised: no nil, no float with an integer's value, a zero payload in a boolean.
static inline uint32_t key_hash(const Shape *shape, Value key) {
  return key.tag == TAG_STRING ? string_hash(key.as.string) : hash_in_shape(shape, key.as.bits);
}

// Many programs give each object a metatable of its own, {__index = Class}. Such a *forwarder*
// keeps its slots but borrows a dictionary that belongs to the class, and with it the class's
// lookup cache. It stops at its first change, and never has blocks, so sweeping does not look at
// its shape.
enum { FORWARDER_CAPACITY = 1 };  // no other dictionary is so small

// Machine code that adds a key to a table that has just become a forwarder leaves the flag behind.
static inline bool table_is_type(const Table *table) {
  return table->flags & TABLE_IS_TYPE && shape_is_dictionary(table->shape);
}

static inline void table_stop_forwarding(Table *table) {
  if (LIKELY(!(table->flags & TABLE_IS_TYPE))) return;
  if (shape_is_dictionary(table->shape)) {
    if (table->shape->capacity != FORWARDER_CAPACITY) return;
    table->shape =
        shape_find_transition(runtime.shapes[SHAPE_ID_EMPTY], runtime.events[EVENT_INDEX]);
  }
  table->flags &= ~TABLE_IS_TYPE;
}

void table_release_storage(Heap *heap, Table *table);

// Makes the array part at least this long, and moves into it the keys that then belong there.
bool table_reserve_array(Heap *heap, Table *table, size_t capacity) MUST_CHECK;

// Gives a table with a shared shape a dictionary with the same keys in the same slots.
bool table_make_dictionary(Heap *heap, Table *table, size_t least_capacity) MUST_CHECK;

// Makes room for `key`, which is new: in the array part if it belongs there, else in a dictionary.
bool table_make_room(Heap *heap, Table *table, Value key) MUST_CHECK;
