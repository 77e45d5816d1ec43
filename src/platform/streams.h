// Operations on a FILE that skip its lock, which would cost more than they do. POSIX has such forms
// only for single characters. With link-time optimisation these are inlined.
#pragma once

#include <stdio.h>

#include "platform/hints.h"

// Like feof() and ferror().
bool stream_has_ended(FILE *stream);
bool stream_has_failed(FILE *stream);

// Reads up to and with the next newline, but at most `room_bytes`. Returns how many it has read,
// which unlike fgets() it can tell when the line has a zero byte.
size_t stream_read_line(FILE *stream, char *to, size_t room_bytes);

// Returns how many were written. The caller has locked the stream, or is its only user.
size_t stream_write(FILE *stream, const void *bytes, size_t size_bytes);
