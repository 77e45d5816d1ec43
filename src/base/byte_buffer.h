// Bytes that grow at the end, in MEMORY_SCRATCH. All zeros is an empty buffer.
#pragma once

#include "base/memory.h"

typedef struct ByteBuffer {
  char *bytes;
  size_t size_bytes;
  size_t capacity_bytes;
} ByteBuffer;

// False out of memory, with the buffer unchanged.
bool byte_buffer_append(ByteBuffer *buffer, const void *bytes, size_t size_bytes) MUST_CHECK;

// Leaves it empty.
void byte_buffer_free(ByteBuffer *buffer);
