// Reading and writing Lua values on a stdio stream. Each function returns as `file:read` or
// `file:write` does, and takes its formats or values from the arguments numbered `first` to `last`.
#pragma once

#include <stdio.h>

#include "lua.h"

int io_read_values(lua_State *L, FILE *stream, int first, int last);

// On success the result is the value on top of the stack, which the caller has made the file.
int io_write_values(lua_State *L, FILE *stream, int first, int last);
