// Filling, growing and emptying the lookup caches of shared metatables; shared_types.h has the
// protocol.
#include "heap/shared_types.h"

#include "base/counters.h"
#include "base/memory.h"
#include "heap/l1.h"
#include "heap/zones.h"

static size_t cache_bytes(const LookupCache *cache) { return l1_size_bytes(l1_positions(cache)); }

static void free_cache(const LookupCache *cache) {
  memory_free(MEMORY_SHARED, (void *)cache, cache_bytes(cache));
}

// ---- Filling ----

static bool can_grow(void) {
  return LOAD_RELAXED(runtime.sharing.retired_bytes) < RETIRED_BYTES_LIMIT;
}

static bool grow(Table *metatable, size_t positions) {
  Sharing *sharing = &runtime.sharing;
  const LookupCache *old = metatable->shape->lookup_cache;
  bool is_first = old == runtime.empty_lookup_cache;
  PointerList *list = is_first ? &sharing->types : &sharing->retired_caches;
  if (!can_grow() || !pointer_list_reserve(list)) return false;
  LookupCache *cache = memory_allocate(MEMORY_SHARED, l1_size_bytes(positions));
  if (!cache) return false;
  l1_build(cache, positions, old);
  STORE_RELEASE(metatable->shape->lookup_cache, cache);
  list->items[list->count++] = is_first ? (void *)metatable : (void *)old;
  if (!is_first) ADD_RELAXED(sharing->retired_bytes, cache_bytes(old));
  zone_of(value_table(metatable))->has_types = true;
  return true;
}

static void add(Table *metatable, const String *name, Value value) {
  const Shape *shape = metatable->shape;
  if (lookup_cache_find(shape->lookup_cache, name->hash, string_atom_id(name))) return;
  for (size_t positions; (positions = l1_positions_wanted(shape->lookup_cache, name->hash));) {
    if (!grow(metatable, positions)) return;
  }
  if (l1_has_room(shape->lookup_cache, name->hash)) l1_add(shape->lookup_cache, name, value);
}

void shared_types_add(Isolate *isolate, Table *metatable, const String *name, Value value) {
  assert(shape_is_dictionary(metatable->shape));
  // A name that is refused comes here at every lookup, and must not take the lock each time.
  const LookupCache *cache = LOAD_ACQUIRE(metatable->shape->lookup_cache);
  if (l1_positions_wanted(cache, name->hash) ? !can_grow() : !l1_has_room(cache, name->hash))
    return;
  runtime_lock(LOCK_ZONES);
  add(metatable, name, value);
  runtime_unlock(LOCK_ZONES);
  if (shared_types_need_reclaiming()) isolate_interrupt(isolate, INTERRUPT_SHARED);
}

// ---- Freeing ----

bool shared_types_need_reclaiming(void) {
  return LOAD_RELAXED(runtime.sharing.retired_bytes) >= RETIRED_BYTES_LIMIT / 2;
}

void shared_types_reclaim(void) {
  Sharing *sharing = &runtime.sharing;
  if (!LOAD_RELAXED(sharing->retired_bytes)) return;
  runtime_lock(LOCK_ZONES);
  PointerList *retired = &sharing->retired_caches;
  for (size_t i = 0; i < retired->count; i++) free_cache(retired->items[i]);
  counter_add(COUNTER_SHARED_RECLAIMED, retired->count);
  pointer_list_free(retired);
  STORE_RELAXED(sharing->retired_bytes, 0);
  runtime_unlock(LOCK_ZONES);
}

// The last type takes its place in the list.
static void empty_type(size_t index) {
  PointerList *types = &runtime.sharing.types;
  Shape *shape = ((Table *)types->items[index])->shape;
  free_cache(shape->lookup_cache);
  shape->lookup_cache = runtime.empty_lookup_cache;
  types->items[index] = types->items[--types->count];
  if (!types->count) pointer_list_free(types);
}

void shared_types_key_changed(const Table *table, Value key) {
  if (!(table->heap_flags & TABLE_IS_IN_CACHED_CHAIN) || key.tag != TAG_STRING) return;
  const String *name = atom_find(key.as.string->bytes, key.as.string->length, key.as.string->hash);
  if (!name) return;
  Sharing *sharing = &runtime.sharing;
  sharing->lookup_epoch++;
  runtime_lock(LOCK_ZONES);
  for (size_t i = sharing->types.count; i-- > 0;) {
    const LookupCache *cache = ((Table *)sharing->types.items[i])->shape->lookup_cache;
    if (name == runtime.strings.events[EVENT_INDEX] ||
        lookup_cache_find(cache, name->hash, string_atom_id(name))) {
      empty_type(i);
      counter_increment(COUNTER_TYPES_INVALIDATIONS);
    }
  }
  runtime_unlock(LOCK_ZONES);
}

void shared_types_release(const Zone *zone) {
  const PointerList *types = &runtime.sharing.types;
  for (size_t i = types->count; i-- > 0;) {
    if (zone_of(value_table(types->items[i])) == zone) empty_type(i);
  }
}
