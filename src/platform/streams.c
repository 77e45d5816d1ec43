#include "platform/streams.h"

#include <string.h>

bool stream_has_ended(FILE *stream) { return feof_unlocked(stream); }

bool stream_has_failed(FILE *stream) { return ferror_unlocked(stream); }

// The two pointers are part of glibc's ABI, because its getc_unlocked() is inlined into programs.
size_t stream_read_line(FILE *stream, char *to, size_t room_bytes) {
  size_t length = 0;
  flockfile(stream);
  while (length < room_bytes && (length == 0 || to[length - 1] != '\n')) {
    char *buffered = stream->_IO_read_ptr;
    if (buffered >= stream->_IO_read_end) {
      int byte = getc_unlocked(stream);
      if (byte == EOF) break;
      to[length++] = (char)byte;
      continue;
    }
    size_t count = (size_t)(stream->_IO_read_end - buffered);
    if (count > room_bytes - length) count = room_bytes - length;
    const char *newline = memchr(buffered, '\n', count);
    if (newline) count = (size_t)(newline + 1 - buffered);
    memcpy(to + length, buffered, count);
    stream->_IO_read_ptr += count;
    length += count;
  }
  funlockfile(stream);
  return length;
}

bool stream_write(FILE *stream, const void *bytes, size_t size_bytes) {
  return fwrite_unlocked(bytes, 1, size_bytes, stream) == size_bytes;
}
