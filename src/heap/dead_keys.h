// A key whose value is nil keeps its slot but not its object. When that is freed, the key is
// *dead*.
//
// A key that is set again returns to its slot, and so to its place in a traversal. That must not
// depend on whether a collection came in between. So a key dies only once it is certain that its
// object does, and a string, which a program can make anew, leaves a fingerprint behind.
#pragma once

#include "heap/private.h"

// Makes a dead key that nothing will ask for again. It stays in its chain.
static inline void key_kill(Key *key) {
  key->as.bits = 0;
  key->check = key_check(key->check, KEY_TAG_DEAD);
}

// The hash of the string that a dead key was, or 0 if it was no string.
static inline uint32_t dead_key_hash(const Key *key) { return (uint32_t)key->as.bits; }

// Appends a dead key with that payload to a dictionary that has room for it. One that was no string
// is in no chain.
static inline void dead_key_append(Shape *shape, Payload payload) {
  Key key = {.as = payload, .check = KEY_TAG_DEAD};
  if (dead_key_hash(&key)) {
    shape_append(shape, payload, KEY_TAG_DEAD, dead_key_hash(&key));
  } else {
    shape->keys[shape->count++] = key;
  }
}

int32_t dead_key_find_in_chain(const Shape *shape, const String *string);

// The slot of the dead key that was equal to `string`, which has its hash; or SLOT_ABSENT.
static ALWAYS_INLINE int32_t dead_key_find(const Shape *shape, const String *string) {
  uint32_t check = key_check(string->hash, KEY_TAG_DEAD);
  FOR_EACH_IN_CHAIN(link, shape, string->hash) {
    if (UNLIKELY(shape->keys[link - 1].check == check))
      return dead_key_find_in_chain(shape, string);
  }
  return SLOT_ABSENT;
}

// For a key of `table` that has no value, and that marking has not reached so far. A string dies at
// once. Any other is *doubtful* until marking ends.
void dead_keys_let_go(Heap *heap, Table *table, Key *key);

// Once marking has ended, kills the doubtful keys that it did not reach.
void dead_keys_settle(Heap *heap);

// For marking that is given up, before its marks are cleared.
void dead_keys_forget(Heap *heap);
