// Tables, metatables and user values.
#include "support/host.h"

static void only_raw_access_passes_metamethods_by(void **state) {
  lua_State *L = *state;
  assert_runs(L,
              "log = '' "
              "return setmetatable({}, { __index = function(_, key) return 'no ' .. key end, "
              "  __newindex = function(_, key, value) log = log .. key .. value end })");
  assert_int_equal(lua_getfield(L, 1, "a"), LUA_TSTRING);
  lua_geti(L, 1, 2);
  lua_pushnumber(L, 0.5);
  lua_gettable(L, 1);
  assert_int_equal(lua_rawgeti(L, 1, 2), LUA_TNIL);
  assert_stack(L, "table no a no 2 no 0.5 nil");
  lua_rawseti(L, 1, 9);
  lua_seti(L, 1, 3);
  lua_settable(L, 1);
  lua_pushinteger(L, 4);
  lua_setfield(L, 1, "b");
  lua_pushliteral(L, "key");
  lua_pushboolean(L, true);
  lua_rawset(L, 1);
  lua_pushinteger(L, 5);
  lua_rawsetp(L, 1, state);
  lua_pushliteral(L, "key");
  lua_rawget(L, 1);
  lua_rawgetp(L, 1, state);
  lua_getglobal(L, "log");
  assert_stack(L, "table true 5 3no 0.5no ano 2b4");
}

// Against a plain array, with keys of every kind.
static void random_stores_are_all_found_again(void **state) {
  enum { KEY_COUNT = 300, STORE_COUNT = 5000 };
  lua_State *L = *state;
  assert_runs(
      L,
      "local keys = {} "
      "for i = 1, 300 do keys[i] = ({ i // 5 + 1, -i, i + 0.5, 'key' .. i, {} })[i % 5 + 1] end "
      "return keys");
  lua_createtable(L, 5, 3);
  lua_Integer expected[KEY_COUNT] = {0}, expected_sum = 0, sum = 0;
  unsigned seed = 54;
  for (int i = 1; i <= STORE_COUNT; i++) {
    int key = rand_r(&seed) % KEY_COUNT;
    lua_rawgeti(L, 1, key + 1);
    lua_pushvalue(L, -1);
    lua_gettable(L, 2);
    assert_int_equal(lua_tointeger(L, -1), expected[key]);
    lua_pop(L, 1);
    expected_sum -= expected[key];
    expected_sum += expected[key] = rand_r(&seed) % 3 ? i : 0;
    expected[key] ? lua_pushinteger(L, i) : lua_pushnil(L);
    lua_settable(L, 2);
  }
  for (lua_pushnil(L); lua_next(L, 2); lua_pop(L, 1)) sum += lua_tointeger(L, -1);
  assert_int_equal(sum, expected_sum);
  assert_int_equal(lua_gettop(L), 2);
}

static int replace_method(lua_State *L) {
  lua_setfield(L, 1, "get");
  return 0;
}

static void a_hot_loop_sees_what_the_host_stores(void **state) {
  lua_State *L = *state;
  lua_register(L, "replace", replace_method);
  assert_runs(L,
              "local class = { get = function() return 1 end } "
              "local object, sum = setmetatable({}, { __index = class }), 0 "
              "for i = 1, 2000 do "
              "  sum = sum + object:get() "
              "  if i == 1000 then replace(class, function() return 2 end) end "
              "end "
              "return sum");
  assert_stack(L, "3000");
}

static void userdata_have_metatables_and_user_values(void **state) {
  lua_State *L = *state;
  void *bytes = lua_newuserdatauv(L, 3, 2);
  assert_int_equal((uintptr_t)bytes % sizeof(lua_Number), 0);
  assert_false(lua_getmetatable(L, 1));
  assert_runs(L, "return { __gc = function(self) last_words = debug.getuservalue(self, 2) end }");
  lua_setmetatable(L, 1);
  lua_pushfstring(L, "%s", "kept");
  assert_true(lua_setiuservalue(L, 1, 2));
  lua_pushnil(L);
  assert_false(lua_setiuservalue(L, 1, 3));
  assert_int_equal(lua_getiuservalue(L, 1, 1), LUA_TNIL);
  assert_int_equal(lua_getiuservalue(L, 1, 3), LUA_TNONE);
  assert_true(lua_getmetatable(L, 1));
  lua_settop(L, 0);
  lua_gc(L, LUA_GCCOLLECT);
  lua_getglobal(L, "last_words");
  assert_stack(L, "kept");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      HOST_TEST(only_raw_access_passes_metamethods_by),
      HOST_TEST(random_stores_are_all_found_again),
      HOT_TEST(a_hot_loop_sees_what_the_host_stores),
      HOST_TEST(userdata_have_metatables_and_user_values),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
