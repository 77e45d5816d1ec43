// Memory that outlasts a compilation. An allocator maps its own chunks and shares none, so
// destroying it returns every page to the system, whatever was left in it. Blocks are cut from a
// chunk in order, and the chunk is unmapped when the last of them is freed.
#pragma once

#include <pthread.h>

#include "base/attributes.h"

// A bound on the mapped bytes of one allocator or of many. `used_bytes` is atomic.
typedef struct Budget {
  size_t used_bytes;
  size_t limit_bytes;
} Budget;

typedef struct PersistentAllocator {
  pthread_mutex_t lock;
  struct PersistentChunk *chunks;
  struct PersistentChunk *current;
  Budget own;
  Budget *shared;       // or NULL
  uint64_t lock_waits;  // times that the lock was found taken; atomic
} PersistentAllocator;

void persistent_open(PersistentAllocator *allocator, size_t limit_bytes, Budget *shared);
void persistent_destroy(PersistentAllocator *allocator);

// Zeroed, and aligned to eight bytes. NULL past a budget, or if the system refuses.
void *persistent_allocate(PersistentAllocator *allocator, size_t size_bytes) MUST_CHECK;
void persistent_free(PersistentAllocator *allocator, void *block);

// Whether any word of `block` points into the allocator's memory.
bool persistent_is_named_by(PersistentAllocator *allocator, const void *block, size_t size_bytes);
