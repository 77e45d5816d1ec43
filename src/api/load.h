// What the layers above need of loading, beyond the public API.
#pragma once

#include "cache/code_data.h"
#include "lua.h"

// Like lua_load() with a reader that gives this text in one piece, but it makes no copy to parse.
int api_load_text(lua_State *L, const char *text, size_t size_bytes, const char *chunk_name,
                  const char *mode);

// Like apolune_loadcached(), for any kind of data.
int api_load_with_data(lua_State *L, const char *chunk, size_t size_bytes, const char *chunk_name,
                       CodeData data);
