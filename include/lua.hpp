// All of the Lua API, for C++. Each header declares its own C linkage.
#pragma once

#include "lauxlib.h"
#include "lua.h"
#include "lualib.h"
