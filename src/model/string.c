// Hashing and reading strings, and how one is built outside any heap.
#include "model/string.h"

#include <stdlib.h>

#include "base/hash.h"
#include "model/runtime.h"

uint32_t string_hash_bytes(const char *bytes, size_t length) {
  ShortText text;
  if (length <= SHORT_STRING_LENGTH)
    return short_text_load(&text, bytes, length, TEXT_ALONE, runtime.hash_seed);
  uint32_t hash = (uint32_t)hash_bytes(bytes, length, runtime.hash_seed);
  return hash ? hash : 1;
}

bool string_bytes_equal(const String *a, const String *b) {
  if (!string_is_short(a)) return memcmp(string_bytes(a), string_bytes(b), a->length) == 0;
  for (size_t at = 0; at < a->length; at += 8) {
    if (text_word(a->bytes + at) != text_word(b->bytes + at)) return false;
  }
  return true;
}

const char *string_borrow_text(const String *string) {
  const char *bytes = string_bytes(string);
  if (LIKELY(bytes[string->length] == '\0')) return bytes;
  char *copy = malloc(string->length + 1);
  if (!copy) return NULL;
  copy[string->length] = '\0';
  return memcpy(copy, bytes, string->length);
}

void string_return_text(const String *string, const char *text) {
  if (UNLIKELY(text != string_bytes(string))) free((char *)text);
}

String *shared_string_place(void *memory, SharedPrefix prefix, const char *bytes, size_t length) {
  SharedPrefix *placed_prefix = memory;
  *placed_prefix = prefix;
  String *string = (String *)(placed_prefix + 1);
  string->object = (Object){.kind = TAG_STRING, .marks = MARK_SHARED};
  string->length = length;
  if (length) memcpy(string->bytes, bytes, length);
  string->hash = string_hash_bytes(string->bytes, length);
  return string;
}
