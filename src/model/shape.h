// A shape maps a table's keys to its slots, in the order that the keys arrived.
//
// A shared shape is process-wide, immortal and immutable, and has only atoms as keys; tables that
// gained the same fields in the same order have the same one. A dictionary is a shape that one
// table owns and changes, with keys of any type. Both have one layout, so one probe, one
// key-at-slot guard and one traversal serve both, and becoming a dictionary moves no value.
//
// Keys are chained from buckets that lie just below the Shape, at negative indexes.
#pragma once

#include "model/atom.h"

typedef struct Key {
  Payload as;
  uint32_t check;  // key_check() of its hash and tag
  uint32_t next;   // the next slot in the chain plus one, or 0
} Key;

// The tag of a key whose value is nil and whose object has been freed. No lookup finds it. Its
// payload is the heap's; see heap/dead_keys.h.
enum { KEY_TAG_DEAD = TAG_UNRESOLVED };

// Buckets are chosen by the low bits of a hash, so the check keeps the high ones.
static inline uint32_t key_check(uint32_t hash, Tag tag) { return (hash & ~0xffU) | tag; }
static inline Tag key_tag(const Key *key) { return (Tag)key->check; }

// The hash of an integer, float or pointer key.
#define KEY_HASH_MULTIPLIER 0x9e3779b97f4a7c15U
static inline uint32_t key_hash_bits(uint64_t bits) {
  return __builtin_bswap32((uint32_t)(bits * KEY_HASH_MULTIPLIER >> 32));
}

// Feedback names shared shapes in 15 bits. No shape has id 0.
enum {
  SHAPE_ID_DICTIONARY = 1,
  SHAPE_ID_EMPTY = 2,
  SHAPE_ID_FROZEN_EMPTY = 3,
  SHAPE_ID_LIMIT = 1 << 15
};

// A table with more keys than this is a dictionary.
enum { SHAPE_KEY_LIMIT = 64 };

typedef struct Shape {
  uint16_t id;
  // Read-only tables have a family of shared shapes to themselves, which no store site records. So
  // a store that is guarded by a shape need not test TABLE_IS_READ_ONLY.
  bool is_frozen;
  bool has_indexes : 1;        // a dictionary's: some positive integer may be among the keys
  bool has_doubtful_keys : 1;  // a dictionary's; see heap/dead_keys.h
  int32_t bucket_bits;         // minus the number of buckets, which is a power of two
  uint32_t count;
  uint32_t events;  // an EVENT_BIT for each metatable key among the keys, whatever its value
  // Never NULL. Only the dictionary of a type has entries in it. A shared type's is atomic.
  const struct LookupCache *lookup_cache;
  union {
    struct {
      uint32_t capacity;    // a dictionary's, for keys and for its table's slots
      uint32_t type_index;  // the heap's, if its table is a type
    };
    struct ShapeTransitions *transitions;  // a shared shape's
  };
  Key keys[];
} Shape;

static inline bool shape_is_dictionary(const Shape *shape) {
  return shape->id == SHAPE_ID_DICTIONARY;
}

// The first slot of the chain for `hash` plus one, or 0.
static inline uint32_t *shape_bucket(const Shape *shape, uint32_t hash) {
  return (uint32_t *)shape + ((int32_t)hash | shape->bucket_bits);
}

enum { SLOT_ABSENT = -1 };

// `name` already has its hash.
static inline int32_t shape_find_string(const Shape *shape, const String *name) {
  uint32_t check = key_check(name->hash, TAG_STRING);
  for (uint32_t at = *shape_bucket(shape, name->hash); at; at = shape->keys[at - 1].next) {
    const Key *key = &shape->keys[at - 1];
    if (key->check == check && LIKELY(string_equal(key->as.string, name))) return (int32_t)at - 1;
  }
  return SLOT_ABSENT;
}

// The key-at-slot guard, for a remembered `slot` that may be wrong.
static inline bool shape_has_string_at(const Shape *shape, const String *name, uint32_t slot) {
  return slot < shape->count && shape->keys[slot].as.string == name &&
         key_tag(&shape->keys[slot]) == TAG_STRING;
}

// Appends a key that `shape` lacks and has room for, and returns its slot.
static inline uint32_t shape_append(Shape *shape, Payload key, Tag tag, uint32_t hash) {
  uint32_t *bucket = shape_bucket(shape, hash);
  uint32_t slot = shape->count++;
  shape->keys[slot] = (Key){key, key_check(hash, tag), *bucket};
  *bucket = slot + 1;
  return slot;
}

// What the key `name` adds to a shape's `events`. An event's name must be given as its atom.
static inline uint32_t shape_events_of(const String *name) {
  uint32_t event = string_atom_id(name) - event_atom_id(0);
  return event < EVENT_COUNT ? EVENT_BIT(event) : 0;
}

// Makes the empty shapes, for runtime_start().
bool shapes_start(void) MUST_CHECK;

// The shared shape with `atom` added to `shape`, if some table has taken that step. Takes no lock.
Shape *shape_find_transition(const Shape *shape, const String *atom);

// The same, made if need be. NULL past the caps, or out of memory.
Shape *shape_add_transition(Shape *shape, String *atom);
