// The exposed strings are a weak set, probed linearly.
//
// Only a major collection sees every copy of a string, so an exposed one is made old at once. That
// collection looks up each short string that it marks, and marks the exposed copy too. It does not
// trace the keys of shared shapes or the constants of scripts, so an exposed string also stays if
// it equals an atom, or a constant of a script that the isolate still holds.
#include "heap/exposed_strings.h"

#include "heap/private.h"
#include "heap/zones.h"
#include "model/script.h"

enum { FIRST_CAPACITY = 8 };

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

// A constant would keep its whole script alive, so it is exposed through a copy.
static String *copy_into_heap(Isolate *isolate, const String *string) {
  String *copy = heap_allocate(isolate, TAG_STRING, string_size_bytes(string->length));
  if (!copy) return NULL;
  copy->hash = string->hash;
  copy->length = string->length;
  memcpy(copy->bytes, string->bytes, string_size_bytes(string->length) - sizeof *copy);
  return copy;
}

static NOINLINE String *expose_first(Heap *heap, String *string) {
  String *atom = atom_find(string->bytes, string->length, string->hash);
  if (atom) return atom;
  String *exposed =
      string->object.marks & MARK_SHARED ? copy_into_heap(heap->isolate, string) : string;
  if (!exposed || !make_room(heap)) return string;
  insert(&heap->exposed_strings, (ExposedString){exposed, string->hash});
  heap->exposed_strings.count++;
  object_make_old(heap, &exposed->object);
  return exposed;
}

String *string_expose_short(Isolate *isolate, String *string) {
  Heap *heap = isolate->heap;
  // An isolate cannot tell how long a shared table lives, so no copy can stand for its strings.
  if (UNLIKELY(zone_of(value_string(string)))) return string;
  ExposedString *entry = heap->exposed_strings.count ? find(&heap->exposed_strings, string) : NULL;
  if (!entry || !entry->string) return string_atom_id(string) ? string : expose_first(heap, string);
  return entry->string;
}

// ---- Collecting ----

void exposed_strings_mark_copy(Heap *heap, const String *string) {
  String *exposed = find(&heap->exposed_strings, string)->string;
  if (exposed) exposed->object.marks |= MARK_REACHED;
}

static void mark_copy_of_constant(void *heap, const String *constant) {
  if (string_is_short(constant)) exposed_strings_mark_copy(heap, constant);
}

static void mark_copies_of_constants(Heap *heap, Script *script) {
  script_visit_strings(script, mark_copy_of_constant, heap);
}

static bool stays(const String *string) {
  return string->object.marks & MARK_REACHED ||
         atom_find(string->bytes, string->length, string->hash);
}

static bool would_lose_any(const ExposedStrings *set) {
  for (uint32_t at = 0; at < set->capacity; at++) {
    if (set->entries[at].string && !stays(set->entries[at].string)) return true;
  }
  return false;
}

// Starting from a free entry, each survivor is put back no later in its run than it was.
void exposed_strings_purge(Heap *heap) {
  ExposedStrings *set = &heap->exposed_strings;
  if (!set->capacity) return;
  if (would_lose_any(set)) owners_visit_kept_scripts(heap, mark_copies_of_constants);
  uint32_t start = 0, mask = set->capacity - 1, count_before = set->count;
  while (set->entries[start].string) start++;
  for (uint32_t step = 1; step <= mask; step++) {
    __builtin_prefetch(set->entries[(start + step + PREFETCH_DISTANCE) & mask].string);
    ExposedString *place = &set->entries[(start + step) & mask], entry = *place;
    if (!entry.string) continue;
    place->string = NULL;
    if (stays(entry.string)) {
      entry.string->object.marks |= MARK_REACHED;
      insert(set, entry);
    } else {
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
