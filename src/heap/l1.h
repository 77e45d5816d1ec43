// Filling a type's own lookup cache, which is called L1 to tell it from the isolate's L2
// (type_caches.c). The layout and the probes are in model/lookup_cache.h. Local and shared types
// both use these functions, and differ only in where the memory comes from. Every name is an atom.
#pragma once

#include "model/lookup_cache.h"
#include "model/runtime.h"

enum {
  L1_FIRST_POSITIONS = 8,
  L1_POSITION_LIMIT = 4096,
  // The names that have values are bounded by the keys of the chain. Those that are absent are not,
  // so they get less room.
  L1_VALUE_LIMIT = 1024,
  L1_ABSENCE_LIMIT = 128,
  // L1 grows to avoid a collision until it has this many positions for each entry.
  L1_SMALL_SPARSENESS = 16,
  L1_LARGE_SPARSENESS = 4,
  L1_SMALL_POSITION_LIMIT = 512,  // where the second takes over from the first
  L1_TAIL = 4,                    // entries past the last position, for probes to run into
};

static inline size_t l1_positions(const LookupCache *cache) {
  return cache->offset_mask / sizeof(LookupEntry) + 1;
}

// False for an EmptyLookupCache, which is part of something else.
static inline bool l1_is_allocated(const LookupCache *cache) { return cache->offset_mask != 0; }

// Of a cache with that many positions.
size_t l1_size_bytes(size_t positions);

// How many positions a cache must grow to before it takes a name with this hash, or 0.
size_t l1_positions_wanted(const LookupCache *cache, uint32_t hash);

// Makes a cache in l1_size_bytes(positions) bytes, with the version and the entries of `old`.
void l1_build(LookupCache *cache, size_t positions, const LookupCache *old);

// Whether the cache is below its limit on entries like this one.
bool l1_has_room(const LookupCache *cache, Value value);

// For a name that the cache lacks and wants no more positions for. False if it has no room.
bool l1_add(LookupCache *cache, const String *name, Value value) MUST_CHECK;

void l1_visit_names(const LookupCache *cache, InternedVisit *visit, void *data);
