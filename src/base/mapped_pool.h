// An allocator that takes its memory straight from the kernel, for the two cases in which malloc()
// will not do; memory.h names them. Any thread may use it.
#pragma once

#include "base/attributes.h"

// Each block follows a header of one word, and so lies at an odd multiple of 8. malloc() gives a
// multiple of 16 for any request of this size or more, so an address says where it came from.
enum { MAPPED_POOL_GRAIN_BYTES = 16 };

static inline bool mapped_pool_owns(const void *block) {
  return (uintptr_t)block % MAPPED_POOL_GRAIN_BYTES != 0;
}

// NULL out of memory.
void *mapped_pool_allocate(size_t size_bytes, bool is_zeroed) MUST_CHECK;
void mapped_pool_free(void *block);

// The address space that it has now.
size_t mapped_pool_size_bytes(void);

// Frees every block, and unmaps everything.
void mapped_pool_close(void);

// For fork(). No other lock is taken under this one.
void mapped_pool_lock(void);
void mapped_pool_unlock(void);
