// What the files of the auxiliary library (lauxlib.h) share.
#pragma once

#include "api/index.h"
#include "lauxlib.h"

// Pushes the name under which a loaded module offers the function of `frame`:
// "print" or "string.rep". Returns NULL, with nothing pushed, if there is none.
const char *auxiliary_push_exported_name(lua_State *L, lua_Debug *frame);

// luaL_newstate(), with warnings off in every version of Lua.
lua_State *auxiliary_new_quiet_state(void);

// Where a state's warnings go. They are printed by luaL_newstate()'s function, once it is turned
// on.
typedef enum { WARNINGS_ARE_DROPPED, WARNINGS_ARE_PRINTED, WARNINGS_GO_TO_HOST } WarningRoute;
WarningRoute auxiliary_warning_route(const lua_State *L);

// Prints one whole warning as that function does. Any thread may call it.
void auxiliary_print_warning(const char *const *pieces, size_t count);
