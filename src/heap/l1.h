// Filling a type's own lookup cache, which is called L1 to tell it from the isolate's L2
// (type_caches.c). The layout and the probes are in model/lookup_cache.h. Local and shared types
// both use these functions, and differ only in where the memory comes from. Every name is an atom.
#pragma once

#include "model/lookup_cache.h"
#include "model/runtime.h"

enum {
  L1_FIRST_POSITIONS = 8,
  L1_POSITION_LIMIT = 512,
  L1_ENTRY_LIMIT = 128,
  L1_SPARSENESS = 16,  // L1 grows to avoid a collision until it has this many positions an entry
  L1_TAIL = 4,         // entries past the last position, for probes to run into
};

static inline size_t l1_positions(const LookupCache *cache) {
  return cache->offset_mask / sizeof(LookupEntry) + 1;
}

// Of a cache with that many positions.
size_t l1_size_bytes(size_t positions);

// How many positions a cache must grow to before it takes a name with this hash, or 0.
size_t l1_positions_wanted(const LookupCache *cache, uint32_t hash);

// Makes a cache in l1_size_bytes(positions) bytes, with the entries of `old`.
void l1_build(LookupCache *cache, size_t positions, const LookupCache *old);

// Whether a cache that wants no more positions can take a name with this hash.
bool l1_has_room(const LookupCache *cache, uint32_t hash);

// For a name that it lacks and has room for.
void l1_add(const LookupCache *cache, const String *name, Value value);
