// The process-wide names under which tables are published. The caller is reading, and has room on
// its stack. Each function may throw.
#pragma once

#include "model/value.h"

// Pushes a shared copy of `table`, which is reachable, and makes `name` stand for it.
void names_publish(lua_State *L, const char *name, Table *table);

void names_withdraw(const char *name);

// Pushes what `name` stands for, or nil.
void names_find(lua_State *L, const char *name);
