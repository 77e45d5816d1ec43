// Each request gets a fresh state from a snapshot, so nothing that it does outlives it. The rules
// are in a shared table, which every state reads in place and a patch changes for all at once.
#include "states.h"

#include <apolune.h>
#include <lauxlib.h>
#include <lualib.h>
#include <stdio.h>

enum { MEMORY_LIMIT_BYTES = 8 << 20 };
static const double CPU_LIMIT_SECONDS = 0.1;

static const char *folder;
static lua_State *control;  // trusted; it publishes and patches the rules
static apolune_Snapshot *snapshot;
static bool keeps_state;
static lua_State *resident;

// Whatever can raise an error runs through this.
static bool run(lua_State *L, lua_CFunction function) {
  if (!L) return false;
  lua_pushcfunction(L, function);
  if (lua_pcall(L, 0, 0, 0) == LUA_OK) return true;
  const char *message = lua_tostring(L, -1);
  fprintf(stderr, "%s\n", message ? message : "an error that is no string");
  lua_pop(L, 1);
  return false;
}

static void load(lua_State *L, const char *name) {
  if (luaL_loadfilex(L, lua_pushfstring(L, "%s/%s", folder, name), "t") != LUA_OK) lua_error(L);
  lua_remove(L, -2);
}

// ---- The rules ----

static int publish_rules(lua_State *L) {
  luaL_openlibs(L);
  load(L, "rules.lua");
  lua_call(L, 0, 1);
  luaL_checktype(L, 1, LUA_TTABLE);
  apolune_publish(L, "rules");
  return 0;
}

// The snapshot refers to the published table itself, so it need not be taken again.
static int patch_rules(lua_State *L) {
  enum { NEW_RULES = 1, RULES, REMOVALS };
  load(L, "rules.lua");
  lua_call(L, 0, 1);
  luaL_checktype(L, NEW_RULES, LUA_TTABLE);
  apolune_shared(L, "rules");
  lua_newtable(L);
  for (lua_pushnil(L); lua_next(L, RULES); lua_pop(L, 1)) {
    lua_copy(L, -2, -1);
    if (lua_rawget(L, NEW_RULES) != LUA_TNIL) continue;
    lua_pushvalue(L, -2);
    lua_rawseti(L, REMOVALS, (lua_Integer)lua_rawlen(L, REMOVALS) + 1);
  }
  apolune_patch(L, RULES, NEW_RULES, REMOVALS);
  return 0;
}

void states_reload_rules(void) {
  if (run(control, patch_rules)) puts("patched the rules");
}

// ---- The application ----

// The limits are part of the snapshot, so they hold in every state from it.
static int take_snapshot(lua_State *L) {
  apolune_opensandbox(L);
  apolune_allowmodules(L, "dkjson, pl.*", NULL, NULL);
  apolune_setmemorylimit(L, MEMORY_LIMIT_BYTES);
  apolune_setcpulimit(L, CPU_LIMIT_SECONDS);
  load(L, "app.lua");
  apolune_shared(L, "rules");
  lua_call(L, 1, 1);
  luaL_checktype(L, 1, LUA_TFUNCTION);
  lua_setfield(L, LUA_REGISTRYINDEX, HANDLER_KEY);
  apolune_Snapshot *taken = apolune_snapshot(L);
  // A state that came from the old one could go on working.
  apolune_freesnapshot(snapshot);
  snapshot = taken;
  return 0;
}

static void close_resident(void) {
  if (resident) lua_close(resident);
  resident = NULL;
}

static bool load_app(void) {
  lua_State *L = luaL_newstate();
  bool is_loaded = run(L, take_snapshot);
  if (L) lua_close(L);
  if (is_loaded) close_resident();
  return is_loaded;
}

void states_reload_app(void) {
  if (load_app()) puts("reloaded the application");
}

// ---- States ----

bool states_open(const char *path, bool is_resident) {
  folder = path;
  keeps_state = is_resident;
  control = luaL_newstate();
  return run(control, publish_rules) && load_app();
}

lua_State *states_take(void) {
  lua_State *L = resident ? resident : apolune_newstatefrom(snapshot, NULL, NULL);
  if (keeps_state) resident = L;
  return L;
}

void states_give_back(lua_State *L) {
  if (L != resident) lua_close(L);
}

void states_close(void) {
  close_resident();
  apolune_freesnapshot(snapshot);
  if (control) lua_close(control);
}
