// Which cache takes a result, when a type gets a new version, and when it gets its L1 back.
// type_caches.h has the design.
#include "heap/type_caches.h"

#include "base/counters.h"
#include "heap/shared_types.h"
#include "heap/type_record.h"

enum {
  L2_ENTRY_COUNT = 512,
  // An entry of L2 tells its type of its hits in batches, because other threads may share the type.
  HITS_PER_REPORT = 32,
};

// Each isolate numbers the versions of its own types, and this bit keeps shared ones apart.
#define SHARED_VERSION_BIT ((uint64_t)1 << 63)

// ---- Where the two kinds of type differ ----

static void lock(const TypeCaches *type) {
  if (type->is_shared) runtime_lock(LOCK_ZONES);
}

static void unlock(const Heap *heap, const TypeCaches *type) {
  if (!type->is_shared) return;
  runtime_unlock(LOCK_ZONES);
  if (shared_l1_backlog_needs_attention()) isolate_interrupt(heap->isolate, INTERRUPT_SHARED);
}

static uint64_t next_version(Heap *heap, const TypeCaches *type) {
  return type->is_shared ? SHARED_VERSION_BIT | ++runtime.sharing.last_version
                         : ++heap->types->last_version;
}

static bool may_replace_l1(const TypeCaches *type) {
  return !type->is_shared || !shared_l1_backlog_is_full();
}

static LookupCache *local_l1_allocate(Heap *heap, size_t positions) {
  LookupCache *l1 = heap_block_allocate(heap->isolate, l1_size_bytes(positions));
  if (l1) heap->type_bytes += l1_size_bytes(positions);
  return l1;
}

static void local_l1_free(Heap *heap, LookupCache *l1) {
  size_t size_bytes = l1_size_bytes(l1_positions(l1));
  heap->type_bytes -= size_bytes;
  heap_block_free(heap->isolate, l1, size_bytes);
}

// ---- Versions ----

static LookupCache *l1_of(const TypeCaches *type) {
  return (LookupCache *)LOAD_ACQUIRE(type->table->shape->lookup_cache);
}

static void replace_l1(Heap *heap, const TypeCaches *type, const LookupCache *l1) {
  LookupCache *old = l1_of(type);
  STORE_RELEASE(type->table->shape->lookup_cache, l1);
  if (!l1_is_allocated(old)) return;
  if (type->is_shared) {
    shared_l1_retire(old);
  } else {
    local_l1_free(heap, old);
  }
}

// The release pairs with the acquire in l2_insert(): a bit that is set in `l2_names` for the new
// version cannot be lost to the clearing here.
static void start_version(Heap *heap, TypeCaches *type) {
  STORE_RELAXED(type->l2_names, 0);
  STORE_RELAXED(type->refused_lookups, 0);
  STORE_RELEASE(type->empty_l1.cache.version, next_version(heap, type));
  replace_l1(heap, type, &type->empty_l1.cache);
}

void type_caches_open(Heap *heap, TypeCaches *type, Table *table) {
  *type = (TypeCaches){
      .table = table, .is_shared = table->flags & TABLE_IS_READ_ONLY, .empty_l1 = {.bytes = {0}}};
  type->empty_l1.cache.type = type;
  start_version(heap, type);
}

void type_caches_close(Heap *heap, TypeCaches *type) {
  LookupCache *l1 = l1_of(type);
  type->table->shape->lookup_cache = runtime.empty_lookup_cache;
  if (!l1_is_allocated(l1)) return;
  if (type->is_shared) {
    shared_l1_free(l1);
  } else {
    local_l1_free(heap, l1);
  }
}

static bool has_used_its_versions(const TypeCaches *type) {
  return LOAD_RELAXED(type->versions_used) >= VERSION_LIMIT;
}

void type_caches_invalidate(Heap *heap, TypeCaches *type) {
  if (!l1_is_allocated(l1_of(type)) && !LOAD_RELAXED(type->l2_names)) return;
  start_version(heap, type);
  if (!has_used_its_versions(type)) STORE_RELAXED(type->versions_used, type->versions_used + 1);
  counter_increment(COUNTER_TYPES_INVALIDATIONS);
}

// ---- Renewal ----

static bool is_stressed(void) { return runtime.options.stress & STRESS_L2; }

static bool is_due_for_renewal(const TypeCaches *type) {
  uint32_t wait = has_used_its_versions(type)
                      ? QUIET_LOOKUPS
                      : CROWDED_LOOKUPS << LOAD_RELAXED(type->wait_doublings);
  return LOAD_RELAXED(type->refused_lookups) >= wait && may_replace_l1(type);
}

static void renew(Heap *heap, TypeCaches *type) {
  if (!has_used_its_versions(type) && type->wait_doublings < CROWDED_DOUBLING_LIMIT) {
    STORE_RELAXED(type->wait_doublings, type->wait_doublings + 1);
  }
  STORE_RELAXED(type->versions_used, 0);
  start_version(heap, type);
  counter_increment(COUNTER_TYPES_RENEWALS);
}

// For lookups whose results L1 could have held. Threads may overwrite each other's additions, which
// only moves the renewal a little.
static void count_refused_lookups(Heap *heap, TypeCaches *type, uint32_t count) {
  if (is_stressed()) return;
  STORE_RELAXED(type->refused_lookups, LOAD_RELAXED(type->refused_lookups) + count);
  if (!is_due_for_renewal(type)) return;
  lock(type);
  if (is_due_for_renewal(type)) renew(heap, type);
  unlock(heap, type);
}

// ---- L2 ----

static uint64_t l2_name_bit(CachedName name) { return (uint64_t)1 << (name.hash >> 26); }

static L2Entry *l2_entry(const Types *types, uint64_t version, CachedName name) {
  return &types->l2[(name.hash ^ key_hash_bits(version)) % L2_ENTRY_COUNT];
}

L2Entry *l2_find(const Heap *heap, const LookupCache *l1, CachedName name) {
  if (!heap->types || !heap->types->l2) return NULL;
  uint64_t version = LOAD_RELAXED(l1->version);
  L2Entry *entry = l2_entry(heap->types, version, name);
  return entry->version == version && entry->atom_id == name.atom_id ? entry : NULL;
}

Value l2_use(Heap *heap, TypeCaches *type, L2Entry *entry) {
  if (entry->tag != TAG_UNRESOLVED && UNLIKELY(++entry->hits == HITS_PER_REPORT)) {
    entry->hits = 0;
    count_refused_lookups(heap, type, HITS_PER_REPORT);
  }
  return (Value){entry->value, entry->tag};
}

static bool l2_reserve(Heap *heap) {
  if (!heap->types && !types_reserve(heap)) return false;
  Types *types = heap->types;
  if (types->l2) return true;
  types->l2 = system_allocate(heap, L2_ENTRY_COUNT * sizeof(L2Entry));
  if (types->l2) memset(types->l2, 0, L2_ENTRY_COUNT * sizeof(L2Entry));
  return types->l2 != NULL;
}

static void l2_insert(Heap *heap, TypeCaches *type, const String *atom, Value value) {
  if (!l2_reserve(heap)) return;
  CachedName name = cached_name(atom);
  uint64_t version = LOAD_ACQUIRE(l1_of(type)->version);
  if (!(LOAD_RELAXED(type->l2_names) & l2_name_bit(name))) {
    OR_RELAXED(type->l2_names, l2_name_bit(name));
  }
  *l2_entry(heap->types, version, name) = (L2Entry){version, value.as, name.atom_id, value.tag, 0};
  counter_increment(COUNTER_TYPES_L2_INSERTS);
}

void l2_free(Heap *heap) { system_free(heap, heap->types->l2, L2_ENTRY_COUNT * sizeof(L2Entry)); }

// ---- L1 ----
// Each of these returns the counter of what became of the result: COUNTER_TYPES_L1_INSERTS, or the
// reason why L1 does not take it.

// This takes no lock, since a refused name comes here again whenever L2 loses it.
static Counter l1_admit(const TypeCaches *type, Value value) {
  if (value.tag == TAG_UNRESOLVED) return COUNTER_LEFT_L1_FUNCTION;
  if (is_stressed()) return COUNTER_LEFT_L1_STRESS;
  if (has_used_its_versions(type)) return COUNTER_LEFT_L1_VERSIONS;
  return l1_has_room(l1_of(type), value) ? COUNTER_TYPES_L1_INSERTS : COUNTER_LEFT_L1_FULL;
}

static Counter l1_insert(Heap *heap, const TypeCaches *type, const String *name, Value value) {
  for (size_t positions; (positions = l1_positions_wanted(l1_of(type), name->hash));) {
    if (!may_replace_l1(type)) return COUNTER_LEFT_L1_BACKLOG;
    LookupCache *larger =
        type->is_shared ? shared_l1_allocate(positions) : local_l1_allocate(heap, positions);
    if (!larger) return COUNTER_LEFT_L1_MEMORY;
    l1_build(larger, positions, l1_of(type));
    if (type->is_shared) shared_l1_retain_names(larger);
    replace_l1(heap, type, larger);
  }
  if (!l1_add(l1_of(type), name, value)) return COUNTER_LEFT_L1_FULL;
  if (type->is_shared) interned_retain(atom_handle(name));
  return COUNTER_TYPES_L1_INSERTS;
}

// ---- Both ----

static bool is_in_l1(const TypeCaches *type, CachedName name) {
  return lookup_cache_find(l1_of(type), name.hash, name.atom_id) != NULL;
}

void type_caches_add(Heap *heap, TypeCaches *type, const String *name, Value value) {
  Counter outcome = l1_admit(type, value);
  if (outcome == COUNTER_TYPES_L1_INSERTS) {
    lock(type);
    bool is_new = !is_in_l1(type, cached_name(name));  // another thread may have come first
    if (is_new) outcome = l1_insert(heap, type, name, value);
    unlock(heap, type);
    if (!is_new) return;
  }
  counter_increment(outcome);
  if (outcome == COUNTER_TYPES_L1_INSERTS) return;
  l2_insert(heap, type, name, value);
  if (outcome != COUNTER_LEFT_L1_FUNCTION) count_refused_lookups(heap, type, 1);
}

bool type_caches_may_hold(const TypeCaches *type, CachedName name) {
  return LOAD_RELAXED(type->l2_names) & l2_name_bit(name) || is_in_l1(type, name);
}

// An entry of L1 is never replaced, so the whole version goes with it. Only this isolate's L2 knows
// a local type, so an entry there can go alone.
void type_caches_forget(Heap *heap, TypeCaches *type, CachedName name) {
  assert(!type->is_shared);
  L2Entry *entry = type->l2_names ? l2_find(heap, l1_of(type), name) : NULL;
  if (entry) {
    entry->version = 0;
    if (has_used_its_versions(type)) type->refused_lookups = 0;
  } else if (is_in_l1(type, name)) {
    type_caches_invalidate(heap, type);
  }
}

static void meet_name(void *heap, InternedHandle name) { interned_meet(heap, name); }

// L2 is emptied instead, since it would keep the names of every type that it has ever served.
void types_meet_names(Heap *heap) {
  const Types *types = heap->types;
  if (!types) return;
  for (uint32_t i = 0; i < types->count; i++) {
    l1_visit_names(l1_of(&types->all[i]->caches), meet_name, heap);
  }
  if (types->l2) memset(types->l2, 0, L2_ENTRY_COUNT * sizeof(L2Entry));
}
