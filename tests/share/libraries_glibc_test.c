// A C function that leaves its isolate keeps its library loaded, and no other module stays.
#include <dlfcn.h>
#include <sched.h>

#include "base/attributes.h"
#include "support/host.h"

#define MODULE_PATH APOLUNE_MODULE_DIR "/crossing.so"

#define PRELUDE                                                                     \
  "local apolune = require 'apolune'\n"                                             \
  "local function elsewhere(...) return select(2, apolune.spawn(...):join()) end\n" \
  "local function echo() return package.loadlib([[" MODULE_PATH "]], 'crossing_echo') end\n"

static bool is_loaded(void) {
  void *handle = dlopen(MODULE_PATH, RTLD_LAZY | RTLD_NOLOAD);
  if (handle) dlclose(handle);
  return handle != NULL;
}

static void each_way_out_holds_the_module_until_the_last_state_closes(void **state) {
  (void)state;
  // Each gives a function that has come from an isolate that is now closed.
  static const char *const ways[] = {
      PRELUDE "return elsewhere(echo)",
      PRELUDE "return elsewhere(function() error(echo()) end)",
      PRELUDE "return next(elsewhere(function() return { [echo()] = true } end))",
      PRELUDE
      "return elsewhere(function() local f = echo() return function(x) return f(x) end end)",
      PRELUDE "return elsewhere(function() return setmetatable({}, { __call = echo() }) end)",
      PRELUDE
      "local channel = apolune.channel()\n"
      "elsewhere(function() channel:send(echo()) end)\n"
      "return channel:receive()",
      PRELUDE
      "elsewhere(function() require('apolune').publish('t', { echo() }) end)\n"
      "local f = apolune.shared('t')[1]\n"
      "apolune.publish('t', nil) collectgarbage() collectgarbage()\n"
      "return f",
      PRELUDE
      "local t = apolune.publish('t', {})\n"
      "apolune.publish('t', nil)\n"
      "elsewhere(function() require('apolune').patch(t, { echo() }) end)\n"
      "return t[1]"};
  for (size_t i = 0; i < COUNT_OF(ways); i++) {
    lua_State *L = host_open();
    assert_runs(L, ways[i]);
    assert_true(is_loaded());
    lua_settop(L, 1);
    lua_pushinteger(L, 42);
    lua_call(L, 1, 1);
    assert_stack(L, "42");
    lua_close(L);
    assert_false(is_loaded());
  }
}

static void a_module_that_stays_at_home_is_unloaded_with_its_state(void **state) {
  assert_runs(*state, PRELUDE "assert(elsewhere(function() return echo()(42), print end) == 42)");
  assert_false(is_loaded());
  lua_State *other = host_open();
  assert_runs(other, PRELUDE "return echo()");
  // Neither a closure of it nor a message that is refused for another reason gets out.
  lua_pushcclosure(other, lua_tocfunction(other, -1), 1);
  lua_setglobal(other, "closure");
  assert_runs(other, PRELUDE
              "assert(select(2, pcall(elsewhere, closure)):find 'C function with upvalues')\n"
              "assert(not pcall(elsewhere, echo(), io.stdout))");
  assert_true(is_loaded());
  lua_close(other);
  assert_false(is_loaded());
}

static void a_published_function_outlives_every_state(void **state) {
  (void)state;
  lua_State *L = host_open();
  assert_runs(L, PRELUDE "apolune.publish('t', { echo() })");
  lua_close(L);
  L = host_open();
  assert_runs(L, PRELUDE "assert(apolune.shared('t')[1](42) == 42) apolune.publish('t', nil)");
  lua_close(L);
  assert_false(is_loaded());
}

static void a_function_in_a_hosts_channel_outlives_every_state(void **state) {
  (void)state;
  apolune_Channel *channel = apolune_newchannel(0);
  lua_State *L = host_open();
  assert_runs(L, PRELUDE "return echo()");
  assert_int_equal(apolune_send(L, channel, 1, 0), 1);
  lua_close(L);
  assert_true(is_loaded());
  apolune_releasechannel(channel);
  lua_close(host_open());
  assert_false(is_loaded());
}

static bool is_starter_closed;  // atomic
static int worker_result;       // atomic

static int wait_for_close(lua_State *L) {
  (void)L;
  while (!LOAD_ACQUIRE(is_starter_closed)) sched_yield();
  return 0;
}

static int report(lua_State *L) {
  STORE_RELEASE(worker_result, (int)lua_tointeger(L, 1));
  return 0;
}

static void a_worker_keeps_the_module_of_a_starter_that_closes(void **state) {
  (void)state;
  lua_State *L = host_open();
  lua_register(L, "wait_for_close", wait_for_close);
  lua_register(L, "report", report);
  assert_runs(L, PRELUDE
              "apolune.spawn(function(f, wait, tell) wait() tell(f(42)) end,\n"
              "              echo(), wait_for_close, report)");
  lua_close(L);
  assert_true(is_loaded());
  STORE_RELEASE(is_starter_closed, true);
  while (!LOAD_ACQUIRE(worker_result)) sched_yield();
  assert_int_equal(worker_result, 42);
  // The module goes with the first state that the host closes after the worker's.
  while (is_loaded()) lua_close(host_open());
}

// It stays for good, so this comes last.
static void a_library_that_the_host_has_loaded_is_held_too(void **state) {
  (void)state;
  void *handle = dlopen(MODULE_PATH, RTLD_NOW);
  lua_State *L = host_open();
  lua_register(L, "from_host", (lua_CFunction)dlsym(handle, "crossing_echo"));
  assert_runs(L, PRELUDE "assert(elsewhere(from_host, 42) == 42)");
  lua_close(L);
  dlclose(handle);
  assert_true(is_loaded());
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(each_way_out_holds_the_module_until_the_last_state_closes),
      HOST_TEST(a_module_that_stays_at_home_is_unloaded_with_its_state),
      cmocka_unit_test(a_published_function_outlives_every_state),
      cmocka_unit_test(a_function_in_a_hosts_channel_outlives_every_state),
      cmocka_unit_test(a_worker_keeps_the_module_of_a_starter_that_closes),
      cmocka_unit_test(a_library_that_the_host_has_loaded_is_held_too)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
