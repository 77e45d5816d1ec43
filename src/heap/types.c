// Types and their lookup caches.
//
// A lookup goes from a metatable to the table that is its __index, from there to that table's
// metatable, and so on. So a type has two roles, and in each a parent: as a metatable, its __index;
// as a holder of names, its metatable. Before a lookup is cached its whole chain is linked, and a
// change follows the links the other way, to every cache that it can affect.
//
// Invariant: if a type is linked as a metatable, so is the rest of its chain, which ends within
// CHAIN_LIMIT tables. Only such a type has entries in L1 or L2.
#include "heap/types.h"

#include "base/counters.h"
#include "heap/storage.h"
#include "model/lookup_cache.h"

enum {
  LOOKUPS_BEFORE_TYPE = 16,  // counted in a table's `heap_state`
  LOOKUPS_AFTER_REFUSAL = 1024,
  CHAIN_LIMIT = 64,
  VERSION_LIMIT = 32,      // a type that has lost this many L1s gets no more
  MODULE_KEY_COUNT = 256,  // a holder with more keys is module-like
  L1_FIRST_POSITIONS = 8,
  L1_POSITION_LIMIT = 512,
  L1_ENTRY_LIMIT = 128,
  L1_SPARSENESS = 8,  // L1 grows to avoid a collision until it has this many positions an entry
  L1_TAIL = 4,        // entries past the last position, for probes to run into
  L2_ENTRY_COUNT = 512,
  // A name that a type has changed this often is a variable, and is not cached through that type.
  CHANGES_OF_VARIABLE = 3,
  CHANGED_NAME_COUNT = 8,
};

typedef enum { AS_METATABLE, AS_HOLDER, ROLE_COUNT } Role;

typedef struct Type {
  Table *table;
  uint64_t version;  // unique in the isolate, and never reused
  struct Family {
    struct Type *first_child;  // those whose parent it is in this role; they have the other
    struct Type *next_sibling, **link;
  } roles[ROLE_COUNT];
  bool is_linked;       // as a metatable
  bool is_module_like;  // some holder in its chain is
  bool uses_l2;         // under this version
  uint8_t versions_used;
  uint8_t next_changed;
  uint8_t change_counts[CHANGED_NAME_COUNT];
  uint32_t changed_names[CHANGED_NAME_COUNT];  // atom ids
} Type;

typedef struct L2Entry {
  uint64_t version;
  Payload value;
  uint32_t atom_id;
  Tag tag;
} L2Entry;

typedef struct Types {
  uint64_t last_version;
  L2Entry *l2;  // direct-mapped; allocated on demand
  uint32_t count;
  uint32_t capacity;
  Type *all[];  // by `type_index`
} Types;

static Type *type_of(const Heap *heap, const Table *table) {
  assert(table->flags & TABLE_IS_TYPE);
  return heap->types->all[table->shape->type_index];
}

static Value index_of(const Table *metatable) { return metatable_get(metatable, EVENT_INDEX); }

// ---- L1 ----

static size_t l1_positions(const LookupCache *cache) {
  return cache->offset_mask / sizeof(LookupEntry) + 1;
}

static size_t l1_size_bytes(size_t positions) {
  return sizeof(LookupCache) + (positions + L1_TAIL) * sizeof(LookupEntry);
}

static ALWAYS_INLINE LookupEntry *l1_first(const LookupCache *cache, uint32_t hash) {
  return (LookupEntry *)((char *)cache->entries + (hash & cache->offset_mask));
}

// The name's entry, or the free one where it would go.
static ALWAYS_INLINE LookupEntry *l1_probe(const LookupCache *cache, uint32_t hash, uint32_t id) {
  LookupEntry *entry = l1_first(cache, hash);
  while (entry->atom_id && entry->atom_id != id) entry++;
  return entry;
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

static L2Entry *l2_find(const Types *types, const Type *type, const String *name, uint32_t id) {
  if (!type->uses_l2) return NULL;
  L2Entry *entry = l2_entry(types, type, name->hash);
  return entry->version == type->version && entry->atom_id == id ? entry : NULL;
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

// ---- Links and invalidation ----

static void link_to(Type *child, Role role, Type *parent) {
  struct Family *family = &child->roles[role];
  if (family->link) return;
  family->link = &parent->roles[!role].first_child;
  family->next_sibling = *family->link;
  if (family->next_sibling) family->next_sibling->roles[role].link = &family->next_sibling;
  *family->link = child;
}

static void unlink_from_parent(Type *type, Role role) {
  struct Family *family = &type->roles[role];
  if (!family->link) return;
  *family->link = family->next_sibling;
  if (family->next_sibling) family->next_sibling->roles[role].link = family->link;
  family->link = NULL;
}

static void empty_caches(Heap *heap, Type *type) {
  Shape *shape = type->table->shape;
  if (shape->lookup_cache == runtime.empty_lookup_cache && !type->uses_l2) return;
  l1_replace(heap, shape, runtime.empty_lookup_cache);
  type->version = ++heap->types->last_version;
  type->uses_l2 = false;
  if (type->versions_used < VERSION_LIMIT) type->versions_used++;
  counter_increment(COUNTER_TYPES_INVALIDATIONS);
}

// Takes the type in that role, and all below it, out of their chains.
static void detach(Heap *heap, Type *type, Role role) {
  unlink_from_parent(type, role);
  if (role == AS_METATABLE) {
    type->is_linked = false;
    empty_caches(heap, type);
  }
  for (Type *child; (child = type->roles[role].first_child);) detach(heap, child, (Role)!role);
}

static void forget_name(Heap *heap, const Type *holder, const String *name, uint32_t id) {
  Type *type = holder->roles[AS_HOLDER].first_child;
  for (; type; type = type->roles[AS_METATABLE].next_sibling) {
    L2Entry *entry = l2_find(heap->types, type, name, id);
    if (entry) entry->version = 0;
    if (l1_probe(type->table->shape->lookup_cache, name->hash, id)->atom_id) {
      empty_caches(heap, type);
    }
    const Type *heir = type->roles[AS_METATABLE].first_child;
    for (; heir; heir = heir->roles[AS_HOLDER].next_sibling) forget_name(heap, heir, name, id);
  }
}

static int find_changed_name(const Type *type, uint32_t id) {
  for (int i = 0; i < CHANGED_NAME_COUNT; i++) {
    if (type->changed_names[i] == id) return i;
  }
  return -1;
}

static bool is_variable(const Type *type, uint32_t id) {
  int at = find_changed_name(type, id);
  return at >= 0 && type->change_counts[at] == CHANGES_OF_VARIABLE;
}

void type_name_changed(Heap *heap, Table *table, const String *name) {
  Type *type = type_of(heap, table);
  if (name == runtime.events[EVENT_INDEX]) detach(heap, type, AS_METATABLE);
  if (!type->roles[AS_HOLDER].first_child) return;
  // Only atoms are cached, but an equal string names the same entry.
  if (!string_atom_id(name)) name = atom_find(name->bytes, name->length, name->hash);
  if (!name) return;
  uint32_t id = string_atom_id(name);
  int at = find_changed_name(type, id);
  if (at < 0) {
    at = type->next_changed++ % CHANGED_NAME_COUNT;
    type->changed_names[at] = id;
    type->change_counts[at] = 0;
  }
  if (type->change_counts[at] == CHANGES_OF_VARIABLE) return;
  type->change_counts[at]++;
  forget_name(heap, type, name, id);
}

void type_chain_changed(Heap *heap, Table *table) {
  Type *type = type_of(heap, table);
  detach(heap, type, AS_METATABLE);
  detach(heap, type, AS_HOLDER);
}

// ---- Becoming a type ----

static size_t types_size_bytes(size_t capacity) {
  return sizeof(Types) + capacity * sizeof(Type *);
}

static bool reserve_type(Heap *heap) {
  Types *old = heap->types;
  if (old && old->count < old->capacity) return true;
  uint32_t capacity = old ? 2 * old->capacity : 4;
  Types *types = system_resize(heap, old, old ? types_size_bytes(old->capacity) : 0,
                               types_size_bytes(capacity));
  if (!types) return false;
  if (!old) *types = (Types){0};
  types->capacity = capacity;
  heap->types = types;
  return true;
}

static bool make_type(Heap *heap, Table *table) {
  if (table->flags & TABLE_IS_TYPE) return true;
  if (!shape_is_dictionary(table->shape) && !table_make_dictionary(heap, table, 0)) return false;
  Type *type = reserve_type(heap) ? heap_block_allocate(heap->isolate, sizeof *type) : NULL;
  if (!type) return false;
  Types *types = heap->types;
  *type = (Type){.table = table, .version = ++types->last_version};
  table->shape->type_index = types->count;
  types->all[types->count++] = type;
  table->flags |= TABLE_IS_TYPE;
  return true;
}

// Whatever is below it is dead too, though perhaps not yet swept.
void type_release(Heap *heap, Table *table) {
  Type *type = type_of(heap, table);
  l1_replace(heap, table->shape, runtime.empty_lookup_cache);
  for (Role role = 0; role < ROLE_COUNT; role++) {
    unlink_from_parent(type, role);
    for (Type *child; (child = type->roles[role].first_child);) {
      unlink_from_parent(child, (Role)!role);
    }
  }
  Types *types = heap->types;
  Type *last = types->all[table->shape->type_index] = types->all[--types->count];
  last->table->shape->type_index = table->shape->type_index;
  heap_block_free(heap->isolate, type, sizeof *type);
}

void types_close(Heap *heap) {
  if (!heap->types) return;
  system_free(heap, heap->types->l2, L2_ENTRY_COUNT * sizeof(L2Entry));
  system_free(heap, heap->types, types_size_bytes(heap->types->capacity));
}

// The metatables of a chain are at the even places, and the holders at the odd ones.
typedef struct Chain {
  Table *tables[2 * CHAIN_LIMIT];
  size_t length;
  bool has_shared_shapes;
} Chain;

// False if lookups through it are not cached. Every store to a type is slow, so the globals never
// become one.
static bool read_chain(const Heap *heap, Table *metatable, Chain *chain) {
  Value registry = heap->isolate->registry;
  Value globals = table_get_integer(registry.as.table, LUA_RIDX_GLOBALS);
  chain->length = 0;
  chain->has_shared_shapes = false;
  for (Table *table = metatable; table;) {
    if (chain->length == COUNT_OF(chain->tables) || table->flags & TABLE_IS_READ_ONLY) return false;
    if (globals.tag == TAG_TABLE && table == globals.as.table) return false;
    chain->has_shared_shapes |= !shape_is_dictionary(table->shape);
    chain->tables[chain->length] = table;
    if (chain->length++ % 2 == AS_HOLDER) {
      table = table->metatable;
    } else {
      Value index = index_of(table);
      table = index.tag == TAG_TABLE ? index.as.table : NULL;
    }
  }
  return true;
}

static bool link_chain(Heap *heap, const Chain *chain) {
  for (size_t i = 0; i < chain->length; i++) {
    if (!make_type(heap, chain->tables[i])) return false;
  }
  bool is_module_like = false;
  for (size_t i = chain->length; i-- > 0;) {
    Type *type = type_of(heap, chain->tables[i]);
    Role role = (Role)(i % 2);
    if (i + 1 < chain->length) link_to(type, role, type_of(heap, chain->tables[i + 1]));
    if (role == AS_HOLDER) {
      is_module_like |= type->table->shape->count > MODULE_KEY_COUNT;
    } else {
      type->is_linked = true;
      type->is_module_like = is_module_like;
    }
  }
  return true;
}

static NOINLINE bool try_to_link(Heap *heap, Table *metatable, bool keeps_shapes) {
  Chain chain;
  bool is_cacheable = read_chain(heap, metatable, &chain);
  metatable->heap_state = 0;
  if (is_cacheable && keeps_shapes && chain.has_shared_shapes) {
    heap->pending_type = metatable;
    heap_request_step(heap);
    return false;
  }
  if (is_cacheable && link_chain(heap, &chain)) return true;
  metatable->heap_state = (uint16_t)-LOOKUPS_AFTER_REFUSAL;
  return false;
}

bool types_make_pending(Heap *heap) {
  Table *metatable = heap->pending_type;
  if (LIKELY(!metatable)) return false;
  heap->pending_type = NULL;
  try_to_link(heap, metatable, false);
  return true;
}

// ---- Lookups ----

static ALWAYS_INLINE Value walk(const Table *metatable, Value key) {
  for (int depth = 0; depth < CHAIN_LIMIT; depth++) {
    Value index = index_of(metatable);
    if (index.tag == TAG_NIL) return index;
    if (index.tag != TAG_TABLE) break;
    Value found = key.tag == TAG_STRING ? table_get_string(index.as.table, key.as.string)
                                        : table_get(index.as.table, key);
    if (found.tag != TAG_NIL) return found;
    metatable = index.as.table->metatable;
  }
  return value_of_tag(TAG_UNRESOLVED);
}

static NOINLINE Value walk_and_cache(Heap *heap, Type *type, String *name, uint32_t id) {
  Value found = index_of(type->table);
  bool is_stable = true;
  while (found.tag == TAG_TABLE) {
    const Table *holder = found.as.table;
    is_stable = is_stable && !is_variable(type_of(heap, holder), id);
    found = table_get_string(holder, name);
    if (found.tag != TAG_NIL) goto resolved;
    found = index_of(holder->metatable);
  }
  if (found.tag != TAG_NIL) found = value_of_tag(TAG_UNRESOLVED);
resolved:
  if (!is_stable) return found;
  bool suits_l1 =
      found.tag != TAG_UNRESOLVED && !type->is_module_like && type->versions_used < VERSION_LIMIT;
  if (!suits_l1 || !l1_insert(heap, type, name, found)) l2_insert(heap, type, name, found);
  return found;
}

static ALWAYS_INLINE Value lookup(Heap *heap, Table *metatable, Value key, bool keeps_shapes) {
  uint32_t id = key.tag == TAG_STRING ? string_atom_id(key.as.string) : 0;
  if (!id || metatable->flags & TABLE_IS_READ_ONLY) return walk(metatable, key);
  String *name = key.as.string;
  const LookupEntry *entry = l1_probe(metatable->shape->lookup_cache, name->hash, id);
  if (entry->atom_id) return (Value){entry->value, target_tag(entry->target)};
  if (!(metatable->flags & TABLE_IS_TYPE) || !type_of(heap, metatable)->is_linked) {
    if (!metatable_may_have(metatable, EVENT_INDEX)) return value_nil();
    if ((int16_t)++metatable->heap_state < LOOKUPS_BEFORE_TYPE ||
        !try_to_link(heap, metatable, keeps_shapes)) {
      return walk(metatable, key);
    }
  }
  Type *type = type_of(heap, metatable);
  const L2Entry *second = l2_find(heap->types, type, name, id);
  return second ? (Value){second->value, second->tag} : walk_and_cache(heap, type, name, id);
}

Value type_lookup(Isolate *isolate, Table *metatable, Value key) {
  return metatable ? lookup(isolate->heap, metatable, key, false) : value_nil();
}

Value type_lookup_keeping_shapes(Isolate *isolate, Table *metatable, Value key) {
  return metatable ? lookup(isolate->heap, metatable, key, true) : value_nil();
}
