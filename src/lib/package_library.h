// What the sandbox and the archives know of the package library.
#pragma once

#include "model/value.h"

// The positions of the standard searchers in `package.searchers`.
enum { SEARCHER_SOURCE = 2, SEARCHER_ALL_IN_ONE = 4, SEARCHER_LAST = SEARCHER_ALL_IN_ONE };

// Each expects as its first upvalue a table with the search paths.
extern const lua_CFunction package_searchers[SEARCHER_LAST];

// Gives a table, which is reachable, the standard `config`, `path` and `cpath`.
void package_set_paths(lua_State *L, Table *table);
