// Growing and shrinking a set of atoms and shapes, and keeping its counts on them.
#include "model/interned_set.h"

#include "base/memory.h"
#include "model/interned.h"

enum { FIRST_CAPACITY = 4 };

static InternedHandle first_handle(const InternedGroup *group) {
  return group->number * INTERNED_GROUP_SIZE;
}

// NOLINTBEGIN(bugprone-macro-parentheses): `handle` is the name of a new variable.
#define FOR_EACH_HANDLE(handle, group, bits)                                         \
  for (uint32_t rest = (bits), handle;                                               \
       rest && (handle = first_handle(group) + (uint32_t)__builtin_ctz(rest), true); \
       rest &= rest - 1)
// NOLINTEND(bugprone-macro-parentheses)

static void free_groups(const InternedSet *set) {
  memory_free(MEMORY_ATOMS, set->groups, set->capacity * sizeof *set->groups);
}

static bool resize(InternedSet *set, uint32_t capacity) {
  InternedSet old = *set;
  InternedGroup *groups = memory_allocate(MEMORY_ATOMS, capacity * sizeof *groups);
  if (!groups) return false;
  set->groups = groups;
  set->capacity = capacity;
  for (uint32_t i = 0; i < old.capacity; i++) {
    const InternedGroup *group = &old.groups[i];
    if (group->members) *interned_set_group(set, first_handle(group)) = *group;
  }
  free_groups(&old);
  return true;
}

bool interned_set_reserve(InternedSet *set) {
  return set->group_count < set->capacity / 4 * 3 ||
         resize(set, MAXIMUM(2 * set->capacity, FIRST_CAPACITY));
}

void interned_set_adopt(InternedSet *set, InternedHandle handle) {
  if (interned_set_mark(set, handle)) return interned_release(handle);
  InternedGroup *group = interned_set_group(set, handle);
  set->group_count += !group->members;
  set->count++;
  group->number = handle / INTERNED_GROUP_SIZE;
  group->members |= interned_bit(handle);
  group->marked |= interned_bit(handle);
}

bool interned_set_add(InternedSet *set, InternedHandle handle) {
  if (interned_set_mark(set, handle)) return true;
  if (!interned_set_reserve(set)) return false;
  interned_retain(handle);
  interned_set_adopt(set, handle);
  return true;
}

bool interned_set_add_all(InternedSet *set, const InternedSet *others) {
  for (uint32_t at = 0; at < others->capacity; at++) {
    FOR_EACH_HANDLE(handle, &others->groups[at], others->groups[at].members) {
      if (!interned_set_add(set, handle)) return false;
    }
  }
  return true;
}

void interned_set_visit_marked(const InternedSet *set, InternedVisit *visit, void *data) {
  for (uint32_t at = 0; at < set->capacity; at++) {
    FOR_EACH_HANDLE(handle, &set->groups[at], set->groups[at].marked) visit(data, handle);
  }
}

void interned_set_unmark(InternedSet *set) {
  for (uint32_t at = 0; at < set->capacity; at++) set->groups[at].marked = 0;
}

void interned_set_mark_common(InternedSet *set, const InternedSet *others) {
  for (uint32_t at = 0; set->capacity && at < others->capacity; at++) {
    const InternedGroup *other = &others->groups[at];
    if (!other->members) continue;
    InternedGroup *group = interned_set_group(set, first_handle(other));
    group->marked |= group->members & other->members;
  }
}

// Emptying a group would break the probe sequences that pass it, so each survivor is inserted
// again. The walk starts at a free entry, so a survivor only ever moves to a place that has been
// visited.
void interned_set_drop_unmarked(InternedSet *set) {
  if (!set->capacity) return;
  uint32_t start = 0, mask = set->capacity - 1;
  while (set->groups[start].members) start++;
  for (uint32_t step = 1; step <= mask; step++) {
    InternedGroup *entry = &set->groups[(start + step) & mask], group = *entry;
    if (!group.members) continue;
    *entry = (InternedGroup){0};
    FOR_EACH_HANDLE(handle, &group, group.members & ~group.marked) {
      interned_release(handle);
      set->count--;
    }
    group.members = group.marked;
    if (group.members) {
      *interned_set_group(set, first_handle(&group)) = group;
    } else {
      set->group_count--;
    }
  }
  // If it cannot shrink, it only stays large.
  uint32_t capacity = set->capacity;
  while (capacity > FIRST_CAPACITY && set->group_count < capacity / 8) capacity /= 2;
  if (capacity < set->capacity) resize(set, capacity);
}

void interned_set_clear(InternedSet *set) {
  for (uint32_t at = 0; at < set->capacity; at++) {
    FOR_EACH_HANDLE(handle, &set->groups[at], set->groups[at].members) interned_release(handle);
  }
  free_groups(set);
  *set = (InternedSet){0};
}
