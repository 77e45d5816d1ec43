// The table that debug.getinfo returns.
#pragma once

#include "lib/library.h"

// Pushes it, for `function` if that is one and otherwise for the frame that `record` names. False,
// with nothing pushed, if there is an unknown letter among `options`.
bool debug_push_information(lua_State *L, Value function, lua_Debug *record, const char *options);
