#include "heap/sender_charges.h"

#include "base/memory.h"
#include "heap/private.h"

// Writers:  the sender adds to the sum, and whoever frees a message subtracts from it.
// Readers:  the sender alone, whenever it checks its limit.
// Ordering: relaxed. A sender that has heard from its receiver, by a channel or otherwise, sees
//           what that had subtracted by then. A stale sum is only too high.
// Lifetime: until the sender has closed and its last message has gone.
typedef struct SenderAccount {
  Owner owner;           // its `size_bytes` is the sum of the charges
  SenderCharge *listed;  // guarded by LOCK_CHANNELS
} SenderAccount;

static SenderAccount *account_of(Owner *owner) { return CONTAINER_OF(owner, SenderAccount, owner); }

static void destroy(Owner *owner) {
  memory_free(MEMORY_SHARED, account_of(owner), sizeof(SenderAccount));
}

static bool open_account(Heap *heap) {
  SenderAccount *account = memory_allocate(MEMORY_SHARED, sizeof *account);
  if (!account) return false;
  account->owner = (Owner){.count = 1, .destroy = destroy};
  heap->sender_account = &account->owner;
  return true;
}

typedef struct ScriptHolding {
  Isolate *isolate;
  bool has_any;
  bool has_failed;
} ScriptHolding;

// The sender may have let go of the script since it packed the message, for it may have
// collected and run finalizers to make room.
static void hold_script(void *data, Owner *script) {
  ScriptHolding *holding = data;
  holding->has_any = true;
  holding->has_failed |= !heap_hold_owner(holding->isolate, script);
}

static void list_charge(SenderCharge *charge, const Zone *zone) {
  charge->zone = zone;
  runtime_lock(LOCK_CHANNELS);
  charge->link = &charge->account->listed;
  charge->next = *charge->link;
  if (charge->next) charge->next->link = &charge->next;
  *charge->link = charge;
  runtime_unlock(LOCK_CHANNELS);
}

bool sender_charge_begin(Isolate *isolate, SenderCharge *charge, const Zone *zone,
                         size_t size_bytes) {
  Heap *heap = isolate->heap;
  if (!heap->sender_account && !open_account(heap)) return false;
  ScriptHolding holding = {isolate};
  zone_visit_scripts(zone, hold_script, &holding);
  if (holding.has_failed) return false;
  if (heap->limit_bytes) {
    if (!heap_has_room(isolate, size_bytes)) return false;
    // The messages of a channel that has been dropped go only when its handle is finalized.
    collector_charge_virtually(heap, size_bytes);
  }
  owner_retain(heap->sender_account);
  ADD_RELAXED(heap->sender_account->size_bytes, size_bytes);
  charge->account = account_of(heap->sender_account);
  charge->size_bytes = size_bytes;
  // Only an isolate with a limit pays for atoms and shapes, and so the others are spared the lock.
  if (holding.has_any || (heap->limit_bytes && zone->interned.count)) list_charge(charge, zone);
  return true;
}

void sender_charge_end(SenderCharge *charge) {
  if (!charge->account) return;
  if (charge->zone) {
    runtime_lock(LOCK_CHANNELS);
    *charge->link = charge->next;
    if (charge->next) charge->next->link = charge->link;
    runtime_unlock(LOCK_CHANNELS);
  }
  ADD_RELAXED(charge->account->owner.size_bytes, -charge->size_bytes);
  owner_release(&charge->account->owner);
}

static void keep_script(void *heap, Owner *script) { owners_keep_if_held(heap, script); }

void sender_charges_keep_unread(Heap *heap) {
  if (!heap_unread_bytes(heap)) return;
  runtime_lock(LOCK_CHANNELS);
  const SenderCharge *charge = account_of(heap->sender_account)->listed;
  for (; charge; charge = charge->next) {
    zone_visit_scripts(charge->zone, keep_script, heap);
    // Out of memory some go unpaid until the next collection. The message keeps them alive anyway.
    (void)!interned_set_add_all(&heap->interned, &charge->zone->interned);
  }
  runtime_unlock(LOCK_CHANNELS);
}
