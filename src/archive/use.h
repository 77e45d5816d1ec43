// The archives that a process uses, and what `require` and luaL_openlibs() take from them. The
// first three belong to the ArchiveProvider of model/upper_layers.h.
#pragma once

#include "lua.h"

void archives_initialise_state(lua_State *L);
int archives_load_module(lua_State *L, const char *module, const char *templates);
int archives_load_file(lua_State *L, const char *module, const char *path);

// When the library is unloaded, and no state or thread is left.
void archives_close_all(void);
