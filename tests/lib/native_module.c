// A C module for package_test.lua, with a submodule in the same library.
#include "lauxlib.h"

static int echo(lua_State *L) { return lua_gettop(L); }

static int open_as(lua_State *L, const char *opener) {
  static const luaL_Reg functions[] = {{"echo", echo}, {NULL, NULL}};
  luaL_newlib(L, functions);
  lua_pushfstring(L, "%s(%s)", opener, lua_tostring(L, 1));
  lua_setfield(L, -2, "opened_by");
  return 1;
}

int luaopen_native(lua_State *L) { return open_as(L, "native"); }
int luaopen_native_part(lua_State *L) { return open_as(L, "native_part"); }
