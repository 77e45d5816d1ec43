// The basic functions that load chunks.
#pragma once

#include "lua.h"

int base_load(lua_State *L);
int base_loadfile(lua_State *L);
int base_dofile(lua_State *L);
