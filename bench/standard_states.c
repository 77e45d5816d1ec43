// The states of examples/server through the standard API alone, so that other Luas can serve the
// same requests. A fresh state loads everything again. There is no sandbox and there are no limits.
#include <lauxlib.h>
#include <lualib.h>
#include <stdio.h>
#include <stdlib.h>

#include "../examples/server/states.h"

static const char *folder;
static lua_State *resident;

static void run_file(lua_State *L, const char *name, int argument_count) {
  int status = luaL_loadfile(L, lua_pushfstring(L, "%s/%s", folder, name));
  lua_remove(L, -2);
  lua_insert(L, -1 - argument_count);
  if (status == 0 && lua_pcall(L, argument_count, 1, 0) == 0) return;
  fprintf(stderr, "%s cannot be loaded\n", name);
  exit(EXIT_FAILURE);
}

static lua_State *prepare(void) {
  lua_State *L = luaL_newstate();
  if (!L) return NULL;
  luaL_openlibs(L);
  run_file(L, "rules.lua", 0);
  run_file(L, "app.lua", 1);
  lua_setfield(L, LUA_REGISTRYINDEX, HANDLER_KEY);
  return L;
}

bool states_open(const char *path, bool is_resident) {
  folder = path;
  resident = is_resident ? prepare() : NULL;
  return resident || !is_resident;
}

void states_reload_app(void) { fputs("this server does not reload\n", stderr); }
void states_reload_rules(void) { states_reload_app(); }

lua_State *states_take(void) { return resident ? resident : prepare(); }

void states_give_back(lua_State *L) {
  if (L != resident) lua_close(L);
}

void states_close(void) {
  if (resident) lua_close(resident);
}
