// The debug interface, and hooks that stop running code.
#include <pthread.h>
#include <signal.h>
#include <time.h>
#include <unistd.h>

#include "support/host.h"

// Describes its caller, and adds 1000 to the first local of the caller's caller.
static int inspect(lua_State *L) {
  lua_Debug caller, outer;
  assert_true(lua_getstack(L, 1, &caller) && lua_getstack(L, 2, &outer));
  assert_true(lua_getinfo(L, "nSlu", &caller));
  assert_string_equal(lua_getlocal(L, &outer, 1), "sum");
  lua_pushinteger(L, lua_tointeger(L, -1) + 1000);
  lua_setlocal(L, &outer, 1);
  const char *name = lua_getlocal(L, &caller, 1);
  lua_pushfstring(L, "%s %s %s:%d %d %s=%s", caller.namewhat, caller.name, caller.what,
                  caller.currentline, caller.nparams, name, lua_tostring(L, -1));
  lua_setglobal(L, "seen");
  return 0;
}

static void frames_are_visible_in_a_hot_loop(void **state) {
  lua_State *L = *state;
  lua_register(L, "inspect", inspect);
  assert_runs(L,
              "local sum = 0\n"
              "local function inner(i) if i % 400 == 0 then inspect() end end\n"
              "for i = 1, 1000 do inner(i) sum = sum + 1 end\n"
              "return sum, seen");
  assert_stack(L, "3000 local inner Lua:2 1 i=800");
}

static void functions_show_their_upvalues(void **state) {
  lua_State *L = *state;
  assert_runs(L, "local a, b = 1, 2 return function(x) return a end, function() return b end");
  assert_string_equal(lua_getupvalue(L, 1, 1), "a");
  assert_string_equal(lua_setupvalue(L, 2, 1), "b");
  assert_null(lua_getupvalue(L, 1, 2));
  assert_ptr_not_equal(lua_upvalueid(L, 1, 1), lua_upvalueid(L, 2, 1));
  lua_upvaluejoin(L, 2, 1, 1, 1);
  assert_ptr_equal(lua_upvalueid(L, 1, 1), lua_upvalueid(L, 2, 1));
  lua_pop(L, 1);
  assert_string_equal(lua_getlocal(L, NULL, 1), "x");
  lua_Debug record;
  assert_true(lua_getinfo(L, ">uLf", &record));
  assert_int_equal(record.nups, 1);
  assert_stack(L, "function table");
}

// ---- Stopping a loop ----

static lua_State *looping;

static void stop(lua_State *L, lua_Debug *record) {
  (void)record;
  lua_sethook(L, NULL, 0, 0);
  luaL_error(L, "stopped");
}

static void ask_to_stop(int signal_number) {
  (void)signal_number;
  // NOLINTNEXTLINE(bugprone-signal-handler): being safe here is what is tested.
  lua_sethook(looping, stop, LUA_MASKCOUNT, 1);
}

enum { LOOP_MICROSECONDS = 200000 };

static void assert_is_stopped(const char *source) {
  assert_true(luaL_dostring(looping, source));
  assert_non_null(strstr(lua_tostring(looping, -1), "stopped"));
}

static void a_signal_stops_an_endless_loop(void **state) {
  static const char *const loops[] = {"while true do end", "::again:: goto again",
                                      "local function f() return f() end f()",
                                      "for _ = 1, math.huge do end"};
  looping = *state;
  // ThreadSanitizer holds most other signals back until instrumented code runs.
  signal(SIGPIPE, ask_to_stop);
  timer_t timer;
  timer_create(CLOCK_PROCESS_CPUTIME_ID,
               &(struct sigevent){.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGPIPE}, &timer);
  for (int i = 0; i < 4; i++) {
    timer_settime(timer, 0, &(struct itimerspec){.it_value.tv_nsec = LOOP_MICROSECONDS * 1000L},
                  NULL);
    assert_is_stopped(loops[i]);
  }
  timer_delete(timer);
}

static void *ask_later(void *unused) {
  usleep(LOOP_MICROSECONDS);
  ask_to_stop(0);
  return unused;
}

static pthread_t asker;

static int start_asker(lua_State *L) {
  (void)L;
  return pthread_create(&asker, NULL, ask_later, NULL);
}

static void another_thread_stops_an_endless_loop(void **state) {
  looping = *state;
  lua_register(looping, "start_asker", start_asker);
  assert_is_stopped("for i = 1, math.maxinteger do if i == 1000 then start_asker() end end");
  pthread_join(asker, NULL);
}

static void yield_from_hook(lua_State *L, lua_Debug *record) {
  assert_int_equal(record->event, LUA_HOOKCOUNT);
  lua_yield(L, 0);
}

static int start_slicing(lua_State *L) {
  lua_sethook(L, yield_from_hook, LUA_MASKCOUNT, 100);
  return 0;
}

static void a_count_hook_can_yield(void **state) {
  lua_State *L = *state, *thread = lua_newthread(L);
  lua_register(L, "start_slicing", start_slicing);
  luaL_loadstring(thread,
                  "local sum = 0 "
                  "for i = 1, 2000 do sum = sum + i if i == 1000 then start_slicing() end end "
                  "return sum");
  int slice_count = 0, count;
  while (lua_resume(thread, L, 0, &count) == LUA_YIELD) slice_count += count == 0;
  assert_in_range(slice_count, 30, 50);
  assert_int_equal(lua_tointeger(thread, -1), 2001000);
  assert_true(lua_gethook(thread) == yield_from_hook && !lua_gethook(L));
  assert_int_equal(lua_gethookmask(thread), LUA_MASKCOUNT);
  assert_int_equal(lua_gethookcount(thread), 100);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      HOT_TEST(frames_are_visible_in_a_hot_loop), HOST_TEST(functions_show_their_upvalues),
      HOT_TEST(a_signal_stops_an_endless_loop),   HOT_TEST(another_thread_stops_an_endless_loop),
      HOT_TEST(a_count_hook_can_yield),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
