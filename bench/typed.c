// What a hot loop pays to call a small C function: through the standard API, or with -DWITH_APOLUNE
// as one of Apolune's typed functions.
#include <lauxlib.h>
#include <lua.h>
#include <lualib.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { CALL_COUNT = 20000000 };

static lua_Number add(lua_Number a, lua_Number b) { return a + b; }
static lua_Integer bump(lua_Integer *counter, lua_Integer step) { return *counter += step; }

#ifdef WITH_APOLUNE
#include <apolune.h>

static void push_functions(lua_State *L) {
  apolune_pushtyped(L, (apolune_Typed)add, "number(number, number)");
  apolune_pushtyped(L, (apolune_Typed)bump, "integer(Counter, integer)");
}
#else
static int call_add(lua_State *L) {
  lua_pushnumber(L, add(luaL_checknumber(L, 1), luaL_checknumber(L, 2)));
  return 1;
}

static int call_bump(lua_State *L) {
  lua_pushinteger(L, bump(luaL_checkudata(L, 1, "Counter"), luaL_checkinteger(L, 2)));
  return 1;
}

static void push_functions(lua_State *L) {
  lua_pushcfunction(L, call_add);
  lua_pushcfunction(L, call_bump);
}
#endif

// It is the whole process's CPU time, so compiling is paid for too.
static void measure(lua_State *L, const char *name, const char *source) {
  clock_t start = clock();
  if (luaL_dostring(L, source)) {
    fprintf(stderr, "%s\n", lua_tostring(L, -1));
    exit(1);
  }
  printf("%s %.2f\n", name, (double)(clock() - start) / CLOCKS_PER_SEC * 1e9 / CALL_COUNT);
}

int main(void) {
  lua_State *L = luaL_newstate();
  if (!L) return 1;
  luaL_openlibs(L);
  lua_pushinteger(L, CALL_COUNT);
  lua_setglobal(L, "N");
  *(lua_Integer *)lua_newuserdata(L, sizeof(lua_Integer)) = 0;
  luaL_newmetatable(L, "Counter");
  lua_setmetatable(L, -2);
  lua_setglobal(L, "counter");
  push_functions(L);
  lua_setglobal(L, "bump");
  lua_setglobal(L, "add");
  measure(L, "floats_ns",
          "local f, sum = add, 0.0 for _ = 1, N do sum = f(sum, 1.5) end assert(sum == N * 1.5)");
  measure(L, "userdata_ns",
          "local f, c, last = bump, counter for _ = 1, N do last = f(c, 2) end "
          "assert(last == N * 2)");
  measure(L, "method_ns",
          "local c, last = counter getmetatable(c).__index = {bump = bump} "
          "for _ = 1, N do last = c:bump(-2) end assert(last == 0)");
  lua_close(L);
  return 0;
}
