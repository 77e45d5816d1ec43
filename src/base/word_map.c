#include "base/word_map.h"

typedef struct WordMapEntry {
  uint64_t key;
  uintptr_t value;
  uint32_t kind;
} WordMapEntry;

enum { FIRST_CAPACITY = 128 };

static WordMapEntry *probe(const WordMap *map, uint64_t key, uint32_t kind) {
  uint64_t mixed = (key + ((uint64_t)kind << 24)) * 0x9e3779b97f4a7c15U;
  for (uint64_t at = mixed >> (64 - __builtin_ctz(map->capacity));; at++) {
    WordMapEntry *entry = &map->entries[at & (map->capacity - 1)];
    if (!entry->value || (entry->key == key && entry->kind == kind)) return entry;
  }
}

uintptr_t *word_map_place(Arena *arena, WordMap *map, uint64_t key, uint32_t kind) {
  if (map->count * 2 >= map->capacity) {
    WordMap grown = {.count = map->count, .capacity = MAXIMUM(map->capacity * 2, FIRST_CAPACITY)};
    grown.entries = ARENA_NEW(arena, WordMapEntry, grown.capacity);
    for (uint32_t i = 0; i < map->capacity; i++) {
      const WordMapEntry *entry = &map->entries[i];
      if (entry->value) *probe(&grown, entry->key, entry->kind) = *entry;
    }
    *map = grown;
  }
  WordMapEntry *entry = probe(map, key, kind);
  if (!entry->value) {
    *entry = (WordMapEntry){.key = key, .kind = kind};
    map->count++;
  }
  return &entry->value;
}

uintptr_t word_map_get(const WordMap *map, uint64_t key, uint32_t kind) {
  return map->capacity ? probe(map, key, kind)->value : 0;
}
