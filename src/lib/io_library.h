// What the sandbox and snapshots know of the io library.
#pragma once

#include <stdbool.h>

#include "lauxlib.h"

// Opens an `io` that has only `type`, and standard files that are closed.
int io_open_with_closed_files(lua_State *L);

// Whether the handle owns no stream, so that a copy of its bytes is as good as it is.
bool io_handle_is_inert(const luaL_Stream *handle);
