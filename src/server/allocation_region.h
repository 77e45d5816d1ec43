// Which persistent allocator this thread is using. Regions nest, and each ends with the block of
// code that declared it, so nothing may longjmp out of one.
#pragma once

#include "server/persistent.h"

enum { REGION_WATCH_COUNT = 4 };

typedef struct AllocationRegion {
  struct AllocationRegion *outer;
  PersistentAllocator *allocator;
  bool is_global;
  // A debug build checks each block of a global region for pointers into the clients' regions
  // around it: when the region ends, or when newer blocks have taken every place here.
  unsigned watch_count;
  struct {
    const void *block;
    size_t size_bytes;
  } watched[REGION_WATCH_COUNT];
} AllocationRegion;

#define IN_REGION(name, of, global)                                                      \
  AllocationRegion name                                                                  \
      __attribute__((cleanup(region_leave))) = {.allocator = (of), .is_global = global}; \
  region_enter(&name)

#define IN_CLIENT_REGION(allocator) IN_REGION(client_region, allocator, false)
#define IN_GLOBAL_REGION(allocator) IN_REGION(global_region, allocator, true)

void region_enter(AllocationRegion *region);
void region_leave(AllocationRegion *region);

// From and to the innermost region.
void *allocate_in_region(size_t size_bytes) MUST_CHECK;
void free_in_region(void *block);

// Room in a region that is used again and again. All zeros is empty.
typedef struct RegionBuffer {
  uint8_t *bytes;
  size_t capacity_bytes;
} RegionBuffer;

// The contents do not survive growing.
bool region_reserve(RegionBuffer *buffer, size_t size_bytes) MUST_CHECK;
