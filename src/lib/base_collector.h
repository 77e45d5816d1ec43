// The basic function `collectgarbage`.
#pragma once

#include "lua.h"

int base_collectgarbage(lua_State *L);
