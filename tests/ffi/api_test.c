// What a host sees of C data, and what a sandbox can reach from it.
#include "support/host.h"

#define WITH_FFI "local ffi = require 'apolune.ffi' "

static void it_is_a_plain_userdata(void **state) {
  lua_State *L = *state;
  assert_runs(L, WITH_FFI "local rows = ffi.new('int[2][1]', {{4}, {5}}) return rows, rows[1]");
  assert_int_equal(lua_type(L, 1), LUA_TUSERDATA);
  assert_false(lua_getmetatable(L, 1));
  assert_null(luaL_testudata(L, 1, LUA_FILEHANDLE));
  assert_int_equal(*(const int *)lua_topointer(L, 1), 4);
  assert_int_equal(*(const int *)lua_topointer(L, 2), 5);
}

static void its_operators_work(void **state) {
  lua_State *L = *state;
  assert_runs(L, WITH_FFI "return ffi.new 'void *', nil, ffi.new 'struct { int n, list[2]; }'");
  assert_true(lua_compare(L, 1, 2, LUA_OPEQ));
  assert_false(lua_rawequal(L, 1, 2));
  lua_pushinteger(L, 7);
  lua_setfield(L, 3, "n");
  assert_int_equal(lua_getfield(L, 3, "n"), LUA_TNUMBER);
  lua_getfield(L, 3, "list");
  lua_pushinteger(L, -1);
  lua_arith(L, LUA_OPADD);
  lua_geti(L, -1, 0);
  assert_int_equal(lua_tointeger(L, 4), 7);
  assert_int_equal(lua_tointeger(L, -1), 7);
}

static void a_light_userdata_is_a_pointer(void **state) {
  lua_State *L = *state;
  int number = 6;
  lua_pushlightuserdata(L, &number);
  lua_setglobal(L, "light");
  assert_runs(L, WITH_FFI "local p = ffi.new('int *', light) p[0] = p[0] + 1 assert(p == light)");
  assert_int_equal(number, 7);
}

// The host makes the data, and only then turns the state into a sandbox.
static void a_sandbox_reaches_nothing_from_it(void **state) {
  lua_State *L = luaL_newstate();
  (void)state;
  luaL_requiref(L, LUA_LOADLIBNAME, luaopen_package, false);
  assert_runs(L, WITH_FFI
              "Point = ffi.metatype('struct { int x; }', { __index = { tag = 1 } }) "
              "point, slot = Point(3), ffi.new 'void *[1]'");
  lua_getfield(L, LUA_REGISTRYINDEX, LUA_LOADED_TABLE);
  lua_pushnil(L);
  lua_setfield(L, -2, "apolune.ffi");
  apolune_opensandbox(L);
  assert_runs(L,
              "assert(point.x == 3 and point.tag == 1 and not pcall(require, 'apolune.ffi')) "
              "local bytes = require('apolune.buffer').new() "
              "assert(not pcall(function() slot[0] = bytes end) and slot[0] == nil) "
              "for _, data in ipairs { point, Point } do "
              "  assert(getmetatable(data) == nil and not pcall(next, data)) "
              "  assert(not pcall(function() return data.__index end)) "
              "end");
  lua_close(L);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      HOST_TEST(it_is_a_plain_userdata),
      HOST_TEST(its_operators_work),
      HOST_TEST(a_light_userdata_is_a_pointer),
      cmocka_unit_test(a_sandbox_reaches_nothing_from_it),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
