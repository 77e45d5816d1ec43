// What apolune_opensandbox() leaves within a script's reach.
#include "support/host.h"

static int set_up(void **state) {
  lua_State *L = *state = luaL_newstate();
  apolune_opensandbox(L);
  return 0;
}

#define SANDBOX_TEST(name) cmocka_unit_test_setup_teardown(name, set_up, host_tear_down)

static void assert_names(lua_State *L, const char *table, const char *names) {
  assert_runs(
      L, lua_pushfstring(L,
                         "local names = {} for name in pairs(%s) do names[#names + 1] = name end "
                         "table.sort(names) return table.concat(names, ' ')",
                         table));
  assert_string_equal(lua_tostring(L, -1), names);
  lua_settop(L, 0);
}

static void this_is_all_that_there_is(void **state) {
  lua_State *L = *state;
  assert_names(
      L, "_G",
      "_G _VERSION assert collectgarbage coroutine error getmetatable ipairs load math next os "
      "package "
      "pairs pcall print rawequal rawget rawlen rawset require select setmetatable string table "
      "tonumber tostring type utf8 warn xpcall");
  assert_names(L, "package", "loaded preload searchers");
  assert_names(L, "package.loaded", "_G coroutine math os package string table utf8");
  assert_names(L, "package.preload", "");
  assert_names(L, "package.searchers", "1");
  assert_names(L, "os", "clock date difftime time");
  assert_names(L, "getmetatable('').__index",
               "byte char find format gmatch gsub len lower match pack packsize rep reverse sub "
               "unpack upper");
  assert_names(L, "require 'apolune'", "select shared version");
  assert_names(L, "package.searchers[1]('apolune')()", "select shared version");
}

static void load_takes_only_text(void **state) {
  lua_State *L = *state, *other = host_open();
  assert_runs(other, "return string.dump(load 'return 1')");
  size_t size;
  const char *chunk = lua_tolstring(other, -1, &size);
  lua_pushlstring(L, chunk, size);
  lua_setglobal(L, "chunk");
  assert_runs(
      L,
      "for _, mode in ipairs { 'b', 'bt', 't' } do assert(not load(chunk, 'name', mode)) end "
      "assert(not load(chunk) and not load(function() return chunk end) and not load('', '', 'b'))"
      "assert(load('return x', 'name', 'bt', { x = 1 })() == 1 and load 'return chunk'() == "
      "chunk)");
  // The host still may.
  assert_int_equal(luaL_loadbuffer(L, chunk, size, "chunk"), LUA_OK);
  lua_close(other);
}

static void require_finds_only_what_the_host_gives(void **state) {
  lua_State *L = *state;
  assert_runs(L,
              "package.path, package.cpath = './?.lua', './?.so'"
              "for _, name in ipairs { 'support.expect', 'native', 'io', 'debug' } do assert(not "
              "pcall(require, name)) end "
              "function package.preload.given() return 42 end assert(require 'given' == 42)");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      SANDBOX_TEST(this_is_all_that_there_is),
      SANDBOX_TEST(load_takes_only_text),
      SANDBOX_TEST(require_finds_only_what_the_host_gives),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
