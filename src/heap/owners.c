// The process-wide owners (model/owner.h) on which this isolate holds a count, as a set that is
// probed linearly. A major collection notes each owner whose objects it *meets*, and afterwards
// drops the counts on the others. Their sizes count toward the collector's pace and the memory
// limit, or an isolate that allocated little could hold scripts without bound.
#include "cache/ageing.h"
#include "heap/private.h"
#include "heap/zones.h"
#include "model/script_prefetch.h"

typedef struct HeldOwner {
  Owner *owner;  // NULL in a free entry
  size_t size_bytes : 60;
  bool is_script : 1;     // a copy, since the owner is seldom in the processor's cache
  bool is_sponsored : 1;  // by this isolate
  bool is_met : 1;        // by the major collection under way
  bool was_met : 1;       // by the one before, or by a hold since then
  OwnerReview review;
} HeldOwner;

static HeldOwner *find(const Heap *heap, const Owner *owner) {
  uint32_t mask = heap->owner_capacity - 1;
  uint32_t at = key_hash_bits((uintptr_t)owner) & mask;
  while (heap->owners[at].owner && heap->owners[at].owner != owner) at = (at + 1) & mask;
  return &heap->owners[at];
}

static bool grow(Heap *heap) {
  HeldOwner *old = heap->owners;
  uint32_t old_capacity = heap->owner_capacity, capacity = MAXIMUM(2 * old_capacity, 4);
  HeldOwner *owners = system_allocate(heap, capacity * sizeof *owners);
  if (!owners) return false;
  heap->owners = memset(owners, 0, capacity * sizeof *owners);
  heap->owner_capacity = capacity;
  for (uint32_t at = 0; at < old_capacity; at++) {
    if (old[at].owner) *find(heap, old[at].owner) = old[at];
  }
  system_free(heap, old, old_capacity * sizeof *old);
  return true;
}

static void set_charge(Heap *heap, HeldOwner *held, size_t size_bytes) {
  size_t change_bytes = size_bytes - (size_t)held->size_bytes;
  held->size_bytes = size_bytes;
  heap->owner_bytes += change_bytes;
  if (held->owner->is_zone) heap->zone_bytes += change_bytes;
  if (held->is_sponsored) heap->sponsored_bytes += change_bytes;
}

static void sponsor_if_orphaned(Heap *heap, HeldOwner *held) {
  Owner *owner = held->owner;
  if (!owner->is_script || LOAD_RELAXED(owner->has_sponsor) ||
      !COMPARE_EXCHANGE(owner->has_sponsor, false, true)) {
    return;
  }
  held->is_sponsored = true;
  heap->sponsored_bytes += held->size_bytes;
}

bool heap_hold_owner(Isolate *isolate, Owner *owner) {
  Heap *heap = isolate->heap;
  HeldOwner *held = heap->owner_count ? find(heap, owner) : NULL;
  if (!held || !held->owner) {
    if (4 * (heap->owner_count + 1) > 3 * heap->owner_capacity && !grow(heap)) return false;
    held = find(heap, owner);
    owner_retain(owner);
    *held = (HeldOwner){.owner = owner, .is_script = owner->is_script};
    heap->owner_count++;
    set_charge(heap, held, owner_size_bytes(owner));
    if (owner->is_script && LOAD_RELAXED(owner->has_sponsor)) {
      collector_note_shared_script(heap, held->size_bytes);
    } else {
      collector_charge_virtually(heap, held->size_bytes);
    }
  } else if (owner->is_script) {
    set_charge(heap, held, owner_size_bytes(owner));
  }
  sponsor_if_orphaned(heap, held);
  held->is_met = true;
  return true;
}

bool heap_holds_owner(const Isolate *isolate, const Owner *owner) {
  return isolate->heap->owner_count && find(isolate->heap, owner)->owner;
}

void heap_visit_owners(Isolate *isolate, OwnerVisit *visit) {
  const Heap *heap = isolate->heap;
  for (uint32_t at = 0; at < heap->owner_capacity; at++) {
    if (heap->owners[at].owner) visit(isolate, heap->owners[at].owner, &heap->owners[at].review);
  }
}

// The isolate may have no count on this owner yet: reading a field of a shared table can give it a
// reference into another zone, and reads count nothing. The zone that it was read from has kept
// this one alive so far, but may be about to be dropped, so the count is taken now.
void owners_meet(Heap *heap, Owner *owner) {
  heap->last_owner_met = owner;
  if (!heap_hold_owner(heap->isolate, owner)) heap->keeps_owners = true;
}

void owners_keep_if_held(Heap *heap, const Owner *owner) {
  HeldOwner *held = heap->owner_count ? find(heap, owner) : NULL;
  if (held && held->owner) held->is_met = true;
}

void owners_visit_kept_scripts(Heap *heap, void (*visit)(void *data, Script *script), void *data) {
  for (uint32_t at = 0; at < heap->owner_capacity; at++) {
    const HeldOwner *held = &heap->owners[at];
    bool is_kept = held->owner && (held->is_met || heap->keeps_owners);
    if (is_kept && held->owner->is_script) visit(data, script_of_owner(held->owner));
  }
}

// A flood of loads leaves thousands, so they are fetched in batches.
void owners_visit_unmet_scripts(Heap *heap, void (*visit)(Heap *heap, Script *script)) {
  for (uint32_t at = 0; at < heap->owner_capacity;) {
    Script *batch[PREFETCH_DISTANCE];
    int count = 0;
    for (; at < heap->owner_capacity && count < PREFETCH_DISTANCE; at++) {
      const HeldOwner *held = &heap->owners[at];
      if (!held->owner || held->is_met || !held->is_script) continue;
      batch[count] = CONTAINER_OF(held->owner, Script, owner);
      script_prefetch_head(batch[count++]);
    }
    if (!count) return;
    runtime_lock(LOCK_SCRIPTS);
    for (int i = 0; i < count; i++) script_prefetch_parts(batch[i]);
    runtime_unlock(LOCK_SCRIPTS);
    for (int i = 0; i < count; i++) visit(heap, batch[i]);
  }
}

void owners_begin_major(Heap *heap) {
  heap->last_owner_met = NULL;
  heap->keeps_owners = false;
  for (uint32_t at = 0; at < heap->owner_capacity; at++) {
    heap->owners[at].was_met = heap->owners[at].is_met;
    heap->owners[at].is_met = false;
  }
}

// A shared function may have run during this collection, and have left atoms and shapes of its
// script where the collection had already looked (interned.c). Any zone may lead to one, so there
// is no telling which scripts to inherit from. Instead the zone stays for one more collection.
static bool stays(const Heap *heap, const HeldOwner *held) {
  return held->is_met || (held->owner->is_zone && held->was_met && heap->has_run_while_marking);
}

static void release(const HeldOwner *held) {
  if (held->owner->is_zone) {
    zone_release(CONTAINER_OF(held->owner, Zone, owner));
  } else {
    if (held->is_sponsored) STORE_RELAXED(held->owner->has_sponsor, false);
    ageing_withdraw(held->owner, &held->review);
    owner_release(held->owner);
  }
}

// Removing an entry would break the probe sequences that pass it, so each survivor is inserted
// again. The walk starts at a free entry, so a survivor only ever moves to a place that has been
// visited.
void owners_drop_unmet(Heap *heap) {
  if (!heap->owner_count || heap->keeps_owners) return;
  uint32_t start = 0, mask = heap->owner_capacity - 1;
  while (heap->owners[start].owner) start++;
  for (uint32_t step = 1; step <= mask; step++) {
    HeldOwner *entry = &heap->owners[(start + step) & mask], held = *entry;
    __builtin_prefetch(heap->owners[(start + step + PREFETCH_DISTANCE) & mask].owner);
    if (!held.owner) continue;
    entry->owner = NULL;
    if (stays(heap, &held)) {
      *find(heap, held.owner) = held;
    } else {
      heap->owner_count--;
      set_charge(heap, &held, 0);
      release(&held);
    }
  }
}

void owners_close(Heap *heap) {
  deposit_withdraw(heap);
  owners_begin_major(heap);
  heap->has_run_while_marking = false;
  owners_drop_unmet(heap);
  interned_set_clear(&heap->interned);
  interned_set_clear(&heap->inherited);
  system_free(heap, heap->owners, heap->owner_capacity * sizeof(HeldOwner));
}
