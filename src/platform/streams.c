#include "platform/streams.h"

#include <string.h>

#include "platform/c_library.h"

bool stream_has_ended(FILE *stream) { return feof_unlocked(stream); }

bool stream_has_failed(FILE *stream) { return ferror_unlocked(stream); }

size_t stream_read_line(FILE *stream, char *to, size_t room_bytes) {
  size_t length = 0;
  flockfile(stream);
  while (length < room_bytes && (length == 0 || to[length - 1] != '\n')) {
    size_t count;
    const char *buffered = stream_buffered(stream, &count);
    if (!buffered) {
      int byte = getc_unlocked(stream);
      if (byte == EOF) break;
      to[length++] = (char)byte;
      continue;
    }
    if (count > room_bytes - length) count = room_bytes - length;
    const char *newline = memchr(buffered, '\n', count);
    if (newline) count = (size_t)(newline + 1 - buffered);
    memcpy(to + length, buffered, count);
    stream_skip_buffered(stream, count);
    length += count;
  }
  funlockfile(stream);
  return length;
}

size_t stream_write(FILE *stream, const void *bytes, size_t size_bytes) {
  return fwrite_unlocked(bytes, 1, size_bytes, stream);
}
