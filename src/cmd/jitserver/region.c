#include "cmd/jitserver/region.h"

static _Thread_local Region *innermost;

static void check_watched(Region *region, unsigned index) {
  for (const Region *outer = region->outer; outer && region->watched[index].block;
       outer = outer->outer) {
    assert(
        (outer->is_global || !persistent_is_named_by(outer->allocator, region->watched[index].block,
                                                     region->watched[index].size_bytes)) &&
        "a global object points into a client's memory");
  }
}

void region_enter(Region *region) {
  region->outer = innermost;
  innermost = region;
}

void region_leave(Region *region) {
  assert(innermost == region);
  for (unsigned i = 0; i < REGION_WATCH_COUNT; i++) check_watched(region, i);
  innermost = region->outer;
}

void *region_allocate(size_t size_bytes) {
  Region *region = innermost;
  void *block = persistent_allocate(region->allocator, size_bytes);
  if (region->is_global) {
    unsigned index = region->watch_count++ % REGION_WATCH_COUNT;
    check_watched(region, index);
    region->watched[index].block = block;
    region->watched[index].size_bytes = size_bytes;
  }
  return block;
}

void region_free(void *block) {
  for (unsigned i = 0; i < REGION_WATCH_COUNT; i++) {
    if (innermost->watched[i].block == block) innermost->watched[i].block = NULL;
  }
  persistent_free(innermost->allocator, block);
}

bool region_reserve(RegionBuffer *buffer, size_t size_bytes) {
  if (buffer->bytes && size_bytes <= buffer->capacity_bytes) return true;
  region_free(buffer->bytes);
  buffer->capacity_bytes = MAXIMUM(size_bytes, 2 * buffer->capacity_bytes);
  buffer->bytes = region_allocate(buffer->capacity_bytes);
  return buffer->bytes != NULL;
}
