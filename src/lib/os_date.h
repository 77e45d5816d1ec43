// os.date and os.time.
#pragma once

#include "lua.h"

int os_date(lua_State *L);
int os_time(lua_State *L);
