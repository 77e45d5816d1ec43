// The functions of the apolune module that share tables and start threads; docs/sharing.md
// describes them.
#pragma once

#include "lua.h"

// sharing.c
int module_publish(lua_State *L);
int module_shared(lua_State *L);
int module_patch(lua_State *L);

// channels.c
int module_channel(lua_State *L);
int module_select(lua_State *L);

// isolates.c
int module_spawn(lua_State *L);
int module_snapshot(lua_State *L);
