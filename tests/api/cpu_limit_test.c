// CPU limits and accounting. Work is measured out by the thread's own CPU clock, so nothing here
// depends on how busy the machine is.
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

#include "model/isolate.h"
#include "platform/clock.h"
#include "support/forking.h"
#include "support/host.h"

static const double SHORT_SECONDS = 0.005;
static const double ROOMY_SECONDS = 0.08;
static const double ERROR_SECONDS = 0.004;  // several times what one stint may be out by
static const char SPIN[] = "while true do end";

static double thread_seconds(void) { return seconds_of(clock_thread_nanoseconds()); }

static void burn_seconds(double seconds) {
  for (double end = thread_seconds() + seconds; thread_seconds() < end;) continue;
}

// These two end with a look at the clock, whether or not the ticker has had its turn.
static int burn(lua_State *L) {
  burn_seconds(luaL_checknumber(L, 1));
  isolate_interrupt(L->isolate, INTERRUPT_LIMITS);
  return 0;
}

static int rest(lua_State *L) {
  usleep((useconds_t)(luaL_checknumber(L, 1) * 1e6));
  isolate_interrupt(L->isolate, INTERRUPT_LIMITS);
  return 0;
}

// Runs a chunk in the state that is its upvalue.
static int elsewhere(lua_State *L) {
  assert_runs(lua_touserdata(L, lua_upvalueindex(1)), luaL_checkstring(L, 1));
  isolate_interrupt(L->isolate, INTERRUPT_LIMITS);
  return 0;
}

static lua_State *equip(lua_State *L, lua_State *other) {
  lua_register(L, "burn", burn);
  lua_register(L, "rest", rest);
  lua_pushlightuserdata(L, other);
  lua_pushcclosure(L, elsewhere, 1);
  lua_setglobal(L, "elsewhere");
  return L;
}

static bool is_stopped(lua_State *L, const char *source) {
  bool is_so = luaL_loadstring(L, source) == LUA_OK && lua_pcall(L, 0, 0, 0) == LUA_ERRRUN &&
               strcmp(lua_tostring(L, -1), "CPU limit exceeded") == 0;
  lua_settop(L, 0);
  return is_so;
}

// ---- The limit ----

// time_limit_test.c has many more, which are stopped at the same places.
static void runaways_are_stopped_and_none_early(void **state) {
  static const char *const runaways[] = {
      SPIN,
      "while true do pcall(coroutine.wrap(function() while true do end end)) end",
      "while true do coroutine.wrap(os.clock)() end",
      "string.find(('a'):rep(300), ('a*'):rep(12) .. 'b')",
      "xpcall(error, function() while true do end end)",
      "setmetatable({}, { __gc = function() while true do end end }) collectgarbage()",
  };
  lua_State *L = *state;
  apolune_setcpulimit(L, SHORT_SECONDS);
  for (size_t i = 0; i < COUNT_OF(runaways); i++) {
    uint64_t stops = host_counter("limits.cpu");
    double start = thread_seconds();
    assert_true(is_stopped(L, runaways[i]));
    assert_true(thread_seconds() - start >= SHORT_SECONDS);
    assert_int_equal(host_counter("limits.cpu"), stops + 1);
  }
}

static void waiting_does_not_count(void **state) {
  lua_State *L = equip(*state, NULL);
  apolune_setcpulimit(L, ROOMY_SECONDS);
  assert_runs(L, "rest(0.1) require('apolune').channel():receive(0.1) rest(0)");
}

static void each_call_starts_afresh_and_the_host_does_not_count(void **state) {
  lua_State *L = equip(*state, NULL);
  apolune_setcpulimit(L, ROOMY_SECONDS);
  for (int i = 0; i < 9; i++) assert_runs(L, "burn(0.01)");
  burn_seconds(ROOMY_SECONDS);
  assert_runs(L, "burn(0)");
  // So do the finalizers that an API function runs.
  assert_runs(L, "setmetatable({}, { __gc = function() burn(0) was_finalized = true end })");
  lua_gc(L, LUA_GCCOLLECT);
  assert_int_equal(lua_getglobal(L, "was_finalized"), LUA_TBOOLEAN);
}

static int resume_new_thread(lua_State *L) {
  lua_State *thread = lua_newthread(L);
  lua_pushcfunction(thread, burn);
  lua_pushnumber(thread, 0.002);
  lua_resume(thread, lua_toboolean(L, 1) ? L : NULL, 1, &(int){0});
  return 0;
}

static void a_call_cannot_get_more_by_starting_others(void **state) {
  lua_State *L = equip(*state, NULL);
  lua_register(L, "resume_new_thread", resume_new_thread);
  static const char *const steps[] = {
      "resume_new_thread(true)", "resume_new_thread(false)", "coroutine.wrap(burn)(0.002)",
      "local c = coroutine.create(function()"
      "  local _ <close> = setmetatable({}, { __close = function() burn(0.002) end })"
      "  coroutine.yield() end) coroutine.resume(c) coroutine.close(c)"};
  apolune_setcpulimit(L, SHORT_SECONDS);
  for (size_t i = 0; i < COUNT_OF(steps); i++) {
    assert_true(is_stopped(L, lua_pushfstring(L, "for _ = 1, 15 do %s end", steps[i])));
  }
}

static void another_state_on_the_same_thread_does_not_count(void **state) {
  lua_State *other = host_open(), *L = equip(*state, other);
  equip(other, L);
  apolune_setcpulimit(L, ROOMY_SECONDS);
  assert_runs(L, "elsewhere 'burn(0.1)'");
  // Its calls back into this state do.
  apolune_setcpulimit(L, 0);
  apolune_startaccounting(L);
  apolune_startaccounting(other);
  double start = thread_seconds();
  assert_runs(L, "burn(0.01) elsewhere [[burn(0.02) elsewhere 'burn(0.03)' burn(0.01)]]");
  double own = apolune_usage(L, APOLUNE_CPU_TIME), others = apolune_usage(other, APOLUNE_CPU_TIME);
  assert_true(own >= 0.04 - ERROR_SECONDS && others >= 0.03 - ERROR_SECONDS);
  assert_true(own + others <= thread_seconds() - start + ERROR_SECONDS);
  lua_close(other);
}

// Works, and then uses the stack of the state that is its upvalue, as a host's function for logging
// might. That state is due for a look at the clock.
static int burn_and_report(lua_State *L) {
  lua_State *outer = lua_touserdata(L, lua_upvalueindex(1));
  burn_seconds(ROOMY_SECONDS + 0.02);
  isolate_interrupt(outer->isolate, INTERRUPT_LIMITS);
  lua_newtable(outer);
  lua_pop(outer, 1);
  apolune_usage(outer, APOLUNE_CPU_TIME);
  return 0;
}

static void nor_does_one_that_uses_this_states_stack(void **state) {
  lua_State *inner = host_open(), *L = equip(*state, inner);
  lua_pushlightuserdata(inner, L);
  lua_pushcclosure(inner, burn_and_report, 1);
  lua_setglobal(inner, "burn_and_report");
  apolune_setcpulimit(L, ROOMY_SECONDS);
  apolune_startaccounting(L);
  apolune_startaccounting(inner);
  assert_runs(L, "elsewhere 'burn_and_report()'");
  assert_true(apolune_usage(inner, APOLUNE_CPU_TIME) >= ROOMY_SECONDS);
  lua_close(inner);
}

static void *call_on_new_thread(void *L) {
  burn_seconds(0.01);
  return host_try(L, "burn(0.01)") ? L : NULL;
}

static void a_state_may_move_between_threads(void **state) {
  lua_State *L = equip(*state, NULL);
  apolune_setcpulimit(L, ROOMY_SECONDS);
  apolune_startaccounting(L);
  for (int i = 0; i < 3; i++) {
    pthread_t thread;
    void *result;
    assert_int_equal(pthread_create(&thread, NULL, call_on_new_thread, L), 0);
    pthread_join(thread, &result);
    assert_non_null(result);
    assert_runs(L, "burn(0.01)");
  }
  assert_true(apolune_usage(L, APOLUNE_CPU_TIME) >= 0.06 - 3 * ERROR_SECONDS);
}

static int set_limit(lua_State *L) {
  apolune_setcpulimit(L, luaL_checknumber(L, 1));
  return 0;
}

static void a_limit_that_is_set_during_a_call_counts_from_then(void **state) {
  lua_State *L = equip(*state, NULL);
  lua_register(L, "set_limit", set_limit);
  assert_true(is_stopped(L, "burn(0.1) set_limit(0.08) burn(0) went_on = true while true do end"));
  assert_int_equal(lua_getglobal(L, "went_on"), LUA_TBOOLEAN);
}

static jmp_buf escape;

static int jump_out(lua_State *L) {
  (void)L;
  longjmp(escape, 1);
}

// The thread's clock is left naming a state that is then freed.
static int abandon_call(lua_State *L) {
  (void)L;
  lua_State *abandoned = host_open();
  apolune_setcpulimit(abandoned, ROOMY_SECONDS);
  lua_atpanic(abandoned, jump_out);
  assert_int_equal(luaL_loadstring(abandoned, "error()"), LUA_OK);
  if (!setjmp(escape)) lua_call(abandoned, 0, 0);
  lua_close(abandoned);
  return 0;
}

static void a_call_that_is_abandoned_costs_later_ones_nothing(void **state) {
  lua_State *L = equip(*state, NULL);
  abandon_call(L);
  apolune_setcpulimit(L, ROOMY_SECONDS);
  burn_seconds(0.1);
  assert_runs(L, "burn(0)");
}

// A switch of fibers leaves the clock in the same condition.
static void nor_does_it_free_an_outer_one_from_its_limit(void **state) {
  lua_State *L = *state;
  lua_register(L, "abandon_call", abandon_call);
  apolune_setcpulimit(L, SHORT_SECONDS);
  assert_true(is_stopped(L, "abandon_call() while true do local _ = {} end"));
  assert_true(is_stopped(L, "while true do abandon_call() for _ = 1, 1e6 do end end"));
}

static pid_t forked_child;

// The child's CPU clock starts from zero, far behind the parent's.
static int fork_and_go_on(lua_State *L) {
  apolune_setcpulimit(L, 0.02);
  forked_child = fork();
  return 0;
}

static int stop_both_sides_of_a_fork(void *L) {
  burn_seconds(0.05);
  apolune_startaccounting(L);
  bool holds = is_stopped(L, "fork() burn(0.03)") && is_stopped(L, SPIN);
  if (forked_child == 0) _exit(!holds);
  int status = 1;
  waitpid(forked_child, &status, 0);
  return holds && status == 0 ? 0 : 1;
}

static void the_limit_holds_across_a_fork(void **state) {
  if (!CHILD_CAN_START_THREADS) skip();
  lua_register(equip(*state, NULL), "fork", fork_and_go_on);
  assert_int_equal(host_in_child(stop_both_sides_of_a_fork, *state), 0);
}

// ---- Accounting ----

static void nothing_is_known_until_accounting_starts(void **state) {
  lua_State *L = equip(*state, NULL);
  for (int what = APOLUNE_CPU_TIME; what <= APOLUNE_ALLOCATED; what++) {
    assert_true(apolune_usage(L, what) == -1);
  }
  for (int round = 0; round < 2; round++) {
    apolune_startaccounting(L);
    assert_true(apolune_usage(L, APOLUNE_CPU_TIME) == 0);
    assert_true(apolune_usage(L, APOLUNE_ALLOCATED) == 0);
    assert_true(apolune_usage(L, APOLUNE_PEAK_MEMORY) == (double)apolune_memory(L));
    assert_runs(L, "burn(0.001) local _ = ('x'):rep(1 << 20) _ = nil collectgarbage()");
  }
  assert_true(apolune_usage(L, APOLUNE_ALLOCATED + 1) == -1 && apolune_usage(L, -1) == -1);
}

static void the_peak_outlasts_its_memory(void **state) {
  lua_State *L = *state;
  apolune_startaccounting(L);
  size_t before_bytes = apolune_memory(L);
  lua_newuserdatauv(L, 3 << 20, 0);
  size_t full_bytes = apolune_memory(L);
  lua_pop(L, 1);
  lua_gc(L, LUA_GCCOLLECT);
  assert_true(apolune_memory(L) < before_bytes + (1 << 20));
  assert_in_range((size_t)apolune_usage(L, APOLUNE_PEAK_MEMORY), full_bytes, full_bytes + 100000);
}

static void allocated_bytes_are_exact_through_collections(void **state) {
  lua_State *L = *state;
  lua_gc(L, LUA_GCCOLLECT);
  static const size_t sizes[] = {1, 100, 1000, 100000};
  for (size_t i = 0; i < COUNT_OF(sizes); i++) {
    apolune_startaccounting(L);
    lua_newuserdatauv(L, sizes[i], 0);
    size_t one_bytes = (size_t)apolune_usage(L, APOLUNE_ALLOCATED);
    assert_in_range(one_bytes, sizes[i], sizes[i] + sizes[i] / 4 + 64);
    for (int count = 1; count < 500; count++, lua_settop(L, 0)) {
      lua_newuserdatauv(L, sizes[i], 0);
      if (count % 100 == 0) lua_gc(L, count % 200 ? LUA_GCCOLLECT : LUA_GCSTEP, 0);
    }
    assert_int_equal((size_t)apolune_usage(L, APOLUNE_ALLOCATED), 500 * one_bytes);
  }
}

// Each is too short to be worth a system call, until the meter finds that it has guessed wrongly.
static void short_calls_that_sleep_are_not_charged_for_it(void **state) {
  lua_State *L = equip(*state, NULL);
  apolune_startaccounting(L);
  double start = 0;
  for (int i = 0; i < 400; i++) {
    // The first half sleeps for longer than the meter is ever patient.
    if (i == 200) {
      apolune_startaccounting(L);
      start = thread_seconds();
    }
    lua_pushcfunction(L, rest);
    lua_pushnumber(L, 0.0001);
    lua_call(L, 1, 0);
  }
  assert_true(apolune_usage(L, APOLUNE_CPU_TIME) <= thread_seconds() - start + 2 * ERROR_SECONDS);
}

static void short_calls_seldom_ask_the_kernel(void **state) {
  lua_State *L = *state;
  apolune_startaccounting(L);
  assert_int_equal(luaL_loadstring(L, "return"), LUA_OK);
  uint64_t readings = host_counter("limits.cpu_readings");
  int64_t start = clock_nanoseconds();
  for (int i = 0; i < 20000; i++) {
    lua_pushvalue(L, 1);
    lua_call(L, 0, 0);
  }
  // While it is wary, each further pair of readings has followed 20 microseconds off the processor.
  uint64_t most = 10 + (uint64_t)(clock_nanoseconds() - start) / 10000;
  assert_in_range(host_counter("limits.cpu_readings") - readings, 0, most);
  assert_true(apolune_usage(L, APOLUNE_CPU_TIME) > 0);
}

static void compiling_is_charged_to_whoever_asked(void **state) {
  if (!APOLUNE_HAS_JIT || !host_is_eager()) skip();
  lua_State *L = *state, *later = host_open();
  static const char source[] =
      "for n = 1, 8 do load('local x = 0 for i = 1, 100 do x = x + i % ' .. n .. ' end')() end";
  apolune_startaccounting(L);
  double start = thread_seconds();
  assert_runs(L, source);
  double compiling = apolune_usage(L, APOLUNE_COMPILE_TIME);
  assert_true(compiling > 0);
  assert_true(compiling + apolune_usage(L, APOLUNE_CPU_TIME) <=
              thread_seconds() - start + ERROR_SECONDS);
  // Once the code has settled down, another state has it for nothing.
  static const char common[] = "local x = 0 for i = 1, 100 do x = x + i % 7 end";
  for (int i = 0; i < 10; i++) assert_runs(L, common);
  apolune_startaccounting(later);
  assert_runs(later, common);
  assert_true(apolune_usage(later, APOLUNE_COMPILE_TIME) == 0);
  lua_close(later);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      HOT_TEST(runaways_are_stopped_and_none_early),
      HOST_TEST(waiting_does_not_count),
      HOST_TEST(each_call_starts_afresh_and_the_host_does_not_count),
      HOST_TEST(a_call_cannot_get_more_by_starting_others),
      HOST_TEST(another_state_on_the_same_thread_does_not_count),
      HOST_TEST(nor_does_one_that_uses_this_states_stack),
      HOST_TEST(a_state_may_move_between_threads),
      HOST_TEST(the_limit_holds_across_a_fork),
      HOST_TEST(nothing_is_known_until_accounting_starts),
      HOST_TEST(the_peak_outlasts_its_memory),
      HOST_TEST(allocated_bytes_are_exact_through_collections),
      HOST_TEST(short_calls_that_sleep_are_not_charged_for_it),
      HOST_TEST(short_calls_seldom_ask_the_kernel),
      HOST_TEST(compiling_is_charged_to_whoever_asked),
      HOST_TEST(a_limit_that_is_set_during_a_call_counts_from_then),
      HOST_TEST(a_call_that_is_abandoned_costs_later_ones_nothing),
      HOST_TEST(nor_does_it_free_an_outer_one_from_its_limit),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
