// The process-wide state behind shared tables: who is reading them, their names, and the lookup
// caches that wait to be freed. It is here, and not with the code in src/heap and src/share that
// uses it, only because the Runtime holds it. heap/readers.h and heap/zones.h explain the
// protocols.
#pragma once

#include "model/isolate.h"

typedef struct Zone Zone;

// A growing array in process-wide memory. All zeros is empty.
typedef struct PointerList {
  void **items;
  size_t count;
  size_t capacity;
} PointerList;

// An isolate that has met a shared table; see heap/readers.h. Only the isolate's `interrupts` and
// `is_reading` are reached through this record.
typedef struct Reader {
  Isolate *isolate;
  struct Reader *next, **link;
  uint64_t epoch;               // the last in which it may have read anything
  uint64_t patched_name_count;  // the runtime's, when it last checked its own lookup caches
  PointerList loans;            // zones that a patch has unlinked since `epoch`, each with a count
  bool is_awaited;              // the grace period under way has yet to see it quiescent
} Reader;

enum { PATCHED_NAMES_KEPT = 16 };

typedef struct Sharing {
  // Guarded by LOCK_READERS.
  Reader *readers;       // latest epoch first
  uint64_t epoch;        // how often the readers have been stopped; atomic
  bool can_interrupt;    // the process is registered for membarrier()
  LookupCache *batch;    // retired caches that wait for the grace period under way
  bool is_batch_fenced;  // that began with a membarrier(), or needed none

  // The names that patches have changed in tables that some cached lookup passed: how many there
  // have been, and a ring of the latest. Written only while the readers are stopped.
  uint64_t patched_name_count;
  CachedName patched_names[PATCHED_NAMES_KEPT];

  // share/channel.c's.
  size_t channel_count;                     // atomic
  struct apolune_Channel *polled_channels;  // guarded by LOCK_CHANNELS
  uint64_t last_turn;                       // likewise

  // Guarded by LOCK_ZONES.
  void *names;            // a tree for tsearch()
  PointerList types;      // the TypeCaches of every shared metatable that has them
  uint64_t last_version;  // of any of those
  LookupCache *retired;   // since the batch was closed
  size_t backlog_bytes;   // of those and the batch; atomic
} Sharing;

bool pointer_list_reserve(PointerList *list) MUST_CHECK;  // room for one more
void pointer_list_free(PointerList *list);
