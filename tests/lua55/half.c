// For both_libraries_test.sh: the part of a host that uses one version of Lua. HALF is its name.
// It also runs the file that $HALF_RUNS names.
#include <stdlib.h>

#include "apolune.h"
#include "lauxlib.h"
#include "lualib.h"

#ifndef HALF
#define HALF half
#endif

// The state is left open, so that both runtimes have one, and their threads, at the same time.
lua_State *HALF(void) {
  lua_State *L = luaL_newstate();
  luaL_openlibs(L);
  uint64_t before = 0;
  uint64_t after = 0;
  apolune_counter("cache.misses", &before);
  if (luaL_dostring(L, "local sum = 0 for i = 1, 100 do sum = sum + i end print(_VERSION, sum)")) {
    abort();
  }
  apolune_counter("cache.misses", &after);
  if (getenv("HALF_RUNS") && luaL_dofile(L, getenv("HALF_RUNS"))) abort();
  if (before != 0 || after != 1 || lua_version(L) != LUA_VERSION_NUM) abort();
  return L;
}
