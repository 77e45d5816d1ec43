/* luaconf.h for Lua 5.5. This folder's lua.h states the version. */
#include "lua.h"

/* The common header declares what that version has. */
#include "../luaconf.h"
