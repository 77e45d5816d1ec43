// What is particular to the lookup caches of shared metatables, which every isolate probes and any
// may fill. type_caches.h has what they have in common with the local ones.
//
// Writers:  a reading isolate that holds LOCK_ZONES; a patch, while the readers are stopped.
// Readers:  any reading isolate, without a lock.
// Lifetime: a replaced L1 is *retired*. No probe spans a safepoint, so it is freed after a grace
//           period; see readers.h. The retired caches that are not yet freed are the *backlog*.
#pragma once

#include "heap/type_caches.h"

enum {
  // A grace period costs a system call, so one begins only for this much.
  BACKLOG_BATCH_BYTES = 4 << 10,
  // Here the readers are stopped, and until then no L1 is replaced. So the backlog never exceeds
  // this by more than one cache.
  BACKLOG_LIMIT_BYTES = 256 << 10,
};

// Notes that some cache, shared or not, depends on what this shared table holds.
static inline void shared_table_note_lookup(Table *table) {
  if (LOAD_RELAXED(table->heap_flags) & TABLE_IS_IN_CACHED_CHAIN) return;
  OR_RELAXED(table->heap_flags, TABLE_IS_IN_CACHED_CHAIN);
}

// The caches of a shared metatable that has the key __index, made if need be. NULL out of memory.
TypeCaches *shared_type_of(Table *metatable);

// Voids what a change to this key of a shared table can make wrong. The readers are stopped.
void shared_types_key_changed(const Table *table, Value key);

// For zones.c, which holds LOCK_ZONES.
void shared_types_release(const Zone *zone);

// ---- The memory of L1, for type_caches.c ----

LookupCache *shared_l1_allocate(size_t positions);
// An id in a cache must not go to another atom, so the cache has a count on each of its names. This
// takes them for one that has just been built, and freeing it gives them back.
void shared_l1_retain_names(const LookupCache *l1);
void shared_l1_free(LookupCache *l1);    // no reader can be probing it
void shared_l1_retire(LookupCache *l1);  // some may; the caller holds LOCK_ZONES

static inline bool shared_l1_backlog_needs_attention(void) {
  return LOAD_RELAXED(runtime.sharing.backlog_bytes) >= BACKLOG_BATCH_BYTES;
}

static inline bool shared_l1_backlog_is_full(void) {
  return LOAD_RELAXED(runtime.sharing.backlog_bytes) >= BACKLOG_LIMIT_BYTES;
}

// ---- For readers.c, which holds LOCK_READERS ----

// Makes the caches that have been retired so far the *batch*, which waits for a grace period.
void shared_l1_close_batch(void);
void shared_l1_free_batch(void);

// The readers are stopped, or there are none.
void shared_l1_free_backlog(void);
