#include "platform/streams.h"

bool stream_has_ended(FILE *stream) { return feof_unlocked(stream); }

bool stream_has_failed(FILE *stream) { return ferror_unlocked(stream); }

bool stream_write(FILE *stream, const void *bytes, size_t size_bytes) {
  return fwrite_unlocked(bytes, 1, size_bytes, stream) == size_bytes;
}
