// The slow path of an inherited lookup: walking the __index chain, counting the walks until a
// metatable is worth making a type, and from then on caching what they find. A *holder* is a table
// in the chain that may have the name: the __index of the metatable before it.
#include "heap/types.h"

#include "heap/shared_types.h"
#include "heap/type_record.h"

static NOINLINE Value walk(const Table *metatable, Value key) {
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

// A walk whose result may be cached, in which every holder is shared.
static Value walk_shared(Table *metatable, String *name) {
  for (int depth = 0; metatable && depth < CHAIN_LIMIT; depth++) {
    if (metatable->flags & TABLE_IS_READ_ONLY) shared_table_note_lookup(metatable);
    Value index = index_of(metatable);
    if (index.tag == TAG_NIL) return index;
    if (index.tag != TAG_TABLE) break;
    shared_table_note_lookup(index.as.table);
    Value found = table_get_string(index.as.table, name);
    if (found.tag != TAG_NIL) return found;
    metatable = index.as.table->metatable;
  }
  return metatable ? value_of_tag(TAG_UNRESOLVED) : value_nil();
}

static Value walk_and_cache(Heap *heap, Type *type, String *name) {
  Value found;
  bool is_stable = true;
  for (Table *metatable = type->caches.table;;) {
    found = index_of(metatable);
    const Table *holder = found.tag == TAG_TABLE ? found.as.table : NULL;
    if (!holder ? metatable && metatable->flags & TABLE_IS_READ_ONLY
                : holder->flags & TABLE_IS_READ_ONLY) {
      found = walk_shared(metatable, name);
      break;
    }
    if (!holder) {
      if (found.tag != TAG_NIL) found = value_of_tag(TAG_UNRESOLVED);
      break;
    }
    if (type_looks_up_variable(type_of(heap, holder), name)) is_stable = false;
    found = table_get_string(holder, name);
    if (found.tag != TAG_NIL) break;
    metatable = holder->metatable;
  }
  if (is_stable) type_caches_add(heap, &type->caches, name, found);
  return found;
}

// Every shared table with the key __index is a dictionary, and so has a cache of its own.
static Value walk_and_share(Heap *heap, Table *metatable, String *name) {
  if (!metatable_may_have(metatable, EVENT_INDEX)) return value_nil();
  Value found = walk_shared(metatable, name);
  TypeCaches *type = shared_type_of(metatable);
  if (type) type_caches_add(heap, type, name, found);
  return found;
}

// Counts the lookup toward making types. Returns the linked type that caches it, or NULL.
static Type *caching_type(Heap *heap, Table *metatable, bool keeps_shapes) {
  if (table_is_type(metatable)) {
    Type *type = type_of(heap, metatable);
    if (type->is_linked) return type;
    metatable = type->caches.table;
  }
  Table *holder = forwarded_holder(metatable);
  if (holder) {
    if (type_is_due(holder)) type_link_forwarders(heap, holder, keeps_shapes);
    return NULL;
  }
  bool is_linked = metatable_may_have(metatable, EVENT_INDEX) && type_is_due(metatable) &&
                   type_link_chain(heap, metatable, keeps_shapes);
  return is_linked ? type_of(heap, metatable) : NULL;
}

static NOINLINE Value lookup_past_l1(Heap *heap, Table *metatable, String *name,
                                     bool keeps_shapes) {
  const LookupCache *l1 = LOAD_ACQUIRE(metatable->shape->lookup_cache);
  L2Entry *entry = l1->type ? l2_find(heap, l1, cached_name(name)) : NULL;
  if (entry) return l2_use(heap, l1->type, entry);
  if (table_is_blank(metatable)) return value_of_tag(TAG_UNRESOLVED);
  if (metatable->flags & TABLE_IS_READ_ONLY) return walk_and_share(heap, metatable, name);
  Type *type = caching_type(heap, metatable, keeps_shapes);
  return type ? walk_and_cache(heap, type, name) : walk(metatable, value_string(name));
}

static ALWAYS_INLINE Value lookup(Heap *heap, Table *metatable, Value key, bool keeps_shapes) {
  if (!metatable) return value_nil();
  uint32_t id = key.tag == TAG_STRING ? string_atom_id(key.as.string) : 0;
  if (!id) return walk(metatable, key);
  const Table *holder = forwarded_holder(metatable);
  const Table *canonical_forwarder = holder ? canonical_forwarder_of(heap, holder) : NULL;
  if (canonical_forwarder) table_start_forwarding(metatable, canonical_forwarder);
  const LookupEntry *entry =
      lookup_cache_find(LOAD_ACQUIRE(metatable->shape->lookup_cache), key.as.string->hash, id);
  if (entry) return lookup_entry_value(entry);
  return lookup_past_l1(heap, metatable, key.as.string, keeps_shapes);
}

Value type_lookup(Isolate *isolate, Table *metatable, Value key) {
  return lookup(isolate->heap, metatable, key, false);
}

Value type_lookup_keeping_shapes(Isolate *isolate, Table *metatable, Value key) {
  return lookup(isolate->heap, metatable, key, true);
}
