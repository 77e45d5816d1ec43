// A C module that, like most, works only in a state that has opened it.
#include "lauxlib.h"

static int wrap(lua_State *L) {
  *(lua_Integer *)lua_newuserdatauv(L, sizeof(lua_Integer), 0) = luaL_checkinteger(L, 1);
  luaL_setmetatable(L, "box");
  return 1;
}

static int unwrap(lua_State *L) {
  lua_pushinteger(L, *(lua_Integer *)luaL_checkudata(L, 1, "box"));
  return 1;
}

int luaopen_boxes(lua_State *L) {
  luaL_newmetatable(L, "box");
  lua_newtable(L);
  luaL_setfuncs(L, (const luaL_Reg[]){{"wrap", wrap}, {"unwrap", unwrap}, {NULL, NULL}}, 0);
  lua_pushboolean(L, 1);
  lua_pushcclosure(L, unwrap, 1);
  lua_setfield(L, -2, "closure");
  *(lua_Integer *)lua_newuserdatauv(L, sizeof(lua_Integer), 0) = 0;
  luaL_setmetatable(L, "box");
  lua_setfield(L, -2, "zero");
  return 1;
}
