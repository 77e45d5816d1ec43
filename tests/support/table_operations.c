#include "support/table_operations.h"

#include <stdlib.h>

#include "lauxlib.h"

enum { NUMBER = 1, TABLE, KEY, OTHER };

static void push(lua_State *L, int index) { lua_pushvalue(L, index); }

// KEY and OTHER are on top of the stack, as the functions that store expect.
// clang-format off
#define API_OPERATIONS(X) \
  X(lua_getfield(L, TABLE, "a")) \
  X(lua_geti(L, TABLE, 1)) \
  X(push(L, KEY), lua_gettable(L, TABLE)) \
  X(push(L, KEY), lua_rawget(L, TABLE)) \
  X(lua_rawgeti(L, TABLE, 2)) \
  X(lua_rawgetp(L, TABLE, NULL)) \
  X(lua_pushnil(L), lua_next(L, TABLE)) \
  X(lua_pushinteger(L, (lua_Integer)lua_rawlen(L, TABLE))) \
  X(lua_len(L, TABLE)) \
  X(lua_pushinteger(L, luaL_len(L, TABLE))) \
  X(lua_getmetatable(L, TABLE)) \
  X(luaL_getmetafield(L, TABLE, "__name")) \
  X(luaL_callmeta(L, TABLE, "__unm")) \
  X(lua_pushboolean(L, lua_compare(L, TABLE, OTHER, LUA_OPEQ))) \
  X(lua_pushboolean(L, lua_compare(L, TABLE, OTHER, LUA_OPLT))) \
  X(push(L, TABLE), lua_arith(L, LUA_OPADD)) \
  X(push(L, TABLE), lua_concat(L, 2)) \
  X(push(L, TABLE), lua_toclose(L, -1)) \
  X(lua_setfield(L, TABLE, "b")) \
  X(lua_seti(L, TABLE, 2)) \
  X(lua_settable(L, TABLE)) \
  X(lua_rawset(L, TABLE)) \
  X(lua_rawseti(L, TABLE, 3)) \
  X(lua_rawsetp(L, TABLE, NULL)) \
  X(lua_pushnil(L), lua_setmetatable(L, TABLE)) \
  X(lua_newtable(L), push(L, TABLE), lua_setmetatable(L, -2), lua_getfield(L, -1, "a"))
// clang-format on

// use(number, t, key, other) returns all that the operation leaves on the stack.
static int use(lua_State *L) {
  if (!lua_istable(L, TABLE)) return 0;
  lua_Integer left = lua_tointeger(L, NUMBER);
#define AS_CASE(...) \
  if (--left == 0) __VA_ARGS__;
  API_OPERATIONS(AS_CASE)
#undef AS_CASE
  return lua_gettop(L) - NUMBER;
}

void table_operations_push(lua_State *L) {
  if (luaL_loadfile(L, APOLUNE_SOURCE_DIR "/tests/support/table_operations.lua")) abort();
  lua_pushcfunction(L, use);
#define AS_TEXT(...) #__VA_ARGS__,
  static const char *const texts[] = {API_OPERATIONS(AS_TEXT)};
#undef AS_TEXT
  int count = (int)(sizeof texts / sizeof *texts);
  luaL_checkstack(L, count, NULL);
  for (int i = 0; i < count; i++) lua_pushstring(L, texts[i]);
  lua_call(L, 1 + count, 1);
}
