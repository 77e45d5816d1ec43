// A growing map from a pair of words to a pointer-sized value, in an arena. All zeros is empty.
#pragma once

#include "base/arena.h"

typedef struct WordMap {
  struct WordMapEntry *entries;
  uint32_t count;
  uint32_t capacity;
} WordMap;

// The place of the value for this key, valid until the next call. It holds 0 if the key is new,
// and the caller then stores something else.
uintptr_t *word_map_place(Arena *arena, WordMap *map, uint64_t key, uint32_t kind);

// The value for this key, or 0. It adds nothing.
uintptr_t word_map_get(const WordMap *map, uint64_t key, uint32_t kind);
