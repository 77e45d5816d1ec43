// Telling text from other bytes, since JSON can carry only text.
#pragma once

#include "base/attributes.h"

// The number of bytes in the well-formed UTF-8 sequence that `bytes` starts with, or 0 if there is
// none (Unicode, table 3-7). If they end in the middle of one, the result is more than `length`.
static inline size_t utf8_sequence_bytes(const char *bytes, size_t length) {
  unsigned first = (unsigned char)bytes[0];
  if (first < 0x80) return 1;
  if (first < 0xc2 || first > 0xf4) return 0;
  size_t size_bytes = first < 0xe0 ? 2 : first < 0xf0 ? 3 : 4;
  unsigned least = first == 0xe0 ? 0xa0 : first == 0xf0 ? 0x90 : 0x80;
  unsigned most = first == 0xed ? 0x9f : first == 0xf4 ? 0x8f : 0xbf;
  for (size_t i = 1; i < MINIMUM(size_bytes, length); i++, least = 0x80, most = 0xbf) {
    if ((unsigned char)bytes[i] < least || (unsigned char)bytes[i] > most) return 0;
  }
  return size_bytes;
}
