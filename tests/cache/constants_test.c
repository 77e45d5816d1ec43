// Which constants become atoms, once one-shot chunks have used up their credit.
#include "model/constants.h"
#include "support/scripts.h"

static int flood(void **state) {
  host_set_up(state);
  return !host_try(*state, "for i = 1, 5000 do load(('return t.flood_%030d'):format(i)) end");
}

static const String *first_constant(lua_State *L, const char *text) {
  assert_int_equal(luaL_loadstring(L, text), LUA_OK);
  return info_at(L, -1)->bytecode->constants[0].as.string;
}

static void a_small_chunk_gets_no_new_atom(void **state) {
  assert_int_equal(string_atom_id(first_constant(*state, "return 'once'")), 0);
  assert_int_not_equal(string_atom_id(first_constant(*state, "return 'print'")), 0);
}

static void a_file_and_a_larger_chunk_still_do(void **state) {
  lua_State *L = *state;
  assert_int_not_equal(
      string_atom_id(first_constant(
          L,
          "return 'in a larger chunk' -- by this comment, which is here only to make it longer")),
      0);
  counters_mark();
  assert_int_equal(luaL_loadbuffer(L, "return 'in a file'", 18, "@file.lua"), LUA_OK);
  assert_int_equal(counted("atoms.deferred"), 0);
}

static void a_chunk_that_is_loaded_again_is_proven(void **state) {
  lua_State *other = host_open();
  assert_int_equal(string_atom_id(first_constant(other, "return 'twice'")), 0);
  lua_close(other);
  counters_mark();
  assert_int_not_equal(string_atom_id(first_constant(*state, "return 'twice'")), 0);
  assert_int_equal(counted("atoms.promoted"), 1);
}

static void so_is_one_that_grows_hot(void **state) {
  lua_State *L = *state;
  counters_mark();
  assert_runs(L, "t={hot=0}for i=1,3e6 do t.hot=t.hot+1 end");
  assert_int_equal(counted("atoms.deferred"), 1);
  assert_int_equal(counted("atoms.promoted"), 1);
  assert_runs(L, "assert(t.hot == 3e6)");
}

static void bytecode_that_another_isolate_holds_is_left_alone(void **state) {
  lua_State *other = host_open();
  first_constant(other, "return 'held'");
  assert_int_equal(string_atom_id(first_constant(*state, "return 'held'")), 0);
  lua_close(other);
  Script *script = info_at(*state, -1)->script;
  script_prove(script);
  assert_int_not_equal(string_atom_id(script->functions[0]->bytecode->constants[0].as.string), 0);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(a_small_chunk_gets_no_new_atom),
      cmocka_unit_test(a_file_and_a_larger_chunk_still_do),
      cmocka_unit_test(a_chunk_that_is_loaded_again_is_proven),
      cmocka_unit_test(so_is_one_that_grows_hot),
      cmocka_unit_test(bytecode_that_another_isolate_holds_is_left_alone),
  };
  return cmocka_run_group_tests(tests, flood, host_tear_down);
}
