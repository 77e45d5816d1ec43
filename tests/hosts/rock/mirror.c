// A C module as its author would write it.
#include <lauxlib.h>

static int mirror_text(lua_State *L) {
  size_t length;
  const char *text = luaL_checklstring(L, 1, &length);
  luaL_Buffer buffer;
  luaL_buffinit(L, &buffer);
  while (length > 0) luaL_addchar(&buffer, text[--length]);
  luaL_pushresult(&buffer);
  return 1;
}

int luaopen_mirror(lua_State *L) {
  static const luaL_Reg functions[] = {{"text", mirror_text}, {NULL, NULL}};
  luaL_newlib(L, functions);
  return 1;
}
