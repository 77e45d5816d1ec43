// Tells tests whether a call ran wholly as machine code, and lets them keep one out of it.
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

// For a hook to call. Returns whether it was machine code that stopped for the event.
static int is_announced(lua_State *L) {
  lua_pushboolean(L, L->hooked_site != 0);
  return 1;
}

static void ignore_event(lua_State *L, lua_Debug *record) { (void)L, (void)record; }

// Calls its first argument with the others in the interpreter, and returns the results. Machine
// code is not entered with so short a count, and a count of 0 is never reached.
static int interpreted(lua_State *L) {
  lua_sethook(L, ignore_event, LUA_MASKCOUNT, 0);
  int status = lua_pcall(L, lua_gettop(L) - 1, LUA_MULTRET, 0);
  lua_sethook(L, NULL, 0, 0);
  return status == LUA_OK ? lua_gettop(L) : lua_error(L);
}

int luaopen_tiers(lua_State *L);
int luaopen_tiers(lua_State *L) {
  static const luaL_Reg functions[] = {{"interprets", interprets},
                                       {"interpreted", interpreted},
                                       {"is_announced", is_announced},
                                       {NULL, NULL}};
  luaL_newlib(L, functions);
  return 1;
}
