// Running the user's code: an error gains a traceback, and Ctrl-C becomes an error.
#pragma once

#include "base/attributes.h"
#include "lua.h"

// Like lua_pcall(). On false, a message is on top of the stack.
bool execute_call(lua_State *L, int argument_count, int result_count);

// Pops a message and writes it to standard error, after the program's name unless that is NULL.
void execute_report(lua_State *L, const char *program);
