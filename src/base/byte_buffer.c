#include "base/byte_buffer.h"

#include <string.h>

bool byte_buffer_append(ByteBuffer *buffer, const void *bytes, size_t size_bytes) {
  if (size_bytes == 0) return true;
  size_t total_bytes = buffer->size_bytes + size_bytes;
  if (total_bytes > buffer->capacity_bytes) {
    size_t capacity = MAXIMUM(total_bytes, 2 * buffer->capacity_bytes);
    char *grown = memory_resize(MEMORY_SCRATCH, buffer->bytes, buffer->capacity_bytes, capacity);
    if (!grown) return false;
    buffer->bytes = grown;
    buffer->capacity_bytes = capacity;
  }
  memcpy(buffer->bytes + buffer->size_bytes, bytes, size_bytes);
  buffer->size_bytes = total_bytes;
  return true;
}

void byte_buffer_free(ByteBuffer *buffer) {
  memory_free(MEMORY_SCRATCH, buffer->bytes, buffer->capacity_bytes);
  *buffer = (ByteBuffer){0};
}
