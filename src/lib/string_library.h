// The parts of the string library, and the rules for positions that they have in common.
#pragma once

#include "lib/library.h"

// The most that `rep` builds and that `pack` counts.
#define STRING_SIZE_LIMIT ((size_t)INT32_MAX)

int string_library_gmatch(lua_State *L);
int string_library_format(lua_State *L);
int string_library_pack(lua_State *L);
int string_library_packsize(lua_State *L);
int string_library_unpack(lua_State *L);
