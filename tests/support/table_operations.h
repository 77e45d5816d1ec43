// Every way in which Lua code or the C API can look inside a table.
#pragma once

#include "lua.h"

// Pushes what table_operations.lua returns.
void table_operations_push(lua_State *L);
