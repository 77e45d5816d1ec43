// The archives that a process uses, and what `require` and luaL_openlibs() take from them. These
// three belong to the ArchiveProvider of model/runtime.h.
#pragma once

#include "lua.h"

void archives_initialise_state(lua_State *L);
int archives_load_module(lua_State *L, const char *module, const char *templates);
int archives_load_file(lua_State *L, const char *module, const char *path);
