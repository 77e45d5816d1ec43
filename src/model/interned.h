// Atoms and shapes are *interned*: the process has one of each, with a small id, and finds it by a
// hash of its content. This file is what the two have in common: how they are found without a lock,
// and how long they live.
//
// Each has a count, and is freed the moment that this reaches zero. Its id is then used again. But
// copying a reference never touches the count. A *holder* has one count for all its references:
//
//   holder         has counts on
//   a script       the atoms among its constants
//   feedback       the shapes that it names
//   machine code   the shapes that it tests or stores; so does the job that it is compiled from
//   a remnant      those of feedback and machine code that have been forgotten
//   a shape        its parent, and its last key
//   a zone         the atoms and shapes of its shared tables
//   an isolate     what it has looked up, and what its last major collection met
//
// So an isolate may use whatever it gets from a holder that it holds. Before it lets go of that
// holder, its collector takes counts on all that it still refers to; see heap/interned.c.
//
// A few are *permanent*: the names in our own libraries, and what an archive's heap refers to.
// Looking one of those up takes no count, nor does meeting it in a collection.
//
// Writer:   whoever holds the lock of that kind, LOCK_ATOMS or LOCK_SHAPES.
// Readers:  anyone, without a lock. A reader touches an item only after it has a count on it. One
//           that finds nothing while a removal moves entries waits for the lock, and looks again.
// Ordering: an item is complete before its count leaves zero, and that is before the index has it.
// Lifetime: slots are never freed, so a stale id leads to a count that is zero or is another
//           item's. A replaced index is kept too; together they are smaller than the current one.
#pragma once

#include "model/interned_set.h"

typedef struct InternedSlot {
  uint32_t count;  // atomic; includes INTERNED_PERMANENT_COUNT if the item is permanent
  uint32_t hash;
  union {
    void *item;
    uint32_t next_free_id;
  };
} InternedSlot;

#define INTERNED_PERMANENT_COUNT ((uint32_t)1 << 31)

// An entry of the index has a hash above a handle, or is zero. It is atomic.
typedef uint64_t InternedEntry;
#define INTERNED_IS_PERMANENT ((InternedEntry)1 << 31)

static inline uint32_t interned_entry_hash(InternedEntry entry) { return (uint32_t)(entry >> 32); }
static inline InternedHandle interned_entry_handle(InternedEntry entry) {
  return (InternedHandle)(entry & (INTERNED_IS_PERMANENT - 1));
}

// Probed linearly, and never more than half full.
typedef struct InternedIndex {
  size_t mask;
  struct InternedIndex *replaced;
  InternedEntry entries[];
} InternedIndex;

enum { INTERNED_SEGMENT_SLOTS = 256 };

// All of one kind.
typedef struct InternedTable {
  InternedIndex *index;  // atomic
  // A removal moves other entries, and a reader may miss one of those. This is odd during a removal
  // and changes with each, so that a reader can tell. It is atomic.
  uint32_t version;
  uint32_t limit;       // on `live_count`
  uint32_t live_count;  // atomic
  uint32_t next_new_id;
  uint32_t first_free_id;  // or 0
  InternedSlot **segments;
} InternedTable;

// Prepares a table, for runtime_start(). Its ids run from `first_id` to below `first_id + limit`.
bool interned_start(InternedKind kind, uint32_t first_id, uint32_t limit) MUST_CHECK;

static inline InternedSlot *interned_slot(const InternedTable *table, InternedHandle handle) {
  uint32_t id = interned_id(handle);
  return &table->segments[id / INTERNED_SEGMENT_SLOTS][id % INTERNED_SEGMENT_SLOTS];
}

// For an id that was read from feedback, which another thread may have written with no ordering.
// Something must keep the item alive.
static inline void *interned_acquire_item(const InternedTable *table, uint32_t id) {
  const InternedSlot *segment = LOAD_ACQUIRE(table->segments[id / INTERNED_SEGMENT_SLOTS]);
  return LOAD_ACQUIRE(segment[id % INTERNED_SEGMENT_SLOTS].item);
}

// ---- Counts ----

// Something must keep the item alive during these two calls.
void *interned_item(InternedHandle handle);
void interned_retain(InternedHandle handle);

void interned_release(InternedHandle handle);

// For a handle that may be stale, and so may now name nothing or something else. Returns whether
// `holder` has what it names, which it has not if that is nothing, or out of memory.
bool interned_try_hold(InternedSet *holder, InternedHandle handle) MUST_CHECK;

// The caller has a count on it.
void interned_make_permanent(InternedHandle handle);

// Something must keep the item alive during the call.
bool interned_is_permanent(InternedHandle handle);

// ---- Finding ----

// Whether `item` has the content that `key` describes.
typedef bool InternedMatch(const void *item, const void *key);

// Whether a probe that began at that version of the table may have missed an entry that was moving.
static ALWAYS_INLINE bool interned_has_moved(const InternedTable *table, uint32_t version) {
  return LOAD_RELAXED(table->version) != (version & ~1U);
}

COLD void interned_wait_for_removal(const InternedTable *table);

// Returns the item, which `holder` now has and has marked; or NULL if there is none, or out of
// memory. With no holder it finds only what is permanent. It takes the lock only to wait for a
// removal that may have hidden the item. A miss must be true, because a string that spells a
// metatable key has no effect unless it is the atom.
static ALWAYS_INLINE void *interned_find(const InternedTable *table, InternedSet *holder,
                                         uint32_t hash, InternedMatch *matches, const void *key) {
  for (;; interned_wait_for_removal(table)) {
    uint32_t version = LOAD_ACQUIRE(table->version);
    const InternedIndex *index = LOAD_ACQUIRE(table->index);
    InternedEntry entry;
    for (size_t at = hash; (entry = LOAD_ACQUIRE(index->entries[at & index->mask])); at++) {
      if (interned_entry_hash(entry) != hash) continue;
      InternedHandle handle = interned_entry_handle(entry);
      if (entry & INTERNED_IS_PERMANENT || (holder && (LIKELY(interned_set_mark(holder, handle)) ||
                                                       interned_try_hold(holder, handle)))) {
        void *item = interned_slot(table, handle)->item;
        if (LIKELY(matches(item, key))) return item;
      }
    }
    if (LIKELY(!interned_has_moved(table, version))) return NULL;
  }
}

// False proves that there is no item with this hash. It takes no lock.
bool interned_may_exist(InternedKind kind, uint32_t hash);

// Makes the item for `key` with that id, or returns NULL. It is called under the table's lock.
typedef void *InternedMake(const void *key, uint32_t id);

typedef struct InternedRequest {
  InternedKind kind;
  uint32_t hash;
  const void *key;
  InternedMatch *matches;
  InternedMake *make;  // NULL if there is only to be a search
} InternedRequest;

// Finds or makes an item under the lock. The caller gets a count on it. Returns zero if there is
// none, at the limit, or out of memory.
InternedHandle interned_acquire(const InternedRequest *request);

// The same, but the count goes to `holder`. With no holder the item becomes permanent.
void *interned_add(InternedSet *holder, const InternedRequest *request);

// Whether so many of either kind are alive that whatever is only kept in case should go.
bool interned_are_scarce(void);
