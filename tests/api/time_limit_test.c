// Time limits and interrupts. Nothing here is timed: a limit that fails to hold is a test that
// hangs.
#include <pthread.h>
#include <signal.h>
#include <sys/time.h>
#include <unistd.h>

#include "support/forking.h"
#include "support/host.h"

static const double SHORT_SECONDS = 0.005;
static const char SPIN[] = "while true do end";

static void assert_stopped(lua_State *L, int status, const char *message) {
  assert_string_equal(lua_tostring(L, -1), message);
  assert_int_equal(status, LUA_ERRRUN);
  lua_pop(L, 1);
}

static int run(lua_State *L, const char *source) {
  assert_int_equal(luaL_loadstring(L, source), LUA_OK);
  return lua_pcall(L, 0, 0, 0);
}

static void assert_usable(lua_State *L) {
  int top = lua_gettop(L);
  assert_runs(L,
              "local n = 0 for i = 1, 1000 do n = n + select(2, pcall(math.abs, -i)) end return n");
  assert_int_equal(lua_tointeger(L, -1), 500500);
  lua_settop(L, top);
}

// Calls `stop` with the function of each runaway on top of the stack.
static void for_each_runaway(lua_State *L, void (*stop)(lua_State *L)) {
  assert_runs(L, "return dofile(os.getenv 'APOLUNE_SOURCE_DIR' .. '/bench/runaways.lua')(100000)");
  assert_true(luaL_len(L, 1) > 30);
  for (int i = 1; lua_geti(L, 1, i) != LUA_TNIL; i++, lua_settop(L, 1)) {
    lua_getfield(L, 2, "name");
    print_message("%s\n", lua_tostring(L, -1));
    lua_getfield(L, 2, "text");
    assert_runs(L, lua_tostring(L, -1));
    stop(L);
    // The finalizers that one of them leaves.
    apolune_settimelimit(L, SHORT_SECONDS);
    lua_gc(L, LUA_GCCOLLECT);
    apolune_settimelimit(L, 0);
    assert_usable(L);
  }
}

static void stop_by_time(lua_State *L) {
  uint64_t stops = host_counter("limits.time");
  apolune_settimelimit(L, SHORT_SECONDS);
  assert_stopped(L, lua_pcall(L, 0, 0, 0), "time limit exceeded");
  assert_int_equal(host_counter("limits.time"), stops + 1);
}

static void every_runaway_meets_the_time_limit(void **state) {
  for_each_runaway(*state, stop_by_time);
}

static void *interrupt_soon(void *L) {
  usleep(5000);
  apolune_interrupt(L, true);
  return NULL;
}

static void stop_by_interrupt(lua_State *L) {
  uint64_t stops = host_counter("limits.interrupts");
  pthread_t thread;
  assert_int_equal(pthread_create(&thread, NULL, interrupt_soon, L), 0);
  assert_stopped(L, lua_pcall(L, 0, 0, 0), "interrupted");
  pthread_join(thread, NULL);
  assert_int_equal(host_counter("limits.interrupts"), stops + 1);
}

static void another_thread_interrupts_every_runaway(void **state) {
  for_each_runaway(*state, stop_by_interrupt);
}

static lua_State *signalled;

static void on_alarm(int number) {
  (void)number;
  apolune_interrupt(signalled, true);
}

static void a_signal_handler_interrupts(void **state) {
  lua_State *L = signalled = *state;
  sigaction(SIGALRM, &(struct sigaction){.sa_handler = on_alarm}, NULL);
  static const char *const sources[] = {"while true do os.clock() end",
                                        "require('apolune').channel():receive()"};
  for (size_t i = 0; i < sizeof sources / sizeof *sources; i++) {
    setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = 20000}, NULL);
    assert_stopped(L, run(L, sources[i]), "interrupted");
  }
}

static void an_interrupt_waits_for_a_call_unless_it_is_withdrawn(void **state) {
  lua_State *L = *state;
  assert_int_equal(luaL_loadstring(L, "has_run = true"), LUA_OK);
  apolune_interrupt(L, true);
  for (int i = 0; i < 10000; i++, lua_pop(L, 1)) lua_newtable(L);
  assert_stopped(L, lua_pcall(L, 0, 0, 0), "interrupted");
  assert_int_equal(lua_getglobal(L, "has_run"), LUA_TNIL);
  apolune_interrupt(L, true);
  apolune_interrupt(L, false);
  assert_usable(L);
}

static void time_between_calls_does_not_count(void **state) {
  lua_State *L = *state;
  assert_runs(L, "function step() end");
  apolune_settimelimit(L, 1);
  for (int i = 0; i < 12; i++, usleep(100000)) assert_runs(L, "step()");
}

static void each_resume_by_the_host_is_a_call(void **state) {
  lua_State *L = *state, *thread = lua_newthread(L);
  assert_int_equal(luaL_loadstring(thread, "pcall(function() while true do end end)"), LUA_OK);
  apolune_settimelimit(L, SHORT_SECONDS);
  int count;
  assert_stopped(thread, lua_resume(thread, L, 0, &count), "time limit exceeded");
  apolune_settimelimit(L, 0);
  assert_usable(L);
}

static int swallow(lua_State *L) {
  assert_int_equal(lua_pcall(L, 0, 0, 0), LUA_ERRRUN);
  return 0;
}

static void a_c_function_cannot_hide_a_stop(void **state) {
  lua_State *L = *state;
  lua_register(L, "swallow", swallow);
  lua_pushcfunction(L, swallow);
  assert_int_equal(luaL_loadstring(L, SPIN), LUA_OK);
  apolune_settimelimit(L, SHORT_SECONDS);
  assert_stopped(L, lua_pcall(L, 1, 0, 0), "time limit exceeded");
  assert_stopped(L, run(L, "swallow(function() while true do end end) went_on = true"),
                 "time limit exceeded");
  assert_int_equal(lua_getglobal(L, "went_on"), LUA_TNIL);
}

static void only_a_handler_in_c_sees_the_stop(void **state) {
  lua_State *L = *state;
  assert_runs(L,
              "return debug.traceback, function() was_handled = true end, "
              "coroutine.wrap(load('while true do end'))");
  assert_int_equal(luaL_loadbuffer(L, SPIN, strlen(SPIN), "=spin"), LUA_OK);
  apolune_settimelimit(L, 0.1);
  lua_pushvalue(L, 4);
  assert_int_equal(lua_pcall(L, 0, 0, 1), LUA_ERRRUN);
  assert_non_null(strstr(lua_tostring(L, -1), "time limit exceeded\nstack traceback:\n\tspin:1:"));
  for (int handler = 2; handler <= 3; handler++) {
    lua_pushvalue(L, 4);
    assert_stopped(L, lua_pcall(L, 0, 0, handler), "time limit exceeded");
  }
  assert_int_equal(lua_getglobal(L, "was_handled"), LUA_TNIL);
}

static void a_stopped_sort_loses_nothing(void **state) {
  lua_State *L = *state;
  assert_runs(L, "items = {} for i = 1, 200000 do items[i] = tostring(i * 7919 % 200000) end");
  apolune_settimelimit(L, SHORT_SECONDS);
  assert_stopped(L, run(L, "table.sort(items) while true do end"), "time limit exceeded");
  apolune_settimelimit(L, 0);
  assert_runs(L,
              "collectgarbage() local seen = {}"
              "for _, item in ipairs(items) do assert(not seen[item]) seen[item] = true end");
}

static int closed_count;

static int count_closing(lua_State *L) {
  (void)L;
  closed_count++;
  return 0;
}

static void closing_ends_and_runs_the_finalizers_in_c(void **state) {
  (void)state;
  lua_State *L = host_open();
  lua_register(L, "count_closing", count_closing);
  assert_runs(L,
              "kept = {} for i = 1, 1000 do"
              "  kept[i] = setmetatable({}, { __gc = i % 2 == 0 and count_closing or load 'while "
              "true do end' })"
              "end");
  uint64_t stops = host_counter("limits.time");
  apolune_settimelimit(L, SHORT_SECONDS);
  lua_close(L);
  assert_int_equal(closed_count, 500);
  assert_int_equal(host_counter("limits.time"), stops + 1);
}

static int spin_in_child(void *L) {
  apolune_settimelimit(L, SHORT_SECONDS);
  return luaL_dostring(L, SPIN) && strstr(lua_tostring(L, -1), "time limit") ? 0 : 1;
}

static void the_limit_holds_in_a_forked_child(void **state) {
  if (!CHILD_CAN_START_THREADS) skip();
  assert_int_equal(spin_in_child(*state), 0);
  assert_int_equal(host_in_child(spin_in_child, *state), 0);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      HOT_TEST(every_runaway_meets_the_time_limit),
      HOT_TEST(another_thread_interrupts_every_runaway),
      HOST_TEST(a_signal_handler_interrupts),
      HOST_TEST(an_interrupt_waits_for_a_call_unless_it_is_withdrawn),
      HOST_TEST(time_between_calls_does_not_count),
      HOST_TEST(each_resume_by_the_host_is_a_call),
      HOST_TEST(a_c_function_cannot_hide_a_stop),
      HOST_TEST(only_a_handler_in_c_sees_the_stop),
      HOST_TEST(a_stopped_sort_loses_nothing),
      cmocka_unit_test(closing_ends_and_runs_the_finalizers_in_c),
      HOST_TEST(the_limit_holds_in_a_forked_child),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
