// Strings are not interned; see exposed_strings.h for those that C sees. A short string is looked
// for among those made lately, among the atoms and perhaps among those that have lasted, which
// finds most repeats, and otherwise made anew.
#include "heap/strings.h"

#include "base/bytes.h"
#include "base/hash.h"
#include "base/number_text.h"
#include "heap/lasting_strings.h"
#include "heap/string_views.h"

// The cache of recent strings doubles each time it has missed a few times its size. Past the usual
// size it keeps in proportion to the heap, where repeats that it misses may pile up.
enum {
  MISSES_BEFORE_GROWTH = 4,
  USUAL_RECENT_STRING_COUNT = 2048,
  RECENT_STRING_LIMIT = 1 << 16,
  HEAP_BYTES_PER_RECENT_STRING = 128,
};

// The sum of two such lengths, or of one and a buffer's room, does not overflow.
#define STRING_LENGTH_LIMIT ((size_t)PTRDIFF_MAX / 2)

// ---- The caches ----

// Entries are never NULL. The empty string stands in, and nothing that is looked up equals it.
static void fill_cache(String **cache, size_t count) {
  for (size_t i = 0; i < count; i++) cache[i] = runtime.strings.empty;
}

static void purge_cache(const Heap *heap, String **cache, size_t count) {
  for (size_t i = 0; i < count; i++) {
    if (!string_is_kept(heap, cache[i])) cache[i] = runtime.strings.empty;
  }
}

static void place_recent(Heap *heap, uint64_t *words, size_t count) {
  heap->recent_strings = (String **)words;
  heap->recent_checks = (uint16_t *)(words + count);
  heap->recent_young = words + count + count / 4;
  heap->recent_string_mask = (uint32_t)count - 1;
  memset(words, 0, RECENT_STRING_WORDS(count) * sizeof *words);
  fill_cache(heap->recent_strings, count);
  heap->c_strings = (String **)heap->recent_young + ROUND_UP(count, 64) / 64;
  heap->c_string_mask = (uint32_t)C_STRING_COUNT(count) - 1;
  fill_cache(heap->c_strings, C_STRING_COUNT(count));
}

static void free_recent(Heap *heap, String **strings, size_t count) {
  if (count == FIRST_RECENT_STRING_COUNT) return;
  system_free(heap, strings, RECENT_STRING_WORDS(count) * sizeof(uint64_t));
}

static ALWAYS_INLINE void add_recent(Heap *heap, String *string, uint32_t hash) {
  size_t at = hash & heap->recent_string_mask;
  heap->recent_strings[at] = string;
  heap->recent_checks[at] = (uint16_t)(hash >> 16);
  heap->recent_young[at / 64] |= (uint64_t)1 << at % 64;
}

void strings_remember(Heap *heap, String *string) { add_recent(heap, string, string->hash); }

static void purge_young(Heap *heap) {
  String *empty = runtime.strings.empty;
  for (size_t first = 0; first <= heap->recent_string_mask; first += 64) {
    uint64_t young = 0;
    for (uint64_t left = heap->recent_young[first / 64]; left; left &= left - 1) {
      String **entry = &heap->recent_strings[first + (size_t)__builtin_ctzll(left)];
      uint8_t marks = (*entry)->object.marks;
      *entry = marks & (MARK_REACHED | MARK_OLD | MARK_SHARED) ? *entry : empty;
      young |= marks == MARK_REACHED ? left & -left : 0;
    }
    heap->recent_young[first / 64] = young;
  }
}

void strings_open(Heap *heap) {
  place_recent(heap, heap->first_recent_strings, FIRST_RECENT_STRING_COUNT);
  lasting_strings_clear(heap);
}

void strings_purge(Heap *heap) {
  if (heap->is_minor) {
    purge_young(heap);
  } else {
    purge_cache(heap, heap->recent_strings, heap->recent_string_mask + 1UL);
  }
  purge_cache(heap, heap->c_strings, heap->c_string_mask + 1UL);
  string_views_purge(heap);
}

void strings_close(Heap *heap) {
  lasting_strings_clear(heap);
  free_recent(heap, heap->recent_strings, heap->recent_string_mask + 1UL);
}

static COLD void grow_cache(Heap *heap) {
  heap->recent_string_misses = 0;
  size_t old_count = heap->recent_string_mask + 1UL, count = 2 * old_count;
  size_t usual =
      MINIMUM(heap->spare_bytes / HEAP_BYTES_PER_RECENT_STRING, USUAL_RECENT_STRING_COUNT);
  size_t most = MAXIMUM(heap->bytes / HEAP_BYTES_PER_RECENT_STRING, usual);
  if (count > MINIMUM(most, RECENT_STRING_LIMIT)) return;
  uint64_t *words = system_allocate(heap, RECENT_STRING_WORDS(count) * sizeof *words);
  if (!words) return;
  String **old = heap->recent_strings;
  place_recent(heap, words, count);
  for (size_t i = 0; i < old_count; i++) add_recent(heap, old[i], old[i]->hash);
  free_recent(heap, old, old_count);
}

// ---- Making strings ----

static NOINLINE String *make_short(Isolate *isolate, const ShortText *text, size_t length,
                                   uint32_t hash) {
  Heap *heap = isolate->heap;
  String *string = atom_find_short(&heap->interned, text, length, hash);
  if (UNLIKELY(heap->lasting_strings.is_complete) && !string)
    string = lasting_strings_find(heap, text, length, hash);
  if (!string) {
    string = heap_allocate(isolate, TAG_STRING, string_size_bytes(length));
    if (UNLIKELY(!string)) return NULL;
    string->hash = hash;
    string->length = length;
    short_text_store(text, length, string);
  }
  add_recent(heap, string, hash);
  if (UNLIKELY(++heap->recent_string_misses / MISSES_BEFORE_GROWTH > heap->recent_string_mask)) {
    grow_cache(heap);
  }
  return string;
}

static ALWAYS_INLINE String *new_short(Isolate *isolate, const char *bytes, size_t length,
                                       TextExtent extent) {
  if (length <= 1)
    return length ? runtime.strings.single_bytes[(uint8_t)*bytes] : runtime.strings.empty;
  ShortText text;
  uint32_t hash = short_text_load(&text, bytes, length, extent, runtime.hash_seed);
  Heap *heap = isolate->heap;
  size_t at = hash & heap->recent_string_mask;
  // The checks are a quarter of the size, so a new text is likelier to be decided in the cache.
  if (heap->recent_checks[at] == hash >> 16) {
    String *recent = heap->recent_strings[at];
    if (short_text_equal(&text, length, recent)) return recent;
  }
  return make_short(isolate, &text, length, hash);
}

String *string_new_long(Isolate *isolate, size_t length) {
  assert(length > SHORT_STRING_LENGTH);
  if (length > STRING_LENGTH_LIMIT) return NULL;
  String *string = heap_allocate(isolate, TAG_STRING, string_size_bytes(length));
  if (UNLIKELY(!string)) return NULL;
  string->hash = 0;
  string->length = length;
  string->bytes[length] = '\0';
  return string;
}

static NOINLINE String *copy_long(Isolate *isolate, const char *bytes, size_t length) {
  String *string = string_new_long(isolate, length);
  if (string) memcpy(string->bytes, bytes, length);
  return string;
}

String *string_new(Isolate *isolate, const char *bytes, size_t length) {
  if (length > SHORT_STRING_LENGTH) return copy_long(isolate, bytes, length);
  return new_short(isolate, bytes, length, TEXT_ALONE);
}

String *string_slice(Isolate *isolate, String *string, size_t start, size_t end) {
  size_t length = end - start;
  if (length == string->length) return string;
  const char *bytes = string_bytes(string) + start;
  // No header need lie before the bytes of a view.
  if (string_is_view(string) && end < sizeof(uint64_t)) return string_new(isolate, bytes, length);
  if (length <= SHORT_STRING_LENGTH) return new_short(isolate, bytes, length, TEXT_WITH_MARGIN);
  bool is_long_rest = end == string->length && length >= LEAST_VIEW_LENGTH;
  return is_long_rest ? string_rest(isolate, string, length) : copy_long(isolate, bytes, length);
}

static ALWAYS_INLINE String **c_string_entry(const Heap *heap, const char *text) {
  return &heap->c_strings[key_hash_bits((uintptr_t)text) & heap->c_string_mask];
}

// Making the string may replace the cache.
static NOINLINE String *new_from_c(Isolate *isolate, const char *text) {
  String *string = string_new(isolate, text, strlen(text));
  if (string) *c_string_entry(isolate->heap, text) = string;
  return string;
}

// Every entry was made from a C string, so none has a zero byte inside.
String *string_from_c(Isolate *isolate, const char *text) {
  String *entry = *c_string_entry(isolate->heap, text);
  return strcmp(entry->bytes, text) == 0 ? entry : new_from_c(isolate, text);
}

static size_t write_number(Value number, char text[static NUMBER_TEXT_BYTES]) {
  return number.tag == TAG_INTEGER ? integer_to_text(number.as.integer, text)
                                   : float_to_text(number.as.number, text);
}

String *string_from_number(Isolate *isolate, Value number) {
  char text[NUMBER_TEXT_BYTES];
  return string_new(isolate, text, write_number(number, text));
}

// ---- Joining ----

// Writing a number is slow, so the first few of a long concatenation are written only once.
typedef struct WrittenNumbers {
  size_t count;
  size_t lengths[4];
  char texts[4][NUMBER_TEXT_BYTES];
} WrittenNumbers;

// SIZE_MAX if no string can be so long.
static size_t measure_parts(size_t length, const Value *parts, int count, WrittenNumbers *numbers) {
  numbers->count = 0;
  for (int i = 0; i < count; i++) {
    if (parts[i].tag == TAG_STRING) {
      length += parts[i].as.string->length;
    } else if (numbers->count < COUNT_OF(numbers->lengths)) {
      size_t at = numbers->count++;
      length += numbers->lengths[at] = write_number(parts[i], numbers->texts[at]);
    } else {
      length += write_number(parts[i], (char[NUMBER_TEXT_BYTES]){0});
    }
    if (UNLIKELY(length > STRING_LENGTH_LIMIT)) return SIZE_MAX;
  }
  return length;
}

static void write_parts(char *to, const Value *parts, int count, const WrittenNumbers *numbers) {
  for (size_t used = 0; count > 0; parts++, count--) {
    if (parts->tag == TAG_STRING) {
      to = copy_bytes(to, string_bytes(parts->as.string), parts->as.string->length);
    } else if (used < numbers->count) {
      to = copy_bytes(to, numbers->texts[used], numbers->lengths[used]);
      used++;
    } else {
      char text[NUMBER_TEXT_BYTES];
      to = append_bytes(to, text, write_number(*parts, text));
    }
  }
}

// Joins what `joined` already has with the remaining parts, when the result is long.
static NOINLINE String *concat_long(Isolate *isolate, const char *joined, size_t joined_length,
                                    const Value *parts, int count) {
  WrittenNumbers numbers;
  size_t length = measure_parts(joined_length, parts, count, &numbers);
  if (length == SIZE_MAX) return NULL;
  String *first = !joined_length && parts->tag == TAG_STRING ? parts->as.string : NULL;
  if (first && first->length == length) return first;
  String *string;
  char *missing;
  if (first && first->length >= LEAST_VIEW_LENGTH) {
    string = string_extend(isolate, first, length, &missing);
    parts++, count--;
  } else {
    string = string_new_long(isolate, length);
    missing = string ? copy_bytes(string->bytes, joined, joined_length) : NULL;
  }
  if (string) write_parts(missing, parts, count, &numbers);
  return string;
}

String *string_concat(Isolate *isolate, const Value *parts, int count) {
  enum { MARGIN_BYTES = 8 };
  char room[MARGIN_BYTES + SHORT_STRING_LENGTH + NUMBER_TEXT_BYTES];
  memset(room, 0, MARGIN_BYTES);
  char *joined = room + MARGIN_BYTES;
  size_t length = 0;
  for (int i = 0; i < count; i++) {
    if (parts[i].tag != TAG_STRING) {
      length += write_number(parts[i], joined + length);
      if (length <= SHORT_STRING_LENGTH) continue;
      return concat_long(isolate, joined, length, parts + i + 1, count - i - 1);
    }
    const String *part = parts[i].as.string;
    if (part->length > SHORT_STRING_LENGTH - length) {
      return concat_long(isolate, joined, length, parts + i, count - i);
    }
    // A short string is padded, so whole words of it can be read.
    memcpy(joined + length, part->bytes, 8);
    for (size_t at = 8; at < part->length; at += 8) {
      memcpy(joined + length + at, part->bytes + at, 8);
      __asm__("");  // or the compiler makes this a call
    }
    length += part->length;
  }
  return new_short(isolate, joined, length, TEXT_WITH_MARGIN);
}

// Nobody may read through the result, so a wide hash serves, and costs no table. Its top bit keeps
// it apart from real addresses.
const void *string_identity(Isolate *isolate, String *string) {
  (void)isolate;
  if (!string_is_short(string)) return string;
  uint64_t hash = hash_bytes(string->bytes, string->length, ~runtime.hash_seed);
  return (const void *)(uintptr_t)(hash | (uint64_t)1 << 63);
}
