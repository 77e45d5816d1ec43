// The standard libraries are laid out once per process, and are ordinary tables in each isolate.
#include "support/host.h"

// Every name that can be reached from the registry and the metatable of strings, with its type.
static const char take_census[] =
    "local lines, seen = {}, {} "
    "local function visit(path, value) "
    "  lines[#lines + 1] = path .. ' ' .. type(value) "
    "  if type(value) ~= 'table' or seen[value] then return end "
    "  seen[value] = true "
    "  for key, item in next, value do "
    "    assert(rawget(value, key) == item) "
    "    visit(path .. '.' .. key, item) "
    "  end "
    "end "
    "visit('', { debug.getregistry(), getmetatable '' }) "
    "return table.concat(lines, '\\n')";

static void later_isolates_copy_what_the_first_built(void **state) {
  (void)state;
  lua_State *first = host_open();
  uint64_t built = host_counter("libraries.built");
  assert_true(built > 0);
  assert_runs(first, take_census);
  assert_runs(first, "string.rep, string.extra, print, package.loaded.os, io.stdin = 1, 2");

  lua_State *second = host_open();
  assert_int_equal(host_counter("libraries.built"), built);
  assert_true(lua_gc(second, LUA_GCCOUNT) < 10);
  assert_runs(second, take_census);
  assert_string_equal(lua_tostring(first, 1), lua_tostring(second, 1));
  lua_close(first);
  lua_close(second);
}

static void a_host_opens_some_in_any_order(void **state) {
  (void)state;
  lua_State *L = luaL_newstate();
  luaL_requiref(L, LUA_STRLIBNAME, luaopen_string, true);
  luaL_requiref(L, LUA_GNAME, luaopen_base, true);
  luaL_requiref(L, APOLUNE_MODULE_NAME, luaopen_apolune, true);
  lua_settop(L, 0);
  assert_runs(L,
              "local count = 0 for _ in pairs(_G) do count = count + 1 end "
              "return count, string.rep('a', 2), type(apolune.stats), io, require");
  assert_stack(L, "27 aa function nil nil");
  lua_close(L);
}

static void opening_again_keeps_what_is_there(void **state) {
  lua_State *L = *state;
  assert_runs(L, "old_string, old_output, package.loaded.io = string, io.stdout");
  luaL_openlibs(L);
  assert_runs(L, "return old_string == string, old_output == io.stdout, io.type(old_output)");
  assert_stack(L, "true false file");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(later_isolates_copy_what_the_first_built),
      cmocka_unit_test(a_host_opens_some_in_any_order),
      HOST_TEST(opening_again_keeps_what_is_there),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
