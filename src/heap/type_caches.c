// The two lookup caches. L1 belongs to one type and is laid out in model/lookup_cache.h. L2 is the
// isolate's, has a fixed size, and takes what L1 refuses.
#include "base/counters.h"
#include "heap/type_record.h"

enum { L2_ENTRY_COUNT = 512 };

// ---- L1 ----

static void l1_replace(Heap *heap, Shape *shape, const LookupCache *cache) {
  const LookupCache *old = shape->lookup_cache;
  shape->lookup_cache = cache;
  if (old == runtime.empty_lookup_cache) return;
  heap->type_bytes -= l1_size_bytes(l1_positions(old));
  heap_block_free(heap->isolate, (void *)old, l1_size_bytes(l1_positions(old)));
}

static bool l1_insert(Heap *heap, const Type *type, const String *name, Value value) {
  Shape *shape = type->table->shape;
  for (size_t positions; (positions = l1_positions_wanted(shape->lookup_cache, name->hash));) {
    LookupCache *cache = heap_block_allocate(heap->isolate, l1_size_bytes(positions));
    if (!cache) return false;
    heap->type_bytes += l1_size_bytes(positions);
    l1_build(cache, positions, shape->lookup_cache);
    l1_replace(heap, shape, cache);
  }
  if (!l1_has_room(shape->lookup_cache, name->hash)) return false;
  l1_add(shape->lookup_cache, name, value);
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
  } else if (lookup_cache_find(type->table->shape->lookup_cache, name->hash,
                               string_atom_id(name))) {
    type_caches_empty(heap, type);
  }
}

// The change is not the type's own, so it does not use up a version.
void types_forget_shared(Heap *heap) {
  for (uint32_t i = 0; heap->types && i < heap->types->count; i++) {
    Type *type = heap->types->all[i];
    if (!type->reaches_shared) continue;
    uint8_t versions_used = type->versions_used;
    type_caches_empty(heap, type);
    type->versions_used = versions_used;
  }
}

void type_caches_release(Heap *heap, const Type *type) {
  l1_replace(heap, type->table->shape, runtime.empty_lookup_cache);
}

void type_caches_close(Heap *heap) {
  system_free(heap, heap->types->l2, L2_ENTRY_COUNT * sizeof(L2Entry));
}
