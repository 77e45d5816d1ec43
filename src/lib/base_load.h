// The basic functions that load chunks.
#pragma once

#include "lua.h"

int base_load(lua_State *L);
int base_loadfile(lua_State *L);
int base_dofile(lua_State *L);

// The argument that says which kinds of chunk may be loaded.
const char *optional_load_mode(lua_State *L, int number, const char *otherwise);
