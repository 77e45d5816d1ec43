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
  uint64_t epoch;         // the last in which it may have read anything
  uint64_t lookup_epoch;  // the runtime's, when it last checked its own lookup caches
  PointerList loans;      // zones that a patch has unlinked since `epoch`, each with a count
} Reader;

typedef struct Sharing {
  // Guarded by LOCK_READERS.
  Reader *readers;        // latest epoch first
  uint64_t epoch;         // how often the readers have been stopped; atomic
  uint64_t lookup_epoch;  // how many patches have changed a table that some cached lookup passed
  bool can_interrupt;     // the process is registered for membarrier()

  // Guarded by LOCK_ZONES.
  void *names;                 // a tree for tsearch()
  PointerList types;           // the shared metatables whose lookup caches have entries
  PointerList retired_caches;  // replaced, but some reader may still be probing them
  size_t retired_bytes;        // atomic
} Sharing;

bool pointer_list_reserve(PointerList *list) MUST_CHECK;  // room for one more
void pointer_list_free(PointerList *list);
