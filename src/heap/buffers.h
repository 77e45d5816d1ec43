// Makes buffers, and manages their storage. model/buffer.h has the layout.
#pragma once

#include "heap/heap.h"
#include "model/buffer.h"

// An empty buffer with no dictionaries. NULL out of memory.
Buffer *buffer_new(Isolate *isolate, Table *metatable) MUST_CHECK;

// Replaces the storage and the contents. `layout` describes them.
void buffer_set_storage(Isolate *isolate, Buffer *buffer, Value storage, Buffer layout);

// Makes the whole string its contents.
void buffer_borrow(Isolate *isolate, Buffer *buffer, String *string);

// Empties it, and lets go of its storage.
void buffer_release(Isolate *isolate, Buffer *buffer);

// New storage that starts with a copy of `length` bytes, and has room for at least `extra_bytes`
// more. NULL out of memory, or if the two together are past the size limit.
String *buffer_storage_new(Isolate *isolate, const char *bytes, size_t length,
                           size_t extra_bytes) MUST_CHECK;

// Makes it own the storage, of which the first `length` bytes are its contents.
void buffer_adopt(Isolate *isolate, Buffer *buffer, String *storage, size_t length);

bool buffer_make_room(Isolate *isolate, Buffer *buffer, size_t size_bytes) MUST_CHECK;

// Makes room for that many bytes after the contents, which may move. False out of memory, or past
// the size limit.
static ALWAYS_INLINE bool buffer_reserve(Isolate *isolate, Buffer *buffer, size_t size_bytes) {
  return LIKELY(buffer->end + size_bytes <= buffer->capacity) ||
         buffer_make_room(isolate, buffer, size_bytes);
}

// Drops that many bytes of the contents. A buffer that has been read to its end starts again at the
// front of its storage.
static inline void buffer_consume(Buffer *buffer, size_t length) {
  buffer->start += length;
  if (buffer->start == buffer->end) buffer->start = buffer->end = 0;
}
