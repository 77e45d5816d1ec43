#include "lib/base_collector.h"

#include "lib/library.h"

// clang-format off
#define COMMON_OPTIONS(X) \
  X("collect", LUA_GCCOLLECT) X("count", LUA_GCCOUNT) X("step", LUA_GCSTEP) \
  X("stop", LUA_GCSTOP) X("restart", LUA_GCRESTART) X("isrunning", LUA_GCISRUNNING) \
  X("generational", LUA_GCGEN) X("incremental", LUA_GCINC)
// clang-format on

// ask_collector() calls lua_gc() with the further arguments that the option takes.

#if DIALECT_HAS_COLLECTOR_PARAMETERS

#define OPTIONS(X) COMMON_OPTIONS(X) X("param", LUA_GCPARAM)

static int ask_collector(lua_State *L, int option) {
  static const char *const parameters[LUA_GCPN + 1] = {
      [LUA_GCPMINORMUL] = "minormul",     [LUA_GCPMAJORMINOR] = "majorminor",
      [LUA_GCPMINORMAJOR] = "minormajor", [LUA_GCPPAUSE] = "pause",
      [LUA_GCPSTEPMUL] = "stepmul",       [LUA_GCPSTEPSIZE] = "stepsize",
  };
  if (option == LUA_GCSTEP) return lua_gc(L, option, (size_t)optional_integer(L, 2, 0));
  if (option != LUA_GCPARAM) return lua_gc(L, option);
  int parameter = luaL_checkoption(L, 2, NULL, parameters);
  return lua_gc(L, option, parameter, (int)optional_integer(L, 3, -1));
}

#else

#define OPTIONS(X) COMMON_OPTIONS(X) X("setpause", LUA_GCSETPAUSE) X("setstepmul", LUA_GCSETSTEPMUL)

static int ask_collector(lua_State *L, int option) {
  static const uint8_t counts[] = {
      [LUA_GCSTEP] = 1, [LUA_GCSETPAUSE] = 1, [LUA_GCSETSTEPMUL] = 1,
      [LUA_GCGEN] = 2,  [LUA_GCINC] = 3,
  };
  int settings[3] = {0};
  for (int i = 0; i < counts[option]; i++) settings[i] = (int)optional_integer(L, 2 + i, 0);
  return lua_gc(L, option, settings[0], settings[1], settings[2]);
}

#endif

static int check_option(lua_State *L) {
#define AS_NAME(name, option) name,
  static const char *const names[] = {OPTIONS(AS_NAME) NULL};
#undef AS_NAME
#define AS_OPTION(name, option) option,
  static const int options[] = {OPTIONS(AS_OPTION)};
#undef AS_OPTION
  return options[luaL_checkoption(L, 1, "collect", names)];
}

int base_collectgarbage(lua_State *L) {
  int option = check_option(L), answer = ask_collector(L, option);
  if (answer == -1) return return_nil(L);  // asked from a finalizer
  if (option == LUA_GCCOUNT) return return_float(L, answer + lua_gc(L, LUA_GCCOUNTB) / 1024.0);
  if (option == LUA_GCSTEP || option == LUA_GCISRUNNING) return return_boolean(L, answer);
  if (option != LUA_GCGEN && option != LUA_GCINC) return return_integer(L, answer);
  return return_text(L, answer == LUA_GCGEN ? "generational" : "incremental");
}
