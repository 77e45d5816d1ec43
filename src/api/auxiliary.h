// What the files of the auxiliary library (lauxlib.h) share.
#pragma once

#include "api/index.h"
#include "lauxlib.h"

// Pushes the name under which a loaded module offers the function of `frame`:
// "print" or "string.rep". Returns NULL, with nothing pushed, if there is none.
const char *auxiliary_push_exported_name(lua_State *L, lua_Debug *frame);
