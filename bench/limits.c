// How long after its time limit each runaway of runaways.lua is stopped: the median and the worst
// of several runs, in milliseconds. Run it from this folder.
#include <apolune.h>
#include <lauxlib.h>
#include <lualib.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { RUN_COUNT = 7, LIMIT_MILLISECONDS = 50 };

static double now_milliseconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

static void check(lua_State *L, int holds) {
  if (holds) return;
  fprintf(stderr, "%s\n", lua_tostring(L, -1));
  exit(1);
}

static double overrun_milliseconds(const char *text) {
  lua_State *L = luaL_newstate();
  luaL_openlibs(L);
  check(L, luaL_dostring(L, text) == LUA_OK);
  apolune_settimelimit(L, LIMIT_MILLISECONDS / 1e3);
  double start = now_milliseconds();
  int status = lua_pcall(L, 0, 0, 0);
  double overrun = now_milliseconds() - start - LIMIT_MILLISECONDS;
  check(L, status == LUA_ERRRUN && strstr(lua_tostring(L, -1), "time limit") && overrun >= 0);
  lua_close(L);
  return overrun;
}

static int compare(const void *a, const void *b) {
  return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

int main(void) {
  lua_State *L = luaL_newstate();
  luaL_openlibs(L);
  check(L, luaL_dostring(L, "return dofile('runaways.lua')(3000000)") == LUA_OK);
  for (int i = 1; lua_geti(L, 1, i) != LUA_TNIL; i++, lua_settop(L, 1)) {
    lua_getfield(L, 2, "name");
    lua_getfield(L, 2, "text");
    double overruns[RUN_COUNT];
    for (int run = 0; run < RUN_COUNT; run++)
      overruns[run] = overrun_milliseconds(lua_tostring(L, 4));
    qsort(overruns, RUN_COUNT, sizeof *overruns, compare);
    printf("%s\t%.1f\t%.1f\n", lua_tostring(L, 3), overruns[RUN_COUNT / 2],
           overruns[RUN_COUNT - 1]);
  }
  lua_close(L);
  return 0;
}
