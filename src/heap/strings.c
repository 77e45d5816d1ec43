// There is no intern table. A short string is looked for among those made lately and among the
// atoms, which finds most repeats, and otherwise made anew.
#include "heap/strings.h"

#include "base/hash.h"
#include "base/number_text.h"
#include "heap/private.h"

// The cache of recent strings grows each time it has missed this many times its size.
enum { RECENT_STRING_LIMIT = 2048, MISSES_BEFORE_GROWTH = 4 };

// ---- The caches ----

// Entries are never NULL. The empty string stands in, and nothing that is looked up equals it.
static void fill_cache(String **cache, size_t count) {
  for (size_t i = 0; i < count; i++) cache[i] = runtime.empty_string;
}

static void purge_cache(const Heap *heap, String **cache, size_t count) {
  uint8_t live = MARK_REACHED | MARK_SHARED | (heap->is_minor ? MARK_OLD : 0);
  String *empty = runtime.empty_string;
  for (size_t i = 0; i < count; i++) cache[i] = cache[i]->object.marks & live ? cache[i] : empty;
}

void strings_open(Heap *heap) {
  heap->recent_strings = heap->first_recent_strings;
  heap->recent_string_mask = FIRST_RECENT_STRING_COUNT - 1;
  fill_cache(heap->recent_strings, FIRST_RECENT_STRING_COUNT);
  fill_cache(heap->c_strings, C_STRING_COUNT);
}

void strings_purge(Heap *heap) {
  purge_cache(heap, heap->recent_strings, heap->recent_string_mask + 1UL);
  purge_cache(heap, heap->c_strings, C_STRING_COUNT);
}

void strings_close(Heap *heap) {
  if (heap->recent_strings == heap->first_recent_strings) return;
  system_free(heap, heap->recent_strings, (heap->recent_string_mask + 1UL) * sizeof(String *));
}

static COLD void grow_cache(Heap *heap) {
  heap->recent_string_misses = 0;
  size_t count = 2 * (heap->recent_string_mask + 1UL);
  if (count > RECENT_STRING_LIMIT || heap->is_stressed) return;
  String **cache = system_allocate(heap, count * sizeof(String *));
  if (!cache) return;
  for (size_t i = 0; i < count; i++) cache[i] = heap->recent_strings[i & heap->recent_string_mask];
  strings_close(heap);
  heap->recent_strings = cache;
  heap->recent_string_mask = (uint32_t)count - 1;
}

// ---- Making strings ----

static NOINLINE String *make_short(Isolate *isolate, const ShortText *text, size_t length,
                                   uint32_t hash) {
  Heap *heap = isolate->heap;
  String *string = atom_find_short(text, length, hash);
  if (!string) {
    string = heap_allocate(isolate, TAG_STRING, string_size_bytes(length));
    if (UNLIKELY(!string)) return NULL;
    string->hash = hash;
    string->length = length;
    short_text_store(text, length, string);
  }
  heap->recent_strings[hash & heap->recent_string_mask] = string;
  if (UNLIKELY(++heap->recent_string_misses / MISSES_BEFORE_GROWTH > heap->recent_string_mask)) {
    grow_cache(heap);
  }
  return string;
}

static ALWAYS_INLINE String *new_short(Isolate *isolate, const char *bytes, size_t length) {
  if (length <= 1) return length ? runtime.byte_strings[(uint8_t)*bytes] : runtime.empty_string;
  ShortText text;
  uint32_t hash = short_text_load(&text, bytes, length, runtime.hash_seed);
  Heap *heap = isolate->heap;
  String *recent = heap->recent_strings[hash & heap->recent_string_mask];
  if (recent->hash == hash && short_text_equal(&text, length, recent)) return recent;
  return make_short(isolate, &text, length, hash);
}

String *string_new_long(Isolate *isolate, size_t length) {
  assert(length > SHORT_STRING_LENGTH);
  if (length > PTRDIFF_MAX / 2) return NULL;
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
  return new_short(isolate, bytes, length);
}

// Every entry was made from a C string, so none has a zero byte inside.
String *string_from_c(Isolate *isolate, const char *text) {
  String **entry = &isolate->heap->c_strings[key_hash_bits((uintptr_t)text) % C_STRING_COUNT];
  if (strcmp((*entry)->bytes, text) == 0) return *entry;
  String *string = string_new(isolate, text, strlen(text));
  if (string) *entry = string;
  return string;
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

// Joins what `joined` already has with the remaining parts, when the result is long.
static NOINLINE String *concat_long(Isolate *isolate, const char *joined, size_t joined_length,
                                    const Value *parts, int count) {
  char text[NUMBER_TEXT_BYTES];
  size_t length = joined_length;
  for (int i = 0; i < count; i++) {
    size_t added =
        parts[i].tag == TAG_STRING ? parts[i].as.string->length : write_number(parts[i], text);
    if (__builtin_add_overflow(length, added, &length)) return NULL;
  }
  if (count && parts->tag == TAG_STRING && parts->as.string->length == length) {
    return parts->as.string;
  }
  String *string = string_new_long(isolate, length);
  if (!string) return NULL;
  char *end = mempcpy(string->bytes, joined, joined_length);
  for (int i = 0; i < count; i++) {
    end = parts[i].tag == TAG_STRING
              ? mempcpy(end, parts[i].as.string->bytes, parts[i].as.string->length)
              : mempcpy(end, text, write_number(parts[i], text));
  }
  return string;
}

String *string_concat(Isolate *isolate, const Value *parts, int count) {
  char joined[SHORT_STRING_LENGTH + NUMBER_TEXT_BYTES];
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
  return new_short(isolate, joined, length);
}

// Nobody may read through the result, so a wide hash serves, and costs no table. Its top bit keeps
// it apart from real addresses.
const void *string_identity(Isolate *isolate, String *string) {
  (void)isolate;
  if (!string_is_short(string)) return string;
  uint64_t hash = hash_bytes(string->bytes, string->length, ~runtime.hash_seed);
  return (const void *)(uintptr_t)(hash | (uint64_t)1 << 63);
}
