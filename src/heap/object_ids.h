// The ids that the last heap snapshot gave, so that the next gives the same. An address is not
// enough, since a new object may get that of a dead one. So each collection drops the ids of those
// that it frees. An isolate that has taken no heap snapshot has none.
#pragma once

#include "model/isolate.h"

typedef struct ObjectId {
  const void *address;
  uint32_t id;
  uint8_t kind;          // the heap snapshot's own
  bool is_local_object;  // nothing at any other address is ever looked at
} ObjectId;

typedef struct ObjectIds {
  uint32_t next_id;
  uint32_t count;
  uint32_t capacity;
  uint32_t settled_count;  // the first entries, which no minor collection can drop
  ObjectId entries[];
} ObjectIds;

// NULL if it has none.
const ObjectIds *object_ids_of(const Isolate *isolate);

// Puts an empty list with that much room in the place of any that it has, for the caller to fill.
// Out of memory it returns NULL, and the old one stays.
ObjectIds *object_ids_renew(Isolate *isolate, uint32_t capacity) MUST_CHECK;
