// Making values, looking at them and applying operators.
#include "support/host.h"

static void each_type_answers_for_itself(void **state) {
  lua_State *L = *state;
  lua_pushnil(L);
  lua_pushboolean(L, 7);
  lua_pushlightuserdata(L, state);
  lua_pushnumber(L, 2);
  lua_pushliteral(L, "0x10");
  lua_newtable(L);
  lua_pushcfunction(L, lua_gettop);
  void *bytes = lua_newuserdata(L, 24);
  assert_true(lua_pushthread(L));
  for (int type = LUA_TNIL; type < LUA_NUMTYPES; type++) {
    int index = type + 1;
    bool is_numeric = type == LUA_TNUMBER || type == LUA_TSTRING;
    assert_int_equal(lua_type(L, index), type);
    assert_int_equal(lua_toboolean(L, index), type != LUA_TNIL);
    assert_int_equal(lua_isnumber(L, index), is_numeric);
    assert_int_equal(lua_isstring(L, index), is_numeric);
    assert_false(lua_isinteger(L, index));
    assert_int_equal(lua_iscfunction(L, index), type == LUA_TFUNCTION);
    assert_int_equal(lua_isuserdata(L, index), type == LUA_TLIGHTUSERDATA || type == LUA_TUSERDATA);
    assert_ptr_equal(lua_tothread(L, index), type == LUA_TTHREAD ? L : NULL);
    assert_true(lua_tocfunction(L, index) == (type == LUA_TFUNCTION ? lua_gettop : NULL));
    assert_int_equal(!lua_topointer(L, index), type <= LUA_TBOOLEAN || type == LUA_TNUMBER);
  }
  assert_ptr_equal(lua_touserdata(L, 3), state);
  assert_ptr_equal(lua_touserdata(L, 8), bytes);
  assert_int_equal(lua_rawlen(L, 8), 24);
  assert_string_equal(lua_typename(L, LUA_TNONE), "no value");
}

static void conversions_say_whether_they_worked(void **state) {
  lua_State *L = *state;
  assert_runs(L, "return 3.0, 3.5, ' 0x10 ', '1e1', 'x', 2^63");
  static const lua_Integer integers[] = {3, 0, 16, 10, 0, 0};
  for (int index = 1, worked; index <= 6; index++) {
    assert_int_equal(lua_tointegerx(L, index, &worked), integers[index - 1]);
    assert_int_equal(worked, integers[index - 1] != 0);
    lua_tonumberx(L, index, &worked);
    assert_int_equal(worked, index != 5);
  }
  size_t length;
  assert_string_equal(lua_tolstring(L, 1, &length), "3.0");
  assert_int_equal(length, 3);
  assert_int_equal(lua_type(L, 1), LUA_TSTRING);
  lua_settop(L, 0);
  assert_int_equal(lua_stringtonumber(L, " 12 "), 5);
  assert_int_equal(lua_stringtonumber(L, "12x"), 0);
  assert_stack(L, "12");
}

static void strings_are_copied_and_formatted(void **state) {
  lua_State *L = *state;
  char text[] = "first";
  lua_pushstring(L, text);
  strcpy(text, "other");
  lua_pushstring(L, text);
  assert_null(lua_pushstring(L, NULL));
  lua_pushfstring(L, "%s|%d|%I|%f|%c|%U|%%", "s", -1, (lua_Integer)1 << 40, 2.0, 'c', 0x20acL);
  assert_stack(L, "first other nil s|-1|1099511627776|2.0|c|\xe2\x82\xac|%");
  assert_memory_equal(lua_pushlstring(L, "a\0bc", 3), "a\0b", 4);
}

static void addresses_are_stable(void **state) {
  lua_State *L = *state;
  assert_runs(L, "return 'short ' .. 1, ('long'):rep(100)");
  void *bytes = lua_newuserdatauv(L, 1, 0);
  const char *short_text = lua_tostring(L, 1), *long_text = lua_tostring(L, 2);
  assert_runs(L,
              "local kept = {} for i = 1, 20000 do kept[i % 500] = { 'short ' .. i % 3 } end "
              "collectgarbage() return 'short ' .. 1");
  assert_ptr_equal(lua_tostring(L, 1), short_text);
  assert_ptr_equal(lua_tostring(L, 2), long_text);
  assert_ptr_equal(lua_touserdata(L, 3), bytes);
  assert_ptr_equal(lua_topointer(L, 1), lua_topointer(L, 4));
  assert_string_equal(short_text, "short 1");
}

static void operators_are_those_of_the_language(void **state) {
  lua_State *L = *state;
  for (int operation = LUA_OPADD; operation <= LUA_OPBNOT; operation++) {
    if (operation < LUA_OPUNM) lua_pushinteger(L, 7);
    lua_pushinteger(L, 2);
    lua_arith(L, operation);
  }
  assert_stack(L, "9 5 14 1 49.0 3.5 3 2 7 5 28 1 -2 -3");
  lua_concat(L, 3);
  lua_concat(L, 1);
  assert_string_equal(lua_tostring(L, -1), "1-2-3");
  lua_concat(L, 0);
  assert_int_equal(lua_rawlen(L, -1), 0);
  assert_true(lua_compare(L, 2, 1, LUA_OPLT) && lua_compare(L, 2, 10, LUA_OPLE));
  assert_false(lua_compare(L, 1, 100, LUA_OPEQ) || lua_rawequal(L, 100, 100));
}

static void operators_call_metamethods(void **state) {
  lua_State *L = *state;
  assert_runs(L,
              "local methods = {} "
              "for _, name in ipairs { 'eq', 'lt', 'len', 'concat', 'shl' } do "
              "  methods['__' .. name] = function() return name end "
              "end "
              "return setmetatable({}, methods), setmetatable({}, methods)");
  assert_true(lua_compare(L, 1, 2, LUA_OPEQ) && lua_compare(L, 1, 2, LUA_OPLT));
  assert_false(lua_rawequal(L, 1, 2));
  lua_len(L, 1);
  lua_pushvalue(L, 1);
  lua_pushinteger(L, 1);
  lua_arith(L, LUA_OPSHL);
  lua_pushvalue(L, 1);
  lua_pushinteger(L, 1);
  lua_concat(L, 2);
  assert_stack(L, "table table len shl concat");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      HOST_TEST(each_type_answers_for_itself),
      HOST_TEST(conversions_say_whether_they_worked),
      HOST_TEST(strings_are_copied_and_formatted),
      HOT_TEST(addresses_are_stable),
      HOST_TEST(operators_are_those_of_the_language),
      HOST_TEST(operators_call_metamethods),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
