// The exposed strings are a weak set, probed linearly.
//
// Only a major collection sees every copy of a string, so an exposed one is made old at once. That
// collection looks up each short string that it marks, and marks the exposed copy too. It does not
// trace the keys of shared shapes or the constants of scripts, so before an exposed string goes,
// those of the shapes and scripts that the isolate still holds are looked up as well.
//
// An atom is exposed as itself. If it can be freed it has an entry like any other, and a count. A
// local string with an entry has RARE_MARK_EXPOSED, so that it need not be looked up again.
#include "heap/exposed_strings.h"

#include "heap/copy_map.h"
#include "heap/host_strings.h"
#include "heap/zones.h"
#include "model/script.h"

enum { FIRST_CAPACITY = 8, FILTER_BITS = 1024 };

typedef struct ExposedString {
  String *string;  // NULL in a free entry
  uint32_t hash;
} ExposedString;

// The entry with an equal string, or the free one where that belongs.
static ALWAYS_INLINE ExposedString *find(const ExposedStrings *set, const String *string) {
  for (uint32_t at = string->hash;; at++) {
    ExposedString *entry = &set->entries[at & (set->capacity - 1)];
    if (!entry->string || (entry->hash == string->hash && string_equal(entry->string, string))) {
      return entry;
    }
  }
}

static void insert(const ExposedStrings *set, ExposedString added) {
  uint32_t at = added.hash;
  while (set->entries[at & (set->capacity - 1)].string) at++;
  set->entries[at & (set->capacity - 1)] = added;
}

static bool resize(Heap *heap, uint32_t capacity) {
  ExposedStrings *set = &heap->exposed_strings, old = *set;
  ExposedString *entries = system_allocate(heap, capacity * sizeof *entries);
  if (!entries) return false;
  set->entries = memset(entries, 0, capacity * sizeof *entries);
  set->capacity = capacity;
  for (uint32_t at = 0; at < old.capacity; at++) {
    if (old.entries[at].string) insert(set, old.entries[at]);
  }
  system_free(heap, old.entries, old.capacity * sizeof *entries);
  return true;
}

// If the set cannot grow, it may still fill all of its entries but one, which ends every probe.
static bool make_room(Heap *heap) {
  const ExposedStrings *set = &heap->exposed_strings;
  return set->count < set->capacity / 4 * 3 ||
         (set->capacity < UINT32_MAX / 2 &&
          resize(heap, MAXIMUM(2 * set->capacity, FIRST_CAPACITY))) ||
         set->count + 1 < set->capacity;
}

// ---- Exposing ----

// A constant would keep its whole script alive, and a host's string its loan, so each is exposed
// through a copy.
static String *copy_into_heap(Isolate *isolate, const String *string) {
  String *copy = heap_allocate(isolate, TAG_STRING, string_size_bytes(string->length));
  if (!copy) return NULL;
  copy->hash = string->hash;
  copy->length = string->length;
  memcpy(copy->bytes, string->bytes, string_size_bytes(string->length) - sizeof *copy);
  return copy;
}

// An atom if there is one, which the isolate then has a count on. NULL out of memory.
static String *lasting_copy(Heap *heap, String *string) {
  String *atom = string_atom_id(string)
                     ? string
                     : atom_find(&heap->interned, string->bytes, string->length, string->hash);
  if (!atom) {
    bool keeps_more = string->object.marks & MARK_SHARED || string_is_copy_of_host_bytes(string);
    return keeps_more ? copy_into_heap(heap->isolate, string) : string;
  }
  bool is_counted = atom->object.marks & MARK_COUNTED;
  return !is_counted || interned_set_add(&heap->interned, atom_handle(atom)) ? atom : NULL;
}

static bool is_permanent_atom(const String *string) {
  return !(string->object.marks & MARK_COUNTED) && string_atom_id(string);
}

static NOINLINE String *expose_first(Heap *heap, String *string) {
  String *exposed = lasting_copy(heap, string);
  if (exposed && is_permanent_atom(exposed)) return exposed;
  if (!exposed || !make_room(heap)) return string;
  insert(&heap->exposed_strings, (ExposedString){exposed, string->hash});
  heap->exposed_strings.count++;
  if (string_atom_id(exposed)) return exposed;
  object_make_old(heap, &exposed->object);
  exposed->object.rare_marks |= RARE_MARK_EXPOSED;
  return exposed;
}

// An isolate cannot tell how long a shared table lives, so no copy can stand for its strings. Those
// of its snapshot are in a zone too, but it holds them in objects of its own.
static bool is_in_shared_table(const Heap *heap, String *string) {
  const Zone *zone = zone_of(value_string(string));
  return zone && !(heap->copies && heap->copies->image->zone == zone);
}

static NOINLINE String *expose_by_content(Heap *heap, String *string) {
  if (UNLIKELY(is_in_shared_table(heap, string))) return string;
  ExposedString *entry = heap->exposed_strings.count ? find(&heap->exposed_strings, string) : NULL;
  if (!entry || !entry->string)
    return is_permanent_atom(string) ? string : expose_first(heap, string);
  // Whoever has made this copy may well make the text again, and can have the exposed one then.
  if (!(string->object.marks & MARK_SHARED)) strings_remember(heap, entry->string);
  return entry->string;
}

// The keys of records are atoms, which no isolate may mark. They are found by address.
String *string_expose_slowly(Isolate *isolate, String *string) {
  const ExposedStrings *set = &isolate->heap->exposed_strings;
  if (string->object.marks & MARK_SHARED && set->count) {
    for (uint32_t at = string->hash;; at++) {
      const ExposedString *entry = &set->entries[at & (set->capacity - 1)];
      if (entry->string == string) return string;
      if (!entry->string && is_permanent_atom(string)) return string;
      if (!entry->string || entry->hash == string->hash) break;
    }
  }
  return expose_by_content(isolate->heap, string);
}

// ---- Collecting ----

void exposed_strings_mark_copy(Heap *heap, const String *string) {
  String *exposed = find(&heap->exposed_strings, string)->string;
  if (!exposed) return;
  if (exposed->object.marks & MARK_COUNTED) {
    interned_set_mark(&heap->interned, atom_handle(exposed));
  } else {
    exposed->object.marks |= MARK_REACHED;
  }
}

// Marking an atom does not look for an exposed copy, which it has only if it was made later. So a
// copy stays for as long as there may be such an atom.
static bool stays(const Heap *heap, const String *string) {
  if (string_is_kept(heap, string)) return true;
  return !(string->object.marks & MARK_COUNTED) && interned_may_exist(INTERNED_ATOM, string->hash);
}

// The exposed strings that would go, as far as the collection knows yet. Most of a script's
// constants are passed over by the filter, which has a bit for the hash of each.
typedef struct Unreached {
  Heap *heap;
  uint64_t filter[FILTER_BITS / 64];
  size_t count;
  size_t key_count;  // those that are the key of some shape
} Unreached;

static Unreached find_unreached(Heap *heap) {
  Unreached unreached = {heap};
  const ExposedStrings *set = &heap->exposed_strings;
  for (uint32_t at = 0; at < set->capacity; at++) {
    const String *string = set->entries[at].string;
    if (!string || stays(heap, string)) continue;
    unreached.filter[string->hash % FILTER_BITS / 64] |= (uint64_t)1 << string->hash % 64;
    unreached.count++;
    unreached.key_count += string_atom_id(string) && LOAD_RELAXED(atom_of(string)->shape_count);
  }
  return unreached;
}

static void mark_copy_if_unreached(void *data, const String *string) {
  const Unreached *unreached = data;
  bool may_be = unreached->filter[string->hash % FILTER_BITS / 64] >> string->hash % 64 & 1;
  if (may_be && string_is_short(string)) exposed_strings_mark_copy(unreached->heap, string);
}

static void mark_atoms_of_script(void *heap, Script *script) {
  runtime_lock(LOCK_SCRIPTS);
  interned_set_mark_common(&((Heap *)heap)->interned, &script->atoms);
  runtime_unlock(LOCK_SCRIPTS);
}

static void mark_copies_of_strings(void *unreached, Script *script) {
  runtime_lock(LOCK_SCRIPTS);
  script_visit_strings(script, mark_copy_if_unreached, unreached);
  runtime_unlock(LOCK_SCRIPTS);
}

static void mark_copies_of_keys(void *unreached, InternedHandle handle) {
  if (interned_kind(handle) != INTERNED_SHAPE) return;
  const Shape *shape = interned_item(handle);
  for (uint32_t slot = 0; slot < shape->count; slot++) {
    mark_copy_if_unreached(unreached, shape->keys[slot].as.string);
  }
}

// The cheapest way to be reached is tried first, and often leaves nothing for the others.
static void mark_copies_of_untraced(Heap *heap) {
  if (!find_unreached(heap).count) return;
  owners_visit_kept_scripts(heap, mark_atoms_of_script, heap);
  Unreached unreached = find_unreached(heap);
  if (unreached.count) owners_visit_kept_scripts(heap, mark_copies_of_strings, &unreached);
  if (unreached.key_count) {
    interned_set_visit_marked(&heap->interned, mark_copies_of_keys, &unreached);
  }
}

// Starting from a free entry, each survivor is put back no later in its run than it was.
void exposed_strings_purge(Heap *heap) {
  ExposedStrings *set = &heap->exposed_strings;
  if (!set->capacity) return;
  mark_copies_of_untraced(heap);
  uint32_t start = 0, mask = set->capacity - 1, count_before = set->count;
  while (set->entries[start].string) start++;
  for (uint32_t step = 1; step <= mask; step++) {
    __builtin_prefetch(set->entries[(start + step + PREFETCH_DISTANCE) & mask].string);
    ExposedString *place = &set->entries[(start + step) & mask], entry = *place;
    if (!entry.string) continue;
    place->string = NULL;
    if (stays(heap, entry.string)) {
      if (!string_atom_id(entry.string)) entry.string->object.marks |= MARK_REACHED;
      insert(set, entry);
    } else {
      if (!string_atom_id(entry.string)) entry.string->object.rare_marks &= ~RARE_MARK_EXPOSED;
      set->count--;
    }
  }
  // It keeps the room that the last cycle needed. If it cannot shrink, it only stays large.
  uint32_t capacity = set->capacity;
  while (capacity > FIRST_CAPACITY && count_before < capacity / 4) capacity /= 2;
  if (capacity < set->capacity) resize(heap, capacity);
}

void exposed_strings_close(Heap *heap) {
  const ExposedStrings *set = &heap->exposed_strings;
  system_free(heap, set->entries, set->capacity * sizeof *set->entries);
}
