// The functions of the apolune module that load code; docs/cache.md describes them.
#pragma once

#include "lua.h"

int module_flush(lua_State *L);
int module_dumpcache(lua_State *L);
int module_loadcached(lua_State *L);
int module_startload(lua_State *L);
