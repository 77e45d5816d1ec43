// A region is the memory of shared objects that are freed together: a published tree, one value of
// a patch, or a message. Isolates, names and channels hold counts on regions. A reference from one
// region into another is an *edge* and not a count, so regions that only hold each other are freed.
//
// An isolate follows edges without taking counts. That is safe because its collector takes one for
// each region that it meets before it drops any, and a patch lends one before it removes an edge.
#pragma once

#include "model/owner.h"
#include "model/runtime.h"

struct Region {
  Owner owner;    // its count falls only in region_release(); its size is fixed once it is shared
  uint64_t tree;  // a hash of the name that it, or the table that it was patched into, came under
  uint64_t first_unlent_epoch;  // a reader that has not read since then needs no loan of it

  // The rest is private to regions.c.
  struct Chunk *chunks;
  char *cursor;
  uint32_t room_bytes;
  struct Dependency *dependencies;
  // Guarded by LOCK_REGIONS.
  struct Edge *edges[2];  // by Direction
  Region *next_suspect;
  Region *next_visited;
  bool is_suspect;
  bool is_visited;  // stays set in a region that is being freed
  bool has_types;   // heap/shared_types.c has given one of its tables a cache
};

// Each function below that returns a pointer or a bool returns NULL or false out of memory.

// The caller has its one count.
Region *region_create(uint64_t tree);

void region_release(Region *region);

// The region of a shared object, or NULL if `value` is anything else or needs none.
static inline Region *region_of(Value value) {
  if (!tag_is_object(value.tag) || !(value.as.object->marks & MARK_SHARED)) return NULL;
  Owner *owner = shared_prefix(value.as.object)->owner;
  return owner && owner->is_region ? CONTAINER_OF(owner, Region, owner) : NULL;
}

// ---- For a region that only the caller knows ----

// Zeroed memory that lasts as long as the region.
void *region_allocate(Region *region, size_t size_bytes);

// Takes `count` counts on an owner of another kind, until the region is freed.
bool region_depend_on(Region *region, Owner *owner, uint32_t count) MUST_CHECK;

// ---- For that, or while the readers are stopped ----

// Zeroed memory that can be freed sooner.
void *region_allocate_block(Region *region, size_t size_bytes);
void region_free_block(void *block);

// Count one reference more or fewer. They do nothing if `to` is NULL or `from`.
bool region_link(Region *from, Region *to) MUST_CHECK;
void region_unlink(Region *from, Region *to);
