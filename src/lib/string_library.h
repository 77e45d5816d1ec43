// The parts of the string library, and the rules for positions that they have in common.
#pragma once

#include "lib/library.h"

int string_library_gmatch(lua_State *L);
int string_library_format(lua_State *L);
int string_library_pack(lua_State *L);
int string_library_packsize(lua_State *L);
int string_library_unpack(lua_State *L);

// `string.format`, for a format that is the argument with this number.
int string_format_from(lua_State *L, int number);

// A *plain* format has only common directives, and strings and numbers that suit them. It can be
// written with no conversion, error or Lua code. The format is flat.

// The most bytes that plain_format() writes, whether or not it succeeds.
size_t plain_format_bound(const String *format, const Value *values, int count);

// Returns the end of the text, or NULL if the format is not plain.
char *plain_format(char *to, const String *format, const Value *values, int count);
