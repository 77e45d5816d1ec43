// What a clean state with many modules costs: prepared each time through the standard API, or with
// -DWITH_APOLUNE from a snapshot. The argument is the Lua code that prepares it.
#include <lauxlib.h>
#include <lua.h>
#include <lualib.h>
#include <stdio.h>
#include <stdlib.h>

#include "measures.h"

enum { KEPT_STATE_COUNT = 300 };
static const double TIMED_NS = 3e8;

static const char DEFINE_WORK[] =
    "function little() "
    "  assert(require('dkjson').encode { id = 7 } == '{\"id\":7}') end "
    "function everything() "
    "  local seen = {} "
    "  local function visit(value) "
    "    if type(value) ~= 'table' or seen[value] then return end "
    "    seen[value] = true "
    "    for _, inner in next, value do visit(inner) end "
    "  end "
    "  visit(_G) end";

static const char *preparation;

static lua_State *prepare(void) {
  lua_State *L = luaL_newstate();
  if (!L) exit(1);
  luaL_openlibs(L);
  if (!luaL_dostring(L, preparation) && !luaL_dostring(L, DEFINE_WORK)) return L;
  fprintf(stderr, "%s\n", lua_tostring(L, -1));
  exit(1);
}

#ifdef WITH_APOLUNE
#include <apolune.h>

static lua_State *clean_state(void) {
  static apolune_Snapshot *snapshot;
  if (!snapshot) snapshot = apolune_snapshot(prepare());
  lua_State *L = apolune_newstatefrom(snapshot, NULL, NULL);
  if (!L) exit(1);
  return L;
}
#else
static lua_State *clean_state(void) { return prepare(); }
#endif

static lua_State *state_after(const char *work) {
  lua_State *L = clean_state();
  if (!work) return L;
  lua_getglobal(L, work);
  lua_call(L, 0, 0);
  return L;
}

// The clock is read ever more rarely, since that costs about as much as a state.
static void measure_time(const char *name, const char *work) {
  double start = cpu_ns();
  long count = 0;
  while (cpu_ns() - start < TIMED_NS) {
    for (long end = count + count / 4 + 1; count < end; count++) lua_close(state_after(work));
  }
  printf("%s %.2f\n", name, (cpu_ns() - start) / (double)count / 1e3);
}

// The states are never closed, so that the next measurement cannot use their memory again.
static void measure_size(const char *name, const char *work) {
  double before = resident_bytes();
  for (int i = 0; i < KEPT_STATE_COUNT; i++) lua_gc(state_after(work), LUA_GCCOLLECT, 0);
  printf("%s %.1f\n", name, (resident_bytes() - before) / KEPT_STATE_COUNT / 1e3);
}

int main(int argc, char **argv) {
  if (argc != 2) return fputs("usage: snapshot LUA_CODE\n", stderr), 2;
  preparation = argv[1];
  lua_close(clean_state());
  measure_time("unused_us", NULL);
  measure_time("little_us", "little");
  measure_size("little_kb", "little");
  measure_time("everything_us", "everything");
  measure_size("everything_kb", "everything");
  return 0;
}
