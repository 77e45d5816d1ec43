// Deciding whether an isolate stops, and serving the client while it is stopped. Both run on the
// isolate's own thread, and are for model/upper_layers.h.
#pragma once

#include "base/attributes.h"
#include "lua.h"

void stops_reach_line(lua_State *L, int line, bool ends_step);
void stops_meet_error(lua_State *L);
