// Threads that race on one script, and background loads that meet fork() and exit().
#include <pthread.h>
#include <sched.h>
#include <unistd.h>

#include "support/scripts.h"

enum { THREAD_COUNT = 4, ISOLATES_PER_THREAD = 12 };

static const char racer[] =
    "local apolune, seed = require 'apolune', ...\n"
    "math.randomseed(seed)\n"
    "local text = [[\n"
    "  local function twice(n) return n * 2 end\n"
    "  local function sum(n) local s = 0 for i = 1, n do s = s + twice(i) coroutine.yield() end "
    "return s end\n"
    "  return sum]]\n"
    "local data = apolune.dumpcache(load(text, '=raced'))\n"
    "local ways = {\n"
    "  function() return load(text, '=raced') end,\n"
    "  function() return apolune.loadcached(text, data, '=raced') end,\n"
    "  function() return apolune.startload('=raced'):feed(text:sub(1, "
    "60)):feed(text:sub(61)):finish() end,\n"
    "  function() return apolune.startload('=raced', 't', data):feed(text, true):finish() end,\n"
    "}\n"
    "local function cancel() apolune.startload('=raced'):feed(text):cancel() end\n"
    "local upsets = {apolune.flush, collectgarbage, collectgarbage, cancel}\n"
    "for _ = 1, 12 do\n"
    "  local step = coroutine.wrap(ways[math.random(#ways)]()())\n"
    "  for _ = 1, 3 do step(3) upsets[math.random(#upsets)]() end\n"
    "  assert(step() == 12)\n"
    "  step = nil\n"
    "  upsets[math.random(#upsets)]()\n"
    "end";

static void *race(void *seed) {
  for (int i = 0; i < ISOLATES_PER_THREAD; i++) {
    lua_State *L = host_open();
    int status = luaL_loadstring(L, racer);
    lua_pushinteger(L, (intptr_t)seed * ISOLATES_PER_THREAD + i);
    if (status != LUA_OK || lua_pcall(L, 1, 0, 0) != LUA_OK) return (void *)lua_tostring(L, -1);
    lua_close(L);
  }
  return NULL;
}

static void run_race(void) {
  pthread_t threads[THREAD_COUNT];
  for (intptr_t i = 0; i < THREAD_COUNT; i++) {
    assert_int_equal(pthread_create(&threads[i], NULL, race, (void *)i), 0);
  }
  for (int i = 0; i < THREAD_COUNT; i++) {
    void *error;
    assert_int_equal(pthread_join(threads[i], &error), 0);
    if (error) fail_msg("%s", (char *)error);
  }
}

static void threads_load_run_and_flush_one_script(void **state) {
  (void)state;
  counters_mark();
  // A flush needs every holder to review the script in time, which one race may never bring about.
  for (int i = 0; i < 50 && !counted("cache.flushed"); i++) run_race();
  assert_true(counted("cache.hits") > 0 && counted("cache.revived") > 0);
  assert_true(counted("cache.flushed") > 0 && counted("cache.background") > 0);
  // The thread of a cancelled load frees what it has made in its own time.
  host_empty_cache();
  for (int i = 0; i < 5000 && memory_in_use_bytes(MEMORY_SCRIPTS); i++) usleep(1000);
  assert_int_equal(memory_in_use_bytes(MEMORY_SCRIPTS), 0);
}

typedef struct Pending {
  lua_State *L;
  apolune_Load *load;
} Pending;

static int finish_pending(void *data) {
  const Pending *pending = data;
  apolune_feedload(pending->load, "return a + 2", 12, 1);
  while (!apolune_pollload(pending->load)) sched_yield();
  if (apolune_finishload(pending->L, pending->load, NULL) != LUA_OK) return -1;
  lua_call(pending->L, 0, 1);
  return (int)lua_tointeger(pending->L, -1);
}

static Pending start_pending(lua_State *L) {
  counters_mark();
  Pending pending = {L, apolune_startload(L, "=pending", NULL, NULL, 0)};
  apolune_feedload(pending.load, "local a = 40\n ", 14, 0);
  while (!counted("cache.streamed")) sched_yield();
  return pending;
}

// The child cannot free what the lost thread had made, so it leaves without a check for leaks.
static int finish_and_leave(void *pending) { _exit(finish_pending(pending)); }

static void both_sides_of_a_fork_finish_a_load(void **state) {
  Pending pending = start_pending(*state);
  usleep(50000);  // a sanitizer's allocator must not be in use across fork()
  assert_int_equal(host_in_child(finish_and_leave, &pending), 42);
  assert_int_equal(finish_pending(&pending), 42);
}

static int exit_while_loading(void *L) {
  start_pending(L);
  exit(7);
}

static void a_waiting_load_does_not_delay_exit(void **state) {
  assert_int_equal(host_in_child(exit_while_loading, *state), 7);
}

static void a_load_outlives_the_state_that_started_it(void **state) {
  lua_State *starter = host_open();
  Pending pending = start_pending(starter);
  lua_close(starter);
  pending.L = *state;
  assert_int_equal(finish_pending(&pending), 42);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      HOST_TEST(a_waiting_load_does_not_delay_exit),
      HOST_TEST(both_sides_of_a_fork_finish_a_load),
      HOST_TEST(a_load_outlives_the_state_that_started_it),
      cmocka_unit_test(threads_load_run_and_flush_one_script),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
