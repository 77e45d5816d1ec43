// The table of lasting_strings.h, which is probed linearly. Beside each entry is a byte of its
// hash, so that a search seldom reads a string in vain. It is only an aid: without memory, it goes
// without.
#include "heap/lasting_strings.h"

#include "base/counters.h"
#include "heap/host_strings.h"

enum {
  SAMPLE_RATIO = 64,
  FIRST_CAPACITY = 64,
  ENTRY_BYTES = sizeof(String *) + 1,
  LEAST_COPIED_BYTES = 1 << 20,
  LEAST_HEAP_BYTES =
      LEAST_COPIED_BYTES,  // in a smaller heap, the cache of recent strings is enough
  // The table becomes complete when copies are this share of the heap, and stays so while this
  // share of the searches succeed.
  COPIES_SHARE = 16,
  HITS_SHARE = 16,
};

// Never zero, which marks a free entry.
static uint8_t check_of(uint32_t hash) { return (uint8_t)(hash >> 18 | 1); }

static uint8_t *checks_of(const LastingStrings *table) {
  return (uint8_t *)(table->entries + table->capacity);
}

static void insert(LastingStrings *table, String *string) {
  uint8_t *checks = checks_of(table);
  uint32_t mask = table->capacity - 1, at = string->hash & mask;
  while (checks[at]) at = (at + 1) & mask;
  checks[at] = check_of(string->hash);
  table->entries[at] = string;
}

// After a refusal, no string is entered until the next major collection. Near a memory limit, the
// room is left to the program.
static bool resize(Heap *heap, size_t capacity) {
  LastingStrings *table = &heap->lasting_strings, old = *table;
  size_t size_bytes = capacity * ENTRY_BYTES;
  bool may_grow =
      capacity <= INT32_MAX &&
      (!heap->limit_bytes || heap->footprint_bytes + size_bytes < heap->limit_bytes / 2);
  String **entries = may_grow ? system_allocate(heap, size_bytes) : NULL;
  if (!entries) {
    table->hash_floor = UINT32_MAX;
    return false;
  }
  table->entries = entries;
  table->capacity = (uint32_t)capacity;
  memset(checks_of(table), 0, capacity);
  for (uint32_t at = 0; at < old.capacity; at++) {
    if (checks_of(&old)[at]) insert(table, old.entries[at]);
  }
  system_free(heap, old.entries, (size_t)old.capacity * ENTRY_BYTES);
  return true;
}

static bool has_equal(const LastingStrings *table, const String *string) {
  if (!table->count) return false;
  const uint8_t *checks = checks_of(table);
  uint32_t mask = table->capacity - 1;
  for (uint32_t at = string->hash & mask; checks[at]; at = (at + 1) & mask) {
    if (checks[at] == check_of(string->hash) && string_equal(table->entries[at], string))
      return true;
  }
  return false;
}

// Each major collection counts the copies anew, so that dead ones stop counting. It finds no more
// old ones than were counted before, as those that once made the table complete may still be there.
static void count_copy(LastingStrings *table, const String *string, bool was_young) {
  size_t size_bytes = SAMPLE_RATIO * string_size_bytes(string->length);
  if (!was_young) {
    size_bytes = MINIMUM(size_bytes, table->unconfirmed_bytes);
    table->unconfirmed_bytes -= size_bytes;
  }
  table->copied_bytes += size_bytes;
}

void lasting_strings_add(Heap *heap, String *string, bool was_young) {
  LastingStrings *table = &heap->lasting_strings;
  if (!string_is_short(string) || heap->bytes < LEAST_HEAP_BYTES) return;
  if (string_is_copy_of_host_bytes(string)) return;
  if (has_equal(table, string)) {
    if (!table->is_complete) count_copy(table, string, was_young);
    return;
  }
  if (table->count >= table->capacity / 4 * 3 &&
      !resize(heap, MAXIMUM(2 * (size_t)table->capacity, FIRST_CAPACITY))) {
    return;
  }
  insert(table, string);
  table->count++;
}

String *lasting_strings_find(Heap *heap, const ShortText *text, size_t length, uint32_t hash) {
  LastingStrings *table = &heap->lasting_strings;
  table->search_count++;
  if (!table->count) return NULL;
  const uint8_t *checks = checks_of(table);
  uint32_t mask = table->capacity - 1;
  for (uint32_t at = hash & mask; checks[at]; at = (at + 1) & mask) {
    if (checks[at] != check_of(hash) || !short_text_equal(text, length, table->entries[at]))
      continue;
    table->hit_count++;
    return table->entries[at];
  }
  return NULL;
}

bool lasting_strings_need_major(const Heap *heap) {
  return heap->lasting_strings.copied_bytes >=
         MAXIMUM(heap->bytes / COPIES_SHARE, LEAST_COPIED_BYTES);
}

void lasting_strings_clear(Heap *heap) {
  LastingStrings *table = &heap->lasting_strings;
  system_free(heap, table->entries, (size_t)table->capacity * ENTRY_BYTES);
  table->entries = NULL;
  table->capacity = table->count = 0;
  table->hash_floor = table->is_complete ? 0 : UINT32_MAX - UINT32_MAX / SAMPLE_RATIO;
}

void lasting_strings_begin_major(Heap *heap) {
  LastingStrings *table = &heap->lasting_strings;
  size_t expected_count = table->count;
  if (lasting_strings_need_major(heap)) {
    table->is_complete = true;
    table->copied_bytes = 0;
    expected_count *= SAMPLE_RATIO;
    counter_increment(COUNTER_STRINGS_TABLES);
  } else if (table->search_count > table->count) {
    table->is_complete = table->hit_count >= table->search_count / HITS_SHARE;
    if (!table->is_complete) expected_count = 0;
    table->search_count = table->hit_count = 0;
  }
  table->unconfirmed_bytes = table->copied_bytes;
  table->copied_bytes = 0;
  lasting_strings_clear(heap);
  // Growing reads every string, which would make a long step.
  size_t capacity = FIRST_CAPACITY;
  while (capacity / 4 * 3 < expected_count) capacity *= 2;
  if (capacity > FIRST_CAPACITY) resize(heap, capacity);
}
