// A lookup cache makes an inherited method as cheap as a field.
//
// A *type* is a table that lookups keep passing through: a metatable, or a link in an __index
// chain. Its lookup cache says what indexing a value with that metatable finds for a name that the
// value itself lacks, at any depth, absence included. Entries are added and never replaced; a
// change to the chain swaps in an empty cache. A type is always a dictionary, so no store that was
// guarded by a shared shape can reach one unnoticed.
//
// The cache is a hash table with linear probing, keyed by atom. This file has its layout and its
// only probes in C; the compiler's lowering emits the same, heap/l1.h fills it, and
// heap/type_caches.h says when it is replaced.
//
// Ordering: a shared type's cache is probed while another thread adds to it. So an entry's
//           `atom_id` is stored last, with release, and loaded first, with acquire.
#pragma once

#include "model/atom.h"
#include "model/callee_id.h"

typedef struct LookupEntry {
  uint32_t atom_id;    // 0 in a free entry
  CalleeId callee_id;  // of the value; it stands for the tag, and spares a call's guard a load
  Payload value;
} LookupEntry;

// A name's probe starts at byte `hash & offset_mask` of the entries, the same in every isolate,
// and runs forward, without wrapping, to a free entry. The last entry is always free.
typedef struct LookupCache {
  uint32_t offset_mask;
  uint16_t value_count;              // atomic; of the entries that have a value
  uint16_t absence_count;            // atomic; of those that have nil
  uint64_t version;                  // atomic; of the type, for which the entries hold
  struct TypeCaches *type;           // NULL in the cache of a table that is no type
  struct LookupCache *next_retired;  // see heap/shared_types.h
  LookupEntry entries[];
} LookupCache;

static_assert(sizeof(LookupCache) % sizeof(LookupEntry) == 0, "no entry straddles two cache lines");

// The start of a TypeCaches, which is all of one that machine code reads.
typedef struct TypeHead {
  Table *stand_in;  // see heap/stand_ins.h; NULL if it has none, as no shared type has
} TypeHead;

// A cache with one position, which stays free.
typedef union EmptyLookupCache {
  LookupCache cache;
  char bytes[sizeof(LookupCache) + sizeof(LookupEntry)];
} EmptyLookupCache;

// All that a cache needs of an atom to find its entry.
typedef struct CachedName {
  uint32_t hash;
  uint32_t atom_id;
} CachedName;

static inline CachedName cached_name(const String *atom) {
  return (CachedName){atom->hash, string_atom_id(atom)};
}

static inline bool cached_name_is_index(CachedName name) {
  return name.atom_id == event_atom_id(EVENT_INDEX);
}

static ALWAYS_INLINE LookupEntry *lookup_cache_first(const LookupCache *cache, uint32_t hash) {
  return (LookupEntry *)((char *)cache->entries + (hash & cache->offset_mask));
}

// The entry of the atom with this hash and id, or NULL.
static ALWAYS_INLINE const LookupEntry *lookup_cache_find(const LookupCache *cache, uint32_t hash,
                                                          uint32_t atom_id) {
  for (const LookupEntry *entry = lookup_cache_first(cache, hash);; entry++) {
    uint32_t found = LOAD_ACQUIRE(entry->atom_id);
    if (found == atom_id) return entry;
    if (!found) return NULL;
  }
}

// The quick probe, which looks at one entry; so NULL proves nothing. `name` is a constant of some
// function, and therefore shared, but it need not be an atom.
static ALWAYS_INLINE const LookupEntry *lookup_cache_find_at_first(const LookupCache *cache,
                                                                   const String *name) {
  const LookupEntry *entry = lookup_cache_first(cache, name->hash);
  uint32_t atom_id = string_shared_prefix(name)->atom_id;
  return LIKELY(LOAD_ACQUIRE(entry->atom_id) == atom_id && atom_id != 0) ? entry : NULL;
}

static inline Value lookup_entry_value(const LookupEntry *entry) {
  return (Value){entry->value, callee_id_tag(entry->callee_id)};
}
