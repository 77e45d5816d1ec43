// The tables of atoms and of shapes: giving out ids, and adding to and removing from the index.
#include "model/interned.h"

#include "base/counters.h"
#include "base/memory.h"
#include "model/runtime.h"

static const struct {
  RuntimeLock lock;
  MemoryKind memory;
  uint32_t first_index_capacity;
  Counter made, freed, refused;
  void (*destroy)(void *item);
} kinds[INTERNED_KIND_COUNT] = {
    [INTERNED_ATOM] = {LOCK_ATOMS, MEMORY_ATOMS, 1024, COUNTER_ATOMS_MADE, COUNTER_ATOMS_FREED,
                       COUNTER_ATOMS_REFUSED, atom_destroy},
    [INTERNED_SHAPE] = {LOCK_SHAPES, MEMORY_SHAPES, 512, COUNTER_SHAPES_MADE, COUNTER_SHAPES_FREED,
                        COUNTER_SHAPES_REFUSED, shape_destroy},
};

static InternedSlot *slot_of(InternedHandle handle) {
  return interned_slot(&runtime.interned[interned_kind(handle)], handle);
}

// ---- The index. The caller holds the lock. ----

static void index_insert(InternedIndex *index, InternedEntry entry) {
  size_t at = interned_entry_hash(entry);
  while (index->entries[at & index->mask]) at++;
  STORE_RELEASE(index->entries[at & index->mask], entry);
}

static bool index_reserve(InternedKind kind) {
  InternedTable *table = &runtime.interned[kind];
  InternedIndex *old = table->index;
  if (old && table->live_count <= old->mask / 2) return true;
  size_t capacity = old ? 2 * (old->mask + 1) : kinds[kind].first_index_capacity;
  InternedIndex *index =
      memory_allocate(kinds[kind].memory, sizeof *index + capacity * sizeof(InternedEntry));
  if (!index) return false;
  index->mask = capacity - 1;
  index->replaced = old;
  for (size_t at = 0; old && at <= old->mask; at++) {
    if (old->entries[at]) index_insert(index, old->entries[at]);
  }
  STORE_RELEASE(table->index, index);
  return true;
}

static size_t index_position(const InternedIndex *index, InternedHandle handle) {
  size_t at = slot_of(handle)->hash;
  while (interned_entry_handle(index->entries[at & index->mask]) != handle) at++;
  return at & index->mask;
}

// Later entries of the run move back into the gap, unless that would put them before the start of
// their own probe (Knuth, volume 3, algorithm 6.4R).
static void index_remove(InternedTable *table, InternedHandle handle) {
  InternedIndex *index = table->index;
  size_t mask = index->mask, gap = index_position(index, handle);
  STORE_RELAXED(table->version, table->version + 1);
  for (size_t at = (gap + 1) & mask; index->entries[at]; at = (at + 1) & mask) {
    InternedEntry entry = index->entries[at];
    if (((at - interned_entry_hash(entry)) & mask) < ((at - gap) & mask)) continue;
    STORE_RELEASE(index->entries[gap], entry);
    gap = at;
  }
  STORE_RELEASE(index->entries[gap], 0);
  STORE_RELEASE(table->version, table->version + 1);
}

// ---- Ids. Likewise. ----

// The id that the next item will get, which has a slot; or 0 out of memory.
static uint32_t reserve_id(InternedKind kind) {
  const InternedTable *table = &runtime.interned[kind];
  if (table->first_free_id) return table->first_free_id;
  InternedSlot **segment = &table->segments[table->next_new_id / INTERNED_SEGMENT_SLOTS];
  if (!*segment) {
    InternedSlot *slots =
        memory_allocate(kinds[kind].memory, INTERNED_SEGMENT_SLOTS * sizeof *slots);
    STORE_RELEASE(*segment, slots);
  }
  return *segment ? table->next_new_id : 0;
}

static InternedHandle make(const InternedRequest *request) {
  InternedKind kind = request->kind;
  InternedTable *table = &runtime.interned[kind];
  if (table->live_count == table->limit) {
    counter_increment(kinds[kind].refused);
    return 0;
  }
  uint32_t id = index_reserve(kind) ? reserve_id(kind) : 0;
  void *item = id ? request->make(request->key, id) : NULL;
  if (!item) return 0;
  InternedHandle handle = interned_handle(kind, id);
  InternedSlot *slot = slot_of(handle);
  if (id == table->first_free_id) {
    table->first_free_id = slot->next_free_id;
  } else {
    table->next_new_id++;
  }
  STORE_RELEASE(slot->item, item);
  slot->hash = request->hash;
  STORE_RELEASE(slot->count, 1);
  index_insert(table->index, (InternedEntry)request->hash << 32 | handle);
  STORE_RELAXED(table->live_count, table->live_count + 1);
  counter_increment(kinds[kind].made);
  return handle;
}

bool interned_start(InternedKind kind, uint32_t first_id, uint32_t limit) {
  InternedTable *table = &runtime.interned[kind];
  assert(first_id && first_id + limit <= 1U << INTERNED_ID_BITS);
  if (!table->segments) {
    size_t segment_count = (first_id + limit) / INTERNED_SEGMENT_SLOTS + 1;
    table->segments =
        (InternedSlot **)memory_allocate(kinds[kind].memory, segment_count * sizeof(void *));
    table->next_new_id = first_id;
    table->limit = limit;
  }
  return table->segments && index_reserve(kind);
}

// ---- Counts ----

void *interned_item(InternedHandle handle) { return slot_of(handle)->item; }

void interned_retain(InternedHandle handle) {
  assert(LOAD_RELAXED(slot_of(handle)->count));
  ADD_RELAXED(slot_of(handle)->count, 1);
}

// A count never rises from zero, except when the slot gets a new item.
static bool try_retain(InternedSlot *slot) {
  for (uint32_t count; (count = LOAD_RELAXED(slot->count)) != 0;) {
    if (COMPARE_EXCHANGE(slot->count, count, count + 1)) return true;
  }
  return false;
}

static NOINLINE void remove_and_destroy(InternedHandle handle) {
  InternedKind kind = interned_kind(handle);
  InternedTable *table = &runtime.interned[kind];
  InternedSlot *slot = slot_of(handle);
  runtime_lock(kinds[kind].lock);
  void *item = slot->item;
  index_remove(table, handle);
  slot->item = NULL;
  slot->next_free_id = table->first_free_id;
  table->first_free_id = interned_id(handle);
  STORE_RELAXED(table->live_count, table->live_count - 1);
  runtime_unlock(kinds[kind].lock);
  counter_increment(kinds[kind].freed);
  kinds[kind].destroy(item);
}

void interned_release(InternedHandle handle) {
  assert(LOAD_RELAXED(slot_of(handle)->count));
  if (SUBTRACT_ACQ_REL(slot_of(handle)->count, 1) == 0) remove_and_destroy(handle);
}

bool interned_try_hold(InternedSet *holder, InternedHandle handle) {
  if (!interned_set_reserve(holder) || !try_retain(slot_of(handle))) return false;
  interned_set_adopt(holder, handle);
  return true;
}

// Its count is never given back. The flag in the index spares a search the look at that count.
void interned_make_permanent(InternedHandle handle) {
  InternedKind kind = interned_kind(handle);
  runtime_lock(kinds[kind].lock);
  InternedIndex *index = runtime.interned[kind].index;
  InternedEntry *entry = &index->entries[index_position(index, handle)];
  if (!(*entry & INTERNED_IS_PERMANENT))
    ADD_RELAXED(slot_of(handle)->count, INTERNED_PERMANENT_COUNT);
  STORE_RELEASE(*entry, *entry | INTERNED_IS_PERMANENT);
  runtime_unlock(kinds[kind].lock);
}

bool interned_is_permanent(InternedHandle handle) {
  return LOAD_RELAXED(slot_of(handle)->count) >= INTERNED_PERMANENT_COUNT;
}

// ---- Finding ----

bool interned_may_exist(InternedKind kind, uint32_t hash) {
  const InternedTable *table = &runtime.interned[kind];
  uint32_t version = LOAD_ACQUIRE(table->version);
  const InternedIndex *index = LOAD_ACQUIRE(table->index);
  InternedEntry entry;
  for (size_t at = hash; (entry = LOAD_ACQUIRE(index->entries[at & index->mask])); at++) {
    if (interned_entry_hash(entry) == hash) return true;
  }
  return interned_has_moved(table, version);
}

void interned_wait_for_removal(const InternedTable *table) {
  RuntimeLock lock = kinds[table - runtime.interned].lock;
  runtime_lock(lock);
  runtime_unlock(lock);
}

// An item whose count has reached zero is passed over, though it may not have been removed yet. So
// for a moment the index can have two that are equal, of which nothing refers to one.
static InternedHandle find_and_retain(const InternedRequest *request) {
  const InternedIndex *index = runtime.interned[request->kind].index;
  InternedEntry entry;
  for (size_t at = request->hash; (entry = index->entries[at & index->mask]); at++) {
    if (interned_entry_hash(entry) != request->hash) continue;
    InternedSlot *slot = slot_of(interned_entry_handle(entry));
    if (request->matches(slot->item, request->key) && try_retain(slot)) {
      return interned_entry_handle(entry);
    }
  }
  return 0;
}

InternedHandle interned_acquire(const InternedRequest *request) {
  runtime_lock(kinds[request->kind].lock);
  InternedHandle handle = find_and_retain(request);
  if (!handle && request->make) handle = make(request);
  runtime_unlock(kinds[request->kind].lock);
  return handle;
}

void *interned_add(InternedSet *holder, const InternedRequest *request) {
  InternedHandle handle = !holder || interned_set_reserve(holder) ? interned_acquire(request) : 0;
  if (!handle) return NULL;
  if (holder) {
    interned_set_adopt(holder, handle);
  } else {
    interned_make_permanent(handle);
    interned_release(handle);
  }
  return interned_item(handle);
}

bool interned_are_scarce(void) {
  for (InternedKind kind = 0; kind < INTERNED_KIND_COUNT; kind++) {
    const InternedTable *table = &runtime.interned[kind];
    if (LOAD_RELAXED(table->live_count) > table->limit / 2) return true;
  }
  return false;
}
