// The modules that a host has let its sandbox `require`; see apolune_allowmodules().
#pragma once

#include <stdbool.h>

#include "lua.h"

// A table with the fields `path` and `cpath`, which takes the place of `package` for the sandbox's
// searchers, since a script could change that.
#define REGISTRY_ALLOWED_MODULES "apolune.allowed"

// Outside the sandbox, every module is.
bool module_is_allowed(lua_State *L, const char *name);
