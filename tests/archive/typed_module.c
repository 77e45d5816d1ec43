// Typed C functions for warm_test.sh and tests/jit/ir.
#include "apolune.h"
#include "lauxlib.h"

static lua_Integer twice(lua_Integer number) { return 2 * number; }
static lua_Integer thrice(lua_Integer number) { return 3 * number; }
static lua_Number half(lua_Number number) { return number / 2; }

static void add(lua_State *L, const char *name, apolune_Typed function, const char *signature) {
  apolune_pushtyped(L, function, signature);
  lua_setfield(L, -2, name);
}

int luaopen_typed(lua_State *L) {
  lua_newtable(L);
  add(L, "twice", (apolune_Typed)twice, "integer(integer)");
  add(L, "thrice", (apolune_Typed)thrice, "integer(integer)");
  add(L, "half", (apolune_Typed)half, "number(number)");
  return 1;
}
