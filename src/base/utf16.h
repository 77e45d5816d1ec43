// Some editors and shells on Windows save text as UTF-16, which nothing here reads.
#pragma once

#include <stdbool.h>

#define UTF16_ADVICE "the file seems to be in UTF-16; save it as UTF-8"

// Its byte order mark has these two bytes in either order, and UTF-8 has neither.
static inline bool starts_like_utf16(const char *text) {
  return *text == '\xFF' || *text == '\xFE';
}
