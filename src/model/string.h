// A string is a length, a hash and its bytes, in one piece. It never changes.
//
// Strings are not interned. Two are equal if their bytes are, and having one address is only the
// fast way to know it. Interning would need a table that all isolates share, or one for each that
// every new isolate must fill; and an isolate can build "foo" before any script makes that an atom
// (atom.h). In practice equal short strings mostly do have one address, because making one looks
// among the atoms and the strings made lately (heap/strings.c).
#pragma once

#include <string.h>

#include "model/object.h"

enum { SHORT_STRING_LENGTH = 40 };

struct String {
  Object object;
  // Never zero in a short or shared string. Zero in a long one until it is used as a key.
  uint32_t hash;
  size_t length;
  // Ends in a zero byte. A short string is padded with zeros to a multiple of eight bytes.
  char bytes[];
};

static inline String *string_of_bytes(const char *bytes) {
  return (String *)(bytes - offsetof(String, bytes));
}

static inline bool string_is_short(const String *string) {
  return string->length <= SHORT_STRING_LENGTH;
}

static inline size_t string_size_bytes(size_t length) {
  return sizeof(String) + ROUND_UP(length + 1, 8);
}

// Seeded per process, and never zero.
uint32_t string_hash_bytes(const char *bytes, size_t length);

static inline uint32_t string_hash(String *string) {
  if (UNLIKELY(!string->hash)) string->hash = string_hash_bytes(string->bytes, string->length);
  return string->hash;
}

static inline bool string_equal(const String *a, const String *b) {
  if (a == b) return true;
  if (a->length != b->length || (string_is_short(a) && a->hash != b->hash)) return false;
  return memcmp(a->bytes, b->bytes, a->length) == 0;
}

// The offset at which a slice from `position` starts. It may lie past the end.
static inline size_t slice_start(int64_t position, size_t length) {
  if (position < 0) position += (int64_t)length + 1;
  return position > 0 ? (size_t)position - 1 : 0;
}

// The offset at which a slice up to `position` ends.
static inline size_t slice_end(int64_t position, size_t length) {
  if (position < 0) position += (int64_t)length + 1;
  return position > 0 ? MINIMUM((size_t)position, length) : 0;
}

static inline const SharedPrefix *string_shared_prefix(const String *string) {
  return shared_prefix(&string->object);
}

static inline uint32_t string_atom_id(const String *string) {
  return string->object.marks & MARK_SHARED ? string_shared_prefix(string)->atom_id : 0;
}

static inline size_t shared_string_size_bytes(size_t length) {
  return sizeof(SharedPrefix) + string_size_bytes(length);
}

// Builds a shared string in shared_string_size_bytes(length) zeroed bytes.
String *shared_string_place(void *memory, SharedPrefix prefix, const char *bytes, size_t length);
