// States from one snapshot are changed at random, on several threads. Each must tell the same story
// as a state that was prepared the slow way and changed alike. world.lua has what they do.
#include <pthread.h>
#include <stdio.h>

#include "heap/verify.h"
#include "model/thread.h"
#include "support/host.h"
#include "support/table_operations.h"

enum { THREAD_COUNT = 3, STATES_PER_THREAD = 3, USUAL_WORLD_COUNT = 12 };

// ---- The table `api` ----

static int give_upvalue(lua_State *L) {
  lua_pushvalue(L, lua_upvalueindex(1));
  if (lua_gettop(L) > 1) lua_copy(L, 1, lua_upvalueindex(1));
  return 1;
}

static int make_closure(lua_State *L) {
  lua_pushcclosure(L, give_upvalue, 1);
  return 1;
}

static int box(lua_State *L) {
  *(lua_Integer *)lua_newuserdatauv(L, sizeof(lua_Integer), 1) = lua_tointeger(L, 1);
  luaL_setmetatable(L, "box");
  lua_insert(L, 2);
  lua_setiuservalue(L, 2, 1);
  return 1;
}

static int unbox(lua_State *L) {
  lua_pushinteger(L, (*(lua_Integer *)luaL_checkudata(L, 1, "box"))++);
  return 1;
}

// ---- States ----

static bool call(lua_State *L, const char *name, int seed) {
  lua_getglobal(L, name);
  lua_pushinteger(L, seed);
  if (lua_pcall(L, 1, 1, 0) == LUA_OK) return true;
  fprintf(stderr, "%s(%d): %s\n", name, seed, lua_tostring(L, -1));
  return false;
}

static lua_State *prepare(int world) {
  static const luaL_Reg functions[] = {
      {"closure", make_closure}, {"box", box}, {"unbox", unbox}, {0}};
  lua_State *L = host_open();
  luaL_newmetatable(L, "box");
  apolune_setcopier(L, -1, NULL, NULL);
  if (luaL_loadfile(L, APOLUNE_SOURCE_DIR "/tests/snapshot/world.lua")) abort();
  luaL_newlib(L, functions);
  table_operations_push(L);
  lua_call(L, 2, 0);
  if (!call(L, "prepare", world)) abort();
  lua_settop(L, 0);
  return L;
}

typedef struct Actor {
  pthread_t thread;
  apolune_Snapshot *snapshot;
  int world;
  int first_seed;
  bool has_failed;
} Actor;

static bool stories_agree(lua_State *slow, lua_State *quick, int world, int seed) {
  if (!call(slow, "act", seed) || !call(quick, "act", seed)) return false;
  const char *expected = lua_tostring(slow, -1), *actual = lua_tostring(quick, -1);
  size_t at = 0, line = 0;
  for (; expected[at] && expected[at] == actual[at]; at++) {
    if (expected[at] == '\n') line = at + 1;
  }
  if (expected[at] == actual[at]) return true;
  fprintf(stderr, "world %d, seed %d: expected\n%.300s\nbut got\n%.300s\n", world, seed,
          expected + line, actual + line);
  return false;
}

static void *act(void *data) {
  Actor *actor = data;
  for (int seed = actor->first_seed; seed < actor->first_seed + STATES_PER_THREAD; seed++) {
    lua_State *slow = prepare(actor->world);
    lua_State *quick = apolune_newstatefrom(actor->snapshot, NULL, NULL);
    actor->has_failed |=
        !stories_agree(slow, quick, actor->world, seed) || heap_verify(quick->isolate);
    lua_close(slow);
    lua_close(quick);
  }
  return NULL;
}

static apolune_Snapshot *snapshot_of_world(int world) {
  lua_State *L = prepare(world);
  apolune_Snapshot *snapshot = apolune_snapshot(L);
  lua_close(L);
  if (world % 4) return snapshot;
  // A state that is nearly all blanks makes as good a snapshot.
  L = apolune_newstatefrom(snapshot, NULL, NULL);
  apolune_freesnapshot(snapshot);
  snapshot = apolune_snapshot(L);
  lua_close(L);
  return snapshot;
}

static void each_state_is_as_if_it_had_been_prepared(void **state) {
  (void)state;
  const char *setting = getenv("WORLD_COUNT");
  int world_count = setting ? (int)strtol(setting, NULL, 10) : USUAL_WORLD_COUNT;
  for (int world = 1; world <= world_count; world++) {
    apolune_Snapshot *snapshot = snapshot_of_world(world);
    Actor actors[THREAD_COUNT];
    for (int i = 0; i < THREAD_COUNT; i++) {
      int first_seed = (world * THREAD_COUNT + i) * STATES_PER_THREAD;
      actors[i] = (Actor){.snapshot = snapshot, .world = world, .first_seed = first_seed};
      assert_int_equal(pthread_create(&actors[i].thread, NULL, act, &actors[i]), 0);
    }
    for (int i = 0; i < THREAD_COUNT; i++) pthread_join(actors[i].thread, NULL);
    for (int i = 0; i < THREAD_COUNT; i++) assert_false(actors[i].has_failed);
    apolune_freesnapshot(snapshot);
  }
  assert_true(host_counter("snapshots.filled") > (uint64_t)world_count * 100);
  assert_true(!host_is_eager() || host_compiled_count() > 0);
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(each_state_is_as_if_it_had_been_prepared)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
