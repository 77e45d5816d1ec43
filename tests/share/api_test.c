// Shared tables from C.
#include "support/host.h"

static void a_host_publishes_patches_and_withdraws(void **state) {
  lua_State *L = *state, *bare = luaL_newstate();
  assert_runs(L, "return { a = 1, b = 2 }");
  apolune_publish(L, "settings");
  assert_int_equal(apolune_shared(bare, "settings"), LUA_TTABLE);
  assert_ptr_equal(lua_topointer(L, 1), lua_topointer(bare, 1));

  assert_runs(L, "return { a = 'new' }, { 'b' }");
  apolune_patch(L, 1, -2, -1);
  assert_int_equal(lua_gettop(L), 3);
  lua_getfield(bare, 1, "a");
  lua_getfield(bare, 1, "b");
  lua_pushnil(bare);
  apolune_publish(bare, "settings");
  assert_int_equal(apolune_shared(bare, "settings"), LUA_TNIL);
  lua_remove(bare, 1);
  assert_stack(bare, "new nil nil nil");
  lua_close(bare);
}

// Called with the table and the number of a way to write to it.
static int write_somehow(lua_State *L) {
  lua_Integer way = lua_tointeger(L, 2);
  lua_pushliteral(L, "x");
  lua_newtable(L);
  switch (way) {
    case 0: lua_settable(L, 1); break;
    case 1: lua_setfield(L, 1, "x"); break;
    case 2: lua_seti(L, 1, 1); break;
    case 3: lua_rawset(L, 1); break;
    case 4: lua_rawseti(L, 1, 1); break;
    case 5: lua_rawseti(L, 1, 2); break;
    case 6: lua_rawsetp(L, 1, L); break;
    case 7: lua_setmetatable(L, 1); break;
    default: luaL_ref(L, 1);
  }
  return 0;
}

static void every_write_is_refused(void **state) {
  lua_State *L = *state;
  lua_register(L, "write_somehow", write_somehow);
  assert_runs(L,
              "local t = require('apolune').publish('t', { 1, x = 2 });"
              "for way = 0, 8 do"
              "  local ok, message = pcall(write_somehow, t, way);"
              "  assert(not ok and message:find 'read%-only table', way)"
              "end;"
              "assert(t[1] == 1 and t.x == 2 and #t == 1 and not getmetatable(t))");
}

static int publish_argument(lua_State *L) {
  apolune_publish(L, "bad");
  return 0;
}

static int patch_arguments(lua_State *L) {
  apolune_patch(L, 1, 2, 0);
  return 0;
}

static void bad_arguments_are_errors(void **state) {
  lua_State *L = *state;
  assert_string_equal(host_error_of(L, publish_argument, "1"), "what is published must be a table");
  assert_string_equal(host_error_of(L, publish_argument, "{ io.stdin }"),
                      "cannot share: bad[1] is a userdata");
  assert_string_equal(host_error_of(L, patch_arguments, "{}, {}"),
                      "cannot patch a table that is not shared");
  assert_string_equal(host_error_of(L, patch_arguments, "require('apolune').publish('t', {})"),
                      "the changes must be a table");
}

int main(void) {
  const struct CMUnitTest tests[] = {HOST_TEST(a_host_publishes_patches_and_withdraws),
                                     HOST_TEST(every_write_is_refused),
                                     HOST_TEST(bad_arguments_are_errors)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
