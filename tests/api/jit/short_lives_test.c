// A function becomes hot when many states each call it a little, as it does when one calls it a
// lot.
#include "support/host.h"

enum { STATE_COUNT = 3000, FUNCTION_COUNT = 3 };

// All of this is fewer calls than lie between any two samples.
static const char source[] =
    "local function first() witness() end "
    "local function second() witness() end "
    "local function third() witness() end "
    "return first, second, third";

static int machine_count;

static int witness(lua_State *L) {
  machine_count += host_caller_is_compiled(L);
  return 0;
}

static lua_State *call_each_once(void) {
  lua_State *L = luaL_newstate();
  lua_register(L, "witness", witness);
  assert_int_equal(luaL_dostring(L, source), LUA_OK);
  machine_count = 0;
  for (int i = 1; i <= FUNCTION_COUNT; i++) {
    lua_pushvalue(L, i);
    lua_call(L, 0, 0);
  }
  return L;
}

static void every_function_is_compiled_in_the_end(void **state) {
  (void)state;
  lua_State *holder = call_each_once();  // of the script, which has the hotness
  assert_int_equal(machine_count, 0);
  for (int i = 0; i < STATE_COUNT; i++) lua_close(call_each_once());
  assert_int_equal(machine_count, FUNCTION_COUNT);
  lua_close(holder);
}

int main(void) {
  setenv("APOLUNE_OPTIONS", "--jit=on --no-threads", true);
  const struct CMUnitTest tests[] = {cmocka_unit_test(every_function_is_compiled_in_the_end)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
