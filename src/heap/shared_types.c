// The list of shared types, how a patch finds those that it affects, and the backlog of their
// retired caches. shared_types.h has the protocol.
#include "heap/shared_types.h"

#include "base/counters.h"
#include "base/memory.h"
#include "heap/type_record.h"
#include "heap/zones.h"

// ---- Birth and death ----

static TypeCaches *existing_type(const Table *metatable) {
  return LOAD_ACQUIRE(metatable->shape->lookup_cache)->type;
}

static void add_type(Table *metatable) {
  PointerList *types = &runtime.sharing.types;
  TypeCaches *type = memory_allocate(MEMORY_SHARED, sizeof *type);
  if (!type) return;
  if (!pointer_list_reserve(types)) {
    memory_free(MEMORY_SHARED, type, sizeof *type);
    return;
  }
  type_caches_open(NULL, type, metatable);
  types->items[types->count++] = type;
  zone_of(value_table(metatable))->has_types = true;
}

TypeCaches *shared_type_of(Table *metatable) {
  assert(shape_is_dictionary(metatable->shape));
  if (!existing_type(metatable)) {
    runtime_lock(LOCK_ZONES);
    if (!existing_type(metatable)) add_type(metatable);
    runtime_unlock(LOCK_ZONES);
  }
  return existing_type(metatable);
}

void shared_types_release(const Zone *zone) {
  PointerList *types = &runtime.sharing.types;
  for (size_t i = types->count; i-- > 0;) {
    TypeCaches *type = types->items[i];
    if (zone_of(value_table(type->table)) != zone) continue;
    type_caches_close(NULL, type);
    memory_free(MEMORY_SHARED, type, sizeof *type);
    types->items[i] = types->items[--types->count];
  }
  if (!types->count) pointer_list_free(types);
}

// ---- Patches ----

// A patch changes one table, so the way to that table is what it was when the caches were filled.
static bool chain_passes(const Table *metatable, const Table *table) {
  for (int depth = 0; metatable && depth < CHAIN_LIMIT; depth++) {
    if (metatable == table) return true;
    Value index = index_of(metatable);
    if (index.tag != TAG_TABLE) return false;
    if (index.as.table == table) return true;
    metatable = index.as.table->metatable;
  }
  return false;
}

void shared_types_key_changed(const Table *table, Value key) {
  if (!(table->heap_flags & TABLE_IS_IN_CACHED_CHAIN) || key.tag != TAG_STRING) return;
  const String *atom = atom_retain_equal(key.as.string);
  if (!atom) return;
  CachedName name = cached_name(atom);
  Sharing *sharing = &runtime.sharing;
  sharing->patched_names[sharing->patched_name_count++ % PATCHED_NAMES_KEPT] = name;
  runtime_lock(LOCK_ZONES);
  for (size_t i = 0; i < sharing->types.count; i++) {
    TypeCaches *type = sharing->types.items[i];
    bool may_matter = cached_name_is_index(name) || type_caches_may_hold(type, name);
    if (may_matter && chain_passes(type->table, table)) type_caches_invalidate(NULL, type);
  }
  runtime_unlock(LOCK_ZONES);
  shared_l1_free_backlog();
  interned_release(atom_handle(atom));
}

// ---- The memory of L1 ----

static size_t size_bytes_of(const LookupCache *l1) { return l1_size_bytes(l1_positions(l1)); }

LookupCache *shared_l1_allocate(size_t positions) {
  return memory_allocate(MEMORY_SHARED, l1_size_bytes(positions));
}

static void retain_name(void *data, InternedHandle name) {
  (void)data;
  interned_retain(name);
}

static void release_name(void *data, InternedHandle name) {
  (void)data;
  interned_release(name);
}

void shared_l1_retain_names(const LookupCache *l1) { l1_visit_names(l1, retain_name, NULL); }

void shared_l1_free(LookupCache *l1) {
  l1_visit_names(l1, release_name, NULL);
  memory_free(MEMORY_SHARED, l1, size_bytes_of(l1));
}

void shared_l1_retire(LookupCache *l1) {
  Sharing *sharing = &runtime.sharing;
  l1->next_retired = sharing->retired;
  sharing->retired = l1;
  ADD_RELAXED(sharing->backlog_bytes, size_bytes_of(l1));
}

void shared_l1_close_batch(void) {
  Sharing *sharing = &runtime.sharing;
  assert(!sharing->batch);
  runtime_lock(LOCK_ZONES);
  sharing->batch = sharing->retired;
  sharing->retired = NULL;
  runtime_unlock(LOCK_ZONES);
}

void shared_l1_free_batch(void) {
  Sharing *sharing = &runtime.sharing;
  for (LookupCache *l1; (l1 = sharing->batch);) {
    sharing->batch = l1->next_retired;
    ADD_RELAXED(sharing->backlog_bytes, -size_bytes_of(l1));
    shared_l1_free(l1);
    counter_increment(COUNTER_SHARED_RECLAIMED);
  }
}

void shared_l1_free_backlog(void) {
  if (!LOAD_RELAXED(runtime.sharing.backlog_bytes)) return;
  shared_l1_free_batch();
  shared_l1_close_batch();
  shared_l1_free_batch();
}
