// Uses all of apolune.h.
#include <apolune.h>
#include <lauxlib.h>
#include <string.h>

int main(void) {
  uint64_t before = 0, after = 0;
  lua_State *L = luaL_newstate();
  apolune_counter("gc.major", &before);
  lua_gc(L, LUA_GCCOLLECT);
  int is_known = apolune_counter("gc.major", &after);
  lua_close(L);
  return !is_known || after <= before || apolune_counter("gc", &after) ||
         strcmp(apolune_version(), APOLUNE_VERSION) != 0;
}
