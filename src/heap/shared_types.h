// The lookup caches of shared metatables, which every isolate probes and any may fill.
//
// Writers:  a reading isolate that holds LOCK_ZONES adds entries; a patch empties caches.
// Readers:  any reading isolate, without a lock.
// Lifetime: no probe spans a safepoint, so a cache that a larger one has replaced is freed at the
//           next stop of the readers. The isolate that makes that backlog too long brings one
//           about.
#pragma once

#include "model/sharing.h"

// The backlog never exceeds this by more than one cache.
enum { RETIRED_BYTES_LIMIT = 128 << 10 };

// Notes that some cache, shared or not, depends on what this shared table holds.
static inline void shared_table_note_lookup(Table *table) {
  if (LOAD_RELAXED(table->heap_flags) & TABLE_IS_IN_CACHED_CHAIN) return;
  OR_RELAXED(table->heap_flags, TABLE_IS_IN_CACHED_CHAIN);
}

// Adds a result to the cache of `metatable`, if there is room.
void shared_types_add(Isolate *isolate, Table *metatable, const String *name, Value value);

bool shared_types_need_reclaiming(void);

// ---- While the readers are stopped, or there are none ----

void shared_types_reclaim(void);

// Empties the caches that a change to this key of a shared table can make wrong.
void shared_types_key_changed(const Table *table, Value key);

// ---- For zones.c, which holds LOCK_ZONES ----

void shared_types_release(const Zone *zone);
