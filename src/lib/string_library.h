// The parts of the string library, and the rules for positions that they have in common.
#pragma once

#include "lib/library.h"

// The most that `rep` builds and that `pack` counts.
#define STRING_SIZE_LIMIT ((size_t)INT32_MAX)

// The offset at which a slice from `position` starts. It may lie past the end.
static inline size_t slice_start(int64_t position, size_t length) {
  if (position < 0) position += (int64_t)length + 1;
  return position > 0 ? (size_t)position - 1 : 0;
}

// The offset at which a slice up to `position` ends.
static inline size_t slice_end(int64_t position, size_t length) {
  if (position < 0) position += (int64_t)length + 1;
  return position > 0 ? MINIMUM((size_t)position, length) : 0;
}

int string_library_find(lua_State *L);
int string_library_match(lua_State *L);
int string_library_gmatch(lua_State *L);
int string_library_gsub(lua_State *L);
int string_library_format(lua_State *L);
int string_library_pack(lua_State *L);
int string_library_packsize(lua_State *L);
int string_library_unpack(lua_State *L);
