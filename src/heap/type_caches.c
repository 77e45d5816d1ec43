// The two lookup caches. L1 belongs to one type and is laid out in model/lookup_cache.h. L2 is the
// isolate's, has a fixed size, and takes what L1 refuses.
#include "base/counters.h"
#include "heap/type_record.h"

enum {
  L1_FIRST_POSITIONS = 8,
  L1_POSITION_LIMIT = 512,
  L1_ENTRY_LIMIT = 128,
  L1_SPARSENESS = 16,  // L1 grows to avoid a collision until it has this many positions an entry
  L1_TAIL = 4,         // entries past the last position, for probes to run into
  L2_ENTRY_COUNT = 512,
};

// ---- L1 ----

static size_t l1_positions(const LookupCache *cache) {
  return cache->offset_mask / sizeof(LookupEntry) + 1;
}

static size_t l1_size_bytes(size_t positions) {
  return sizeof(LookupCache) + (positions + L1_TAIL) * sizeof(LookupEntry);
}

// Entries keep no hashes, so those are kept in the same order after them, for growing.
static uint32_t *l1_hashes(const LookupCache *cache) {
  return (uint32_t *)((char *)cache + l1_size_bytes(l1_positions(cache)));
}

static size_t l1_block_bytes(size_t positions) {
  return l1_size_bytes(positions) + (positions + L1_TAIL) * sizeof(uint32_t);
}

static void l1_replace(Heap *heap, Shape *shape, const LookupCache *cache) {
  const LookupCache *old = shape->lookup_cache;
  shape->lookup_cache = cache;
  if (old == runtime.empty_lookup_cache) return;
  heap_block_free(heap->isolate, (void *)old, l1_block_bytes(l1_positions(old)));
}

// False if the probe reaches the last entry, which must stay free.
static bool l1_place(LookupCache *cache, uint32_t hash, LookupEntry entry) {
  size_t index = (size_t)(l1_probe(cache, hash, entry.atom_id) - cache->entries);
  if (index == l1_positions(cache) + L1_TAIL - 1) return false;
  cache->entries[index] = entry;
  l1_hashes(cache)[index] = hash;
  cache->count++;
  return true;
}

static bool l1_grow(Heap *heap, const Type *type) {
  const LookupCache *old = type->table->shape->lookup_cache;
  size_t positions = MAXIMUM(2 * l1_positions(old), L1_FIRST_POSITIONS);
  LookupCache *cache = heap_block_allocate(heap->isolate, l1_block_bytes(positions));
  if (!cache) return false;
  memset(cache, 0, l1_size_bytes(positions));
  cache->offset_mask = (uint32_t)((positions - 1) * sizeof(LookupEntry));
  cache->version = type->version;
  // An entry that finds no place is only looked up again.
  for (size_t i = 0; old->count && i < l1_positions(old) + L1_TAIL; i++) {
    if (old->entries[i].atom_id) l1_place(cache, l1_hashes(old)[i], old->entries[i]);
  }
  l1_replace(heap, type->table->shape, cache);
  return true;
}

static bool l1_insert(Heap *heap, const Type *type, const String *name, Value value) {
  const Shape *shape = type->table->shape;
  if (shape->lookup_cache->count >= L1_ENTRY_LIMIT) return false;
  // Inline probes look at the first position alone, so a collision is worth some room.
  for (;;) {
    const LookupCache *cache = shape->lookup_cache;
    size_t most_positions = MINIMUM(L1_SPARSENESS * (cache->count + 1UL), L1_POSITION_LIMIT);
    bool is_blocked = l1_first(cache, name->hash)->atom_id && l1_positions(cache) < most_positions;
    if (cache != runtime.empty_lookup_cache && !is_blocked) break;
    if (!l1_grow(heap, type)) return false;
  }
  LookupEntry entry = {string_atom_id(name), target_of(value), value.as};
  if (!l1_place((LookupCache *)shape->lookup_cache, name->hash, entry)) return false;
  counter_increment(COUNTER_TYPES_L1_INSERTS);
  return true;
}

// ---- L2 ----

static L2Entry *l2_entry(const Types *types, const Type *type, uint32_t hash) {
  return &types->l2[(hash ^ key_hash_bits(type->version)) % L2_ENTRY_COUNT];
}

L2Entry *l2_find(const Heap *heap, const Type *type, const String *name) {
  if (!type->uses_l2) return NULL;
  L2Entry *entry = l2_entry(heap->types, type, name->hash);
  return entry->version == type->version && entry->atom_id == string_atom_id(name) ? entry : NULL;
}

static void l2_insert(Heap *heap, Type *type, const String *name, Value value) {
  Types *types = heap->types;
  if (!types->l2) {
    types->l2 = system_allocate(heap, L2_ENTRY_COUNT * sizeof(L2Entry));
    if (!types->l2) return;
    memset(types->l2, 0, L2_ENTRY_COUNT * sizeof(L2Entry));
  }
  type->uses_l2 = true;
  *l2_entry(types, type, name->hash) =
      (L2Entry){type->version, value.as, string_atom_id(name), value.tag};
  counter_increment(COUNTER_TYPES_L2_INSERTS);
}

// ---- Both ----

void type_caches_add(Heap *heap, Type *type, const String *name, Value value) {
  bool suits_l1 =
      value.tag != TAG_UNRESOLVED && !type->is_module_like && type->versions_used < VERSION_LIMIT;
  if (!suits_l1 || !l1_insert(heap, type, name, value)) l2_insert(heap, type, name, value);
}

void type_caches_empty(Heap *heap, Type *type) {
  Shape *shape = type->table->shape;
  if (shape->lookup_cache == runtime.empty_lookup_cache && !type->uses_l2) return;
  l1_replace(heap, shape, runtime.empty_lookup_cache);
  type->version = ++heap->types->last_version;
  type->uses_l2 = false;
  if (type->versions_used < VERSION_LIMIT) type->versions_used++;
  counter_increment(COUNTER_TYPES_INVALIDATIONS);
}

// An entry of L1 is never replaced, so the whole cache goes with it.
void type_caches_forget(Heap *heap, Type *type, const String *name) {
  L2Entry *entry = l2_find(heap, type, name);
  if (entry) {
    entry->version = 0;
  } else if (l1_probe(type->table->shape->lookup_cache, name->hash, string_atom_id(name))
                 ->atom_id) {
    type_caches_empty(heap, type);
  }
}

void type_caches_release(Heap *heap, const Type *type) {
  l1_replace(heap, type->table->shape, runtime.empty_lookup_cache);
}

void type_caches_close(Heap *heap) {
  system_free(heap, heap->types->l2, L2_ENTRY_COUNT * sizeof(L2Entry));
}
