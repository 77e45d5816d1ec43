// The layout of a buffer of `apolune.buffer`: a queue of bytes, written at its end and read from
// its start. docs/internals/libraries.md has the design, and heap/buffers.h the operations.
//
// A buffer is a userdata whose bytes lie in another object, its *storage*. That is nearly always a
// string, so the collector frees it, the memory limit counts it, and snapshots and messages carry
// it, all with no code of their own.
//
// A buffer *owns* a long string that nothing else refers to, and which it is therefore free to
// change. Any other storage is *borrowed*, and is replaced by a copy before the first write.
#pragma once

#include "model/foreign.h"

// The serialised format has 32 bits for a length.
#define BUFFER_SIZE_LIMIT_BYTES ((size_t)INT32_MAX)

// Its user values, which neither a program nor the C API can reach.
enum {
  BUFFER_STORAGE,  // a string, or the C data that was given to `set`
  // The two dictionaries of the serialiser, or nil. Each maps both ways, between its entries and
  // their positions from 1.
  BUFFER_STRINGS,
  BUFFER_METATABLES,
  BUFFER_VALUE_COUNT,
};

// The userdata's bytes. The contents are those from offset `start` up to `end`.
typedef struct Buffer {
  char *bytes;  // of the storage
  size_t start;
  size_t end;
  size_t capacity;  // the storage's length if it is owned, and otherwise 0
} Buffer;

static inline bool userdata_is_buffer(const Userdata *userdata) {
  return userdata->foreign_form == FOREIGN_NONE && userdata->is_buffer;
}

static inline bool value_is_buffer(Value value) {
  return value.tag == TAG_USERDATA && userdata_is_buffer(value.as.userdata);
}

enum { BUFFER_OFFSET_BYTES = sizeof(Userdata) + BUFFER_VALUE_COUNT * sizeof(Value) };

static inline Buffer *buffer_of(Userdata *userdata) {
  return (Buffer *)((char *)userdata + BUFFER_OFFSET_BYTES);
}

static inline Userdata *buffer_userdata(Buffer *buffer) {
  return (Userdata *)((char *)buffer - BUFFER_OFFSET_BYTES);
}

static inline size_t buffer_length(const Buffer *buffer) { return buffer->end - buffer->start; }
static inline char *buffer_contents(const Buffer *buffer) { return buffer->bytes + buffer->start; }

// Such a buffer cannot leave its isolate.
static inline bool buffer_borrows_c_data(Buffer *buffer) {
  return buffer_userdata(buffer)->user_values[BUFFER_STORAGE].tag != TAG_STRING;
}
