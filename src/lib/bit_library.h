// `apolune.bit`: operations on 32 bits, with the interface of LuaJIT's `bit`.
#pragma once

#include "lua.h"

int bit_open(lua_State *L);
