// The modules that a host has let its sandbox `require`; see apolune_allowmodules().
#pragma once

#include <stdbool.h>

#include "lua.h"

// A table with the fields `path` and `cpath`, which takes the place of `package` for the sandbox's
// searchers, since a script could change that.
#define REGISTRY_ALLOWED_MODULES "apolune.allowed"

// Outside the sandbox, every module is.
bool module_is_allowed(lua_State *L, const char *name);

// Returns the list of those that are, which lasts as long as the one value that it pushes.
const char *allowed_modules_push(lua_State *L);

// For a list in the form that apolune_allowmodules() takes.
bool module_list_has(const char *list, const char *name);
