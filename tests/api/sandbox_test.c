// What apolune_opensandbox() leaves within a script's reach.
#include "base/dialect.h"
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

static void allowing_modules_adds_only_these(void **state) {
  lua_State *L = *state;
  apolune_allowmodules(L, "", NULL, NULL);
  assert_names(L, "package", "config loaded preload searchers");
  assert_names(L, "package.loaded", "_G coroutine debug io math os package string table utf8");
  assert_names(L, "io", "stderr stdin stdout type");
  assert_names(L, "debug", "gethook sethook setmetatable traceback");
  assert_runs(L,
              "for _, file in ipairs { io.stdin, io.stdout, io.stderr } do "
              "  assert(io.type(file) == 'closed file') end "
              "assert(not pcall(debug.setmetatable, {}) and not pcall(debug.sethook, print, 'l'))");
}

static void count_instructions(lua_State *L, lua_Debug *frame) { (void)L, (void)frame; }

static void a_script_cannot_remove_the_hook_of_the_host(void **state) {
  lua_State *L = *state;
  apolune_allowmodules(L, "", NULL, NULL);
  lua_sethook(L, count_instructions, LUA_MASKCOUNT, 100);
  assert_runs(L, "assert(debug.gethook() == nil) debug.sethook()");
  assert_ptr_equal(lua_gethook(L), count_instructions);
}

static void require_finds_only_what_is_allowed(void **state) {
  lua_State *L = *state;
  apolune_allowmodules(L, " support.random,,support.pattern_* ", APOLUNE_SOURCE_DIR "/tests/?.lua",
                       "");
  assert_runs(
      L,
      "function refused(name) return select(2, pcall(require, name)):find 'not allowed' end "
      "package.path = '/?.lua' assert(require 'support.pattern_reference') "
      "assert(refused 'support.expect' and refused 'support' and refused 'support.randomly')"
      "assert(not refused 'support.random' and not refused 'support.pattern_missing')");
  apolune_allowmodules(L, "*", NULL, NULL);
  assert_runs(L,
              "assert(not refused 'support.expect') "
              "for _, name in ipairs { '', '.a', 'a.', 'a..b', 'a/b', 'a;b', 'a?' } do "
              "  assert(refused(name), name) end");
}

static void common_libraries_work(void **state) {
  // Debian's Penlight assigns to the variables of loops.
  if (DIALECT_LOOP_VARIABLE_IS_CONTROL) skip();
  lua_State *L = *state;
  apolune_allowmodules(L, "dkjson pl.*", LUA_PATH_DEFAULT, NULL);
  if (luaL_dofile(L, APOLUNE_SOURCE_DIR "/tests/api/common_libraries.lua")) {
    fail_msg("%s", lua_tostring(L, -1));
  }
}

static int allow_everything(lua_State *L) {
  apolune_allowmodules(L, "*", NULL, NULL);
  return 0;
}

static void no_other_state_has_a_list(void **state) {
  assert_string_equal(host_error_of(*state, allow_everything, ""),
                      "only a sandbox can be allowed modules");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      SANDBOX_TEST(this_is_all_that_there_is),
      SANDBOX_TEST(load_takes_only_text),
      SANDBOX_TEST(require_finds_only_what_the_host_gives),
      SANDBOX_TEST(allowing_modules_adds_only_these),
      SANDBOX_TEST(a_script_cannot_remove_the_hook_of_the_host),
      SANDBOX_TEST(require_finds_only_what_is_allowed),
      SANDBOX_TEST(common_libraries_work),
      HOST_TEST(no_other_state_has_a_list),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
