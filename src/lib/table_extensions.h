// `table.new` and `table.clear`, which --luajit-modules offers. Each is a module of its own.
#pragma once

#include "lua.h"

// Each returns its function, and adds it to the table library too.
int table_new_open(lua_State *L);
int table_clear_open(lua_State *L);
