// Copying bytes into a result that is built piece by piece. Each function returns the end of its
// copy, which is where the next piece goes.
#pragma once

#include <string.h>

#include "base/attributes.h"

static inline void *append_bytes(void *to, const void *from, size_t length) {
  return (char *)memcpy(to, from, length) + length;
}

// The same, without a call for the short pieces that most strings are made of.
static ALWAYS_INLINE char *copy_bytes(char *to, const char *from, size_t length) {
  if (length > 16) {
    memcpy(to, from, length);
  } else if (length >= 8) {
    memcpy(to, from, 8);
    memcpy(to + length - 8, from + length - 8, 8);
  } else if (length >= 4) {
    memcpy(to, from, 4);
    memcpy(to + length - 4, from + length - 4, 4);
  } else if (length > 0) {
    to[0] = from[0];
    to[length / 2] = from[length / 2];
    to[length - 1] = from[length - 1];
  }
  return to + length;
}
