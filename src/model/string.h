// A string is a length, a hash and its bytes. It never changes.
//
// Nearly every string is *flat*: its bytes follow its header. The others are *views*, which point
// at bytes that another object holds, so that appending to a long string or taking its rest copies
// nothing (heap/string_views.h). Short and shared strings are always flat. Code that may meet any
// string reads it through string_bytes().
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
  // Only in a flat string. Ends in a zero byte. A short string is padded with zeros to a multiple
  // of eight bytes.
  char bytes[];
};

// It starts as a String does, and values refer to it as one.
typedef struct StringView {
  Object object;
  uint32_t hash;
  size_t length;
  // These never move or change. The byte after them can be read, but need not be zero.
  const char *bytes;
  Object *holder;  // of those bytes; the view keeps it alive
  // NULL, or a terminated copy that the view owns. It gets one only when that is needed.
  char *copy;
  bool is_copy_overdrawn;  // it does not come from the heap's allocator
} StringView;
static_assert(offsetof(StringView, length) == offsetof(String, length) &&
                  offsetof(StringView, hash) == offsetof(String, hash),
              "a view starts as a String does");

static ALWAYS_INLINE bool string_is_view(const String *string) {
  return UNLIKELY(string->object.kind == KIND_STRING_VIEW);
}

// The bytes of any string. They need not end in a zero; vm_string_text() gives ones that do.
static ALWAYS_INLINE const char *string_bytes(const String *string) {
  return string_is_view(string) ? ((const StringView *)string)->bytes : string->bytes;
}

// Terminated bytes, for code that has no isolate and is done with them before any string is made.
// NULL out of memory. Pass the result to string_return_text() afterwards.
const char *string_borrow_text(const String *string);
void string_return_text(const String *string, const char *text);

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
  if (UNLIKELY(!string->hash))
    string->hash = string_hash_bytes(string_bytes(string), string->length);
  return string->hash;
}

// For two strings of one length.
bool string_bytes_equal(const String *a, const String *b) __attribute__((pure));

static inline bool string_equal(const String *a, const String *b) {
  if (a == b) return true;
  if (a->length != b->length || (string_is_short(a) && a->hash != b->hash)) return false;
  return string_bytes_equal(a, b);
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
