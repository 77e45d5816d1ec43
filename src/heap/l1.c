// When an L1 grows, and how an entry is placed so that a probe on another thread never sees half of
// it.
#include "heap/l1.h"

#include "base/counters.h"

static size_t entry_count(size_t positions) { return positions + L1_TAIL; }

size_t l1_size_bytes(size_t positions) {
  return sizeof(LookupCache) + entry_count(positions) * (sizeof(LookupEntry) + sizeof(uint32_t));
}

// Entries keep no hashes, so those are kept in the same order after them, for growing.
static uint32_t *hashes_of(const LookupCache *cache) {
  return (uint32_t *)(cache->entries + entry_count(l1_positions(cache)));
}

// NULL if the probe reaches the last entry, which must stay free.
static LookupEntry *find_free(const LookupCache *cache, uint32_t hash) {
  LookupEntry *entry = lookup_cache_first(cache, hash);
  while (LOAD_RELAXED(entry->atom_id)) entry++;
  return entry == &cache->entries[entry_count(l1_positions(cache)) - 1] ? NULL : entry;
}

// An entry that finds no place is only looked up again.
static void place(LookupCache *cache, uint32_t hash, LookupEntry added) {
  LookupEntry *entry = find_free(cache, hash);
  if (!entry) return;
  hashes_of(cache)[entry - cache->entries] = hash;
  entry->callee_id = added.callee_id;
  entry->value = added.value;
  STORE_RELEASE(entry->atom_id, added.atom_id);
  STORE_RELAXED(cache->count, cache->count + 1);
}

// Inline probes look at the first position alone, so a collision is worth some room.
size_t l1_positions_wanted(const LookupCache *cache, uint32_t hash) {
  if (cache == runtime.empty_lookup_cache) return L1_FIRST_POSITIONS;
  size_t count = LOAD_RELAXED(cache->count);
  bool is_worth_growing =
      count < L1_ENTRY_LIMIT && LOAD_RELAXED(lookup_cache_first(cache, hash)->atom_id) &&
      l1_positions(cache) < MINIMUM(L1_SPARSENESS * (count + 1), L1_POSITION_LIMIT);
  return is_worth_growing ? 2 * l1_positions(cache) : 0;
}

void l1_build(LookupCache *cache, size_t positions, const LookupCache *old) {
  memset(cache, 0, sizeof *cache + entry_count(positions) * sizeof(LookupEntry));
  cache->offset_mask = (uint32_t)((positions - 1) * sizeof(LookupEntry));
  for (size_t i = 0; old->count && i < entry_count(l1_positions(old)); i++) {
    if (old->entries[i].atom_id) place(cache, hashes_of(old)[i], old->entries[i]);
  }
}

bool l1_has_room(const LookupCache *cache, uint32_t hash) {
  return LOAD_RELAXED(cache->count) < L1_ENTRY_LIMIT && find_free(cache, hash);
}

void l1_add(const LookupCache *cache, const String *name, Value value) {
  place((LookupCache *)cache, name->hash,
        (LookupEntry){string_atom_id(name), callee_id_of(value), value.as});
  counter_increment(COUNTER_TYPES_L1_INSERTS);
}
