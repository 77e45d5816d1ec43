// What the debug interface offers the rest of the API.
#pragma once

#include "model/script.h"

// Fills in what the option 'S' of lua_getinfo() does. `info` is NULL for a C function.
void debug_describe_source(const FunctionInfo *info, lua_Debug *record);
