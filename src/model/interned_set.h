// The atoms and shapes that one holder keeps alive. The set has one count on each of its members,
// however many references the holder has to it. interned.h says who the holders are.
//
// Ids that are made together are mostly used together, so the set is a sparse bitmap: a hash table,
// probed linearly, of groups of 32 consecutive ids. Only one thread uses a set at a time.
#pragma once

#include "base/attributes.h"

typedef enum { INTERNED_ATOM, INTERNED_SHAPE, INTERNED_KIND_COUNT } InternedKind;

// Names an atom or a shape, by its kind and its id. No id is zero, and so no handle is.
typedef uint32_t InternedHandle;
enum { INTERNED_ID_BITS = 22 };

static inline InternedHandle interned_handle(InternedKind kind, uint32_t id) {
  return (uint32_t)kind << INTERNED_ID_BITS | id;
}
static inline InternedKind interned_kind(InternedHandle handle) {
  return (InternedKind)(handle >> INTERNED_ID_BITS);
}
static inline uint32_t interned_id(InternedHandle handle) {
  return handle & ((1U << INTERNED_ID_BITS) - 1);
}

enum { INTERNED_GROUP_SIZE = 32 };

typedef struct InternedGroup {
  uint32_t number;   // any of its handles, divided by the size of a group
  uint32_t members;  // a bit for each; a group with none is a free entry
  uint32_t marked;   // those that have been added or marked since interned_set_unmark()
} InternedGroup;

// All zeros is empty.
typedef struct InternedSet {
  InternedGroup *groups;
  uint32_t capacity;  // zero, or a power of two
  uint32_t group_count;
  uint32_t count;
} InternedSet;

static inline uint32_t interned_bit(InternedHandle handle) {
  return 1U << handle % INTERNED_GROUP_SIZE;
}

// The group for that handle, or the free entry where it belongs. The set has some capacity.
static ALWAYS_INLINE InternedGroup *interned_set_group(const InternedSet *set,
                                                       InternedHandle handle) {
  uint32_t number = handle / INTERNED_GROUP_SIZE;
  for (uint32_t at = number * 0x9e3779b9U >> 14;; at++) {
    InternedGroup *group = &set->groups[at & (set->capacity - 1)];
    if (!group->members || LIKELY(group->number == number)) return group;
  }
}

// Marks a member. Returns false, and does nothing, if `handle` is not one.
static ALWAYS_INLINE bool interned_set_mark(InternedSet *set, InternedHandle handle) {
  if (UNLIKELY(!set->capacity)) return false;
  InternedGroup *group = interned_set_group(set, handle);
  uint32_t bit = group->members & interned_bit(handle);
  group->marked |= bit;
  return bit;
}

static inline bool interned_set_is_marked(const InternedSet *set, InternedHandle handle) {
  return set->capacity && interned_set_group(set, handle)->marked & interned_bit(handle);
}

// Each of these that returns a bool returns false out of memory.

// Makes room for one more member.
bool interned_set_reserve(InternedSet *set) MUST_CHECK;

// Makes `handle` a marked member, in that room. The caller gives up a count that it has on it.
void interned_set_adopt(InternedSet *set, InternedHandle handle);

// Makes `handle` a marked member. Something else must keep it alive during the call.
bool interned_set_add(InternedSet *set, InternedHandle handle) MUST_CHECK;
bool interned_set_add_all(InternedSet *set, const InternedSet *others) MUST_CHECK;

// `visit` may mark members, but not add or drop any.
typedef void InternedVisit(void *data, InternedHandle handle);
void interned_set_visit_marked(const InternedSet *set, InternedVisit *visit, void *data);

// A collector's part: it takes the marks off, marks what it meets, and drops the rest.
void interned_set_unmark(InternedSet *set);
void interned_set_mark_common(InternedSet *set, const InternedSet *others);
void interned_set_drop_unmarked(InternedSet *set);

void interned_set_clear(InternedSet *set);
