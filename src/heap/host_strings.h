// Strings whose bytes a host has lent, which Lua's manual calls external. C is always given the
// host's own pointer, and the host is told once when the string has died.
//
// A long one is a view (string_views.h) of those bytes. A short string must be flat, so a short one
// is a copy, which keeps the host's bytes only for C to see. It is the only flat string with
// MARK_HAS_BLOCKS, and no cache hands it out in the place of an equal one. The exception is the
// name of a metamethod. Tables know those by their atoms, so there may be no other string with such
// a text: the atom is used, and the host's bytes are released at once.
//
// The bytes never leave their isolate, since the host expects to be told on the isolate's thread
// and before it has closed. A message, a shared table or a snapshot takes a copy.
#pragma once

#include "heap/heap.h"

typedef struct HostBytes {
  const char *bytes;  // a zero follows them
  size_t length;
  lua_Alloc release;  // NULL if they outlive the string anyway
  void *data;
} HostBytes;

static inline void host_bytes_release(const HostBytes *host) {
  if (host->release) host->release(host->data, (void *)host->bytes, host->length + 1, 0);
}

// Bytes that the string is to release count toward the isolate's memory limit, and the pace of its
// collector. NULL out of memory, and then they are still the caller's.
String *host_string_new(Isolate *isolate, const HostBytes *host) MUST_CHECK;

// For a flat string.
static ALWAYS_INLINE bool string_is_copy_of_host_bytes(const String *string) {
  return DIALECT_HAS_HOST_STRINGS && UNLIKELY(string->object.marks & MARK_HAS_BLOCKS);
}

const char *host_bytes_of_copy(const String *copy);
