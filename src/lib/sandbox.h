// The libraries for other people's scripts.
#pragma once

#include "lua.h"

// Opens what the sandbox has of one standard library, which may be nothing.
void sandbox_open_library(lua_State *L, lua_CFunction open);
