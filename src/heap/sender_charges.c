#include "heap/sender_charges.h"

#include "base/memory.h"
#include "heap/private.h"

// Writers:  the sender adds to the sum, and whoever frees a message subtracts from it.
// Readers:  the sender alone, whenever it checks its limit.
// Ordering: relaxed. A sender that has heard from its receiver, by a channel or otherwise, sees
//           what that had subtracted by then. A stale sum is only too high.
// Lifetime: until the sender has closed and its last message has gone.
typedef struct SenderAccount {
  Owner owner;                   // its `size_bytes` is the sum of the charges
  SenderCharge *with_functions;  // guarded by LOCK_CHANNELS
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

static void note_script(void *has_script, Owner *script) {
  (void)script;
  *(bool *)has_script = true;
}

static void list_if_it_has_functions(SenderCharge *charge, const Zone *zone) {
  bool has_script = false;
  zone_visit_scripts(zone, note_script, &has_script);
  if (!has_script) return;
  charge->zone = zone;
  runtime_lock(LOCK_CHANNELS);
  charge->link = &charge->account->with_functions;
  charge->next = *charge->link;
  if (charge->next) charge->next->link = &charge->next;
  *charge->link = charge;
  runtime_unlock(LOCK_CHANNELS);
}

bool sender_charge_begin(Isolate *isolate, SenderCharge *charge, const Zone *zone,
                         size_t size_bytes) {
  Heap *heap = isolate->heap;
  if (!heap->sender_account && !open_account(heap)) return false;
  if (heap->limit_bytes) {
    if (!heap_has_room(isolate, size_bytes)) return false;
    // The messages of a channel that has been dropped go only when its handle is finalized.
    collector_charge_virtually(heap, size_bytes);
  }
  owner_retain(heap->sender_account);
  ADD_RELAXED(heap->sender_account->size_bytes, size_bytes);
  charge->account = account_of(heap->sender_account);
  charge->size_bytes = size_bytes;
  list_if_it_has_functions(charge, zone);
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

void sender_charges_keep_scripts(Heap *heap) {
  if (!heap_unread_bytes(heap)) return;
  runtime_lock(LOCK_CHANNELS);
  const SenderCharge *charge = account_of(heap->sender_account)->with_functions;
  for (; charge; charge = charge->next) zone_visit_scripts(charge->zone, keep_script, heap);
  runtime_unlock(LOCK_CHANNELS);
}
