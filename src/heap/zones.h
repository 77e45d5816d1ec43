// A zone is the memory of shared objects that are freed together: a published tree, one value of
// a patch, or a message. Isolates, names and channels hold counts on zones. A reference from one
// zone into another is an *edge* and not a count, so zones that only hold each other are freed.
//
// An isolate follows edges without taking counts. That is safe because its collector takes one for
// each zone that it meets before it drops any, and a patch lends one before it removes an edge.
#pragma once

#include "model/owner.h"
#include "model/runtime.h"

struct Zone {
  Owner owner;    // its count falls only in zone_release(); its size is fixed once it is shared
  uint64_t tree;  // a hash of the name that it, or the table that it was patched into, came under
  uint64_t first_unlent_epoch;  // see readers_lend(); one that has not read since needs no count

  InternedSet interned;         // the atoms and shapes of its objects
  uint32_t patched_atom_count;  // how many of those came with patches; under LOCK_ZONES

  // The rest is private to zones.c.
  struct ZoneChunk *chunks;
  char *cursor;
  uint32_t room_bytes;
  struct Dependency *dependencies;
  // Guarded by LOCK_ZONES.
  struct Edge *edges[2];  // by Direction
  Zone *next_suspect;
  Zone *next_visited;
  bool is_suspect;
  bool is_visited;  // stays set in a zone that is being freed
  bool has_types;   // heap/shared_types.c has given one of its tables a cache
};

// Each function below that returns a pointer or a bool returns NULL or false out of memory.

// The caller has its one count.
Zone *zone_create(uint64_t tree);

void zone_release(Zone *zone);

// The zone of a shared object, or NULL if `value` is anything else or needs none.
static inline Zone *zone_of(Value value) {
  if (!tag_is_object(value.tag) || !(value.as.object->marks & MARK_SHARED)) return NULL;
  Owner *owner = shared_prefix(value.as.object)->owner;
  return owner && owner->is_zone ? CONTAINER_OF(owner, Zone, owner) : NULL;
}

// Visits the scripts that it depends on, some of them more than once.
void zone_visit_scripts(const Zone *zone, void (*visit)(void *data, Owner *script), void *data);

// ---- For a zone that only the caller knows ----

// Zeroed memory that lasts as long as the zone.
void *zone_allocate(Zone *zone, size_t size_bytes);

// Takes a count on an owner of another kind, until the zone is freed.
bool zone_depend_on(Zone *zone, Owner *owner) MUST_CHECK;

// ---- For a zone that a patch is about to change ----

// Keeps an atom that is to be stored in one of its tables. Readers may use such an atom with no
// count, so it stays until the zone goes, whatever later patches do. Hence the zone takes only so
// many, and refuses the rest.
bool zone_keep_patched_atom(Zone *zone, const String *atom) MUST_CHECK;

// ---- For either, while the readers are stopped ----

// Zeroed memory that can be freed sooner.
void *zone_allocate_block(Zone *zone, size_t size_bytes);
void zone_free_block(void *block);

// Count one reference more or fewer. They do nothing if `to` is NULL or `from`.
bool zone_link(Zone *from, Zone *to) MUST_CHECK;
void zone_unlink(Zone *from, Zone *to);
