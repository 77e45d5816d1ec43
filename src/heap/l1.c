// When an L1 grows, and how an entry is placed so that a probe on another thread never sees half of
// it.
#include "heap/l1.h"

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

static bool place(LookupCache *cache, uint32_t hash, LookupEntry added) {
  LookupEntry *entry = find_free(cache, hash);
  if (!entry) return false;
  hashes_of(cache)[entry - cache->entries] = hash;
  entry->callee_id = added.callee_id;
  entry->value = added.value;
  STORE_RELEASE(entry->atom_id, added.atom_id);
  uint16_t *count = added.callee_id == TAG_NIL ? &cache->absence_count : &cache->value_count;
  STORE_RELAXED(*count, *count + 1);
  return true;
}

// Inline probes look at the first position alone, so a collision is worth some room.
size_t l1_positions_wanted(const LookupCache *cache, uint32_t hash) {
  if (!l1_is_allocated(cache)) return L1_FIRST_POSITIONS;
  size_t positions = l1_positions(cache);
  if (positions == L1_POSITION_LIMIT || !lookup_cache_first(cache, hash)->atom_id) return 0;
  size_t sparseness =
      positions < L1_SMALL_POSITION_LIMIT ? L1_SMALL_SPARSENESS : L1_LARGE_SPARSENESS;
  size_t count = (size_t)cache->value_count + cache->absence_count;
  return positions < sparseness * (count + 1) || !find_free(cache, hash) ? 2 * positions : 0;
}

// An entry that finds no place is only looked up again.
void l1_build(LookupCache *cache, size_t positions, const LookupCache *old) {
  memset(cache, 0, sizeof *cache + entry_count(positions) * sizeof(LookupEntry));
  cache->offset_mask = (uint32_t)((positions - 1) * sizeof(LookupEntry));
  cache->version = old->version;
  cache->type = old->type;
  for (size_t i = 0; l1_is_allocated(old) && i < entry_count(l1_positions(old)); i++) {
    if (old->entries[i].atom_id) place(cache, hashes_of(old)[i], old->entries[i]);
  }
}

bool l1_has_room(const LookupCache *cache, Value value) {
  return value.tag == TAG_NIL ? LOAD_RELAXED(cache->absence_count) < L1_ABSENCE_LIMIT
                              : LOAD_RELAXED(cache->value_count) < L1_VALUE_LIMIT;
}

bool l1_add(LookupCache *cache, const String *name, Value value) {
  return l1_has_room(cache, value) &&
         place(cache, name->hash,
               (LookupEntry){string_atom_id(name), callee_id_of(value), value.as});
}

void l1_visit_names(const LookupCache *cache, InternedVisit *visit, void *data) {
  for (size_t i = 0; l1_is_allocated(cache) && i < entry_count(l1_positions(cache)); i++) {
    uint32_t id = cache->entries[i].atom_id;
    if (id) visit(data, interned_handle(INTERNED_ATOM, id));
  }
}
