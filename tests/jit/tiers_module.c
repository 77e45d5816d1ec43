// Tells support/jit.lua whether a call ran wholly as machine code.
#include "lauxlib.h"
#include "model/isolate.h"

// Calls its argument, and returns whether the interpreter ran any call or loop iteration meanwhile.
// The answer holds under --jit=eager, where each of those is a sample and each sample advances the
// seed that spaces them.
static int interprets(lua_State *L) {
  uint32_t seed = L->isolate->tiering.seed;
  lua_settop(L, 1);
  lua_call(L, 0, 0);
  lua_pushboolean(L, L->isolate->tiering.seed != seed);
  return 1;
}

int luaopen_tiers(lua_State *L);
int luaopen_tiers(lua_State *L) {
  static const luaL_Reg functions[] = {{"interprets", interprets}, {NULL, NULL}};
  luaL_newlib(L, functions);
  return 1;
}
