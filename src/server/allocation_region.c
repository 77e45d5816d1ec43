#include "server/allocation_region.h"

static _Thread_local AllocationRegion *innermost;

static void check_watched(AllocationRegion *region, unsigned index) {
  for (const AllocationRegion *outer = region->outer; outer && region->watched[index].block;
       outer = outer->outer) {
    assert(
        (outer->is_global || !persistent_is_named_by(outer->allocator, region->watched[index].block,
                                                     region->watched[index].size_bytes)) &&
        "a global object points into a client's memory");
  }
}

void region_enter(AllocationRegion *region) {
  region->outer = innermost;
  innermost = region;
}

void region_leave(AllocationRegion *region) {
  assert(innermost == region);
  for (unsigned i = 0; i < REGION_WATCH_COUNT; i++) check_watched(region, i);
  innermost = region->outer;
}

void *allocate_in_region(size_t size_bytes) {
  AllocationRegion *region = innermost;
  void *block = persistent_allocate(region->allocator, size_bytes);
  if (region->is_global) {
    unsigned index = region->watch_count++ % REGION_WATCH_COUNT;
    check_watched(region, index);
    region->watched[index].block = block;
    region->watched[index].size_bytes = size_bytes;
  }
  return block;
}

void free_in_region(void *block) {
  for (unsigned i = 0; i < REGION_WATCH_COUNT; i++) {
    if (innermost->watched[i].block == block) innermost->watched[i].block = NULL;
  }
  persistent_free(innermost->allocator, block);
}

bool region_reserve(RegionBuffer *buffer, size_t size_bytes) {
  if (buffer->bytes && size_bytes <= buffer->capacity_bytes) return true;
  free_in_region(buffer->bytes);
  buffer->capacity_bytes = MAXIMUM(size_bytes, 2 * buffer->capacity_bytes);
  buffer->bytes = allocate_in_region(buffer->capacity_bytes);
  return buffer->bytes != NULL;
}
