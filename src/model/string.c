// The hash of a string, and how a string is built outside any heap.
#include "model/string.h"

#include "base/hash.h"
#include "model/runtime.h"

uint32_t string_hash_bytes(const char *bytes, size_t length) {
  ShortText text;
  if (length <= SHORT_STRING_LENGTH)
    return short_text_load(&text, bytes, length, runtime.hash_seed);
  uint32_t hash = (uint32_t)hash_bytes(bytes, length, runtime.hash_seed);
  return hash ? hash : 1;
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
