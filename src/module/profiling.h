// The functions of the apolune module that start and stop the profiler; see docs/profiling.md.
#pragma once

#include "lua.h"

int module_startprofile(lua_State *L);
int module_stopprofile(lua_State *L);
