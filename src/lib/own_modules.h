// The modules that are part of Apolune. `require` finds them with no file, and with no entry in
// `package.preload`, which starts empty as programs expect.
#pragma once

#include "model/value.h"

// NULL if the state has no such module.
lua_CFunction own_module_opener(const lua_State *L, const char *name);

// Whether any state of this process may have it.
bool own_module_exists(const char *name);

// Sets the global `bit` if --luajit-modules is on, since LuaJIT loads that module at the start.
void own_modules_set_globals(lua_State *L);
