// The interactive prompt.
#pragma once

#include "lua.h"

// Reads entries, runs them and prints their results, until the input ends.
void repl_run(lua_State *L);
