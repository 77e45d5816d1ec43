// No collector traces process-wide memory, so what can be freed there is counted. Objects are not
// counted one by one. Each belongs to an *owner*, such as a script or a zone of shared tables, and
// they all go together when its count reaches zero.
//
// An isolate holds one count for each owner that it refers to, however many references it has. Its
// collector drops that count after a major collection that met none of the owner's objects
// (heap/owners.c). So copying a reference never touches a shared counter.
#pragma once

#include "base/attributes.h"

typedef struct Owner {
  uint32_t count;
  bool is_script;
  bool is_zone;      // so it is released by zone_release(), and has no `destroy`
  bool has_sponsor;  // atomic; see heap/deposit.c
  size_t size_bytes;
  ptrdiff_t growth_bytes;  // a script's, as bytecode is made and flushed after its load
  void (*destroy)(struct Owner *owner);
} Owner;

// What an isolate keeps beside its count, for cache/ageing.h. It starts as zeros.
typedef struct OwnerReview {
  uint32_t round;
  bool is_counted;  // among the reviewers of that round
  bool is_urgent;   // that round ends in a flush that no collection need have come before
} OwnerReview;

// What holding it adds to the pace of an isolate's collector.
static inline size_t owner_size_bytes(const Owner *owner) {
  return LOAD_RELAXED(owner->size_bytes) + (size_t)LOAD_RELAXED(owner->growth_bytes);
}

static inline void owner_retain(Owner *owner) { ADD_RELAXED(owner->count, 1); }

// For a caller that found the owner in a weak table, under that table's lock.
static inline bool owner_try_retain(Owner *owner) {
  for (uint32_t count; (count = LOAD_RELAXED(owner->count)) != 0;) {
    if (COMPARE_EXCHANGE(owner->count, count, count + 1)) return true;
  }
  return false;
}

static inline void owner_release(Owner *owner) {
  if (SUBTRACT_ACQ_REL(owner->count, 1) == 0) owner->destroy(owner);
}
