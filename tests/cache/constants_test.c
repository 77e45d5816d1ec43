// Which constants become atoms.
#include "model/constants.h"
#include "support/scripts.h"

static const Value *constants_of(lua_State *L) {
  assert_int_equal(luaL_loadstring(L, lua_tostring(L, -1)), LUA_OK);
  return info_at(L, -1)->bytecode->constants;
}

static void short_constants_are_atoms_and_long_ones_are_not(void **state) {
  assert_runs(*state, "return ('return %q, %q'):format(('s'):rep(40), ('l'):rep(41))");
  const Value *constants = constants_of(*state);
  assert_int_not_equal(string_atom_id(constants[0].as.string), 0);
  assert_int_equal(string_atom_id(constants[1].as.string), 0);
}

static void a_file_of_data_makes_only_its_first_constants_atoms(void **state) {
  assert_runs(*state,
              "local items = {} for i = 1, 5000 do items[i] = ('\"datum %d\",'):format(i) end "
              "return 'return {' .. table.concat(items) .. '\"print\"}'");
  counters_mark();
  const Value *constants = constants_of(*state);
  assert_int_equal(counted("atoms.made"), ATOM_CONSTANT_LIMIT);
  assert_int_equal(counted("atoms.deferred"), 5000 - ATOM_CONSTANT_LIMIT);
  assert_int_equal(string_atom_id(constants[ATOM_CONSTANT_LIMIT].as.string), 0);
  assert_int_not_equal(string_atom_id(constants[5000].as.string), 0);
}

static void a_script_pays_for_its_atoms_whoever_made_them(void **state) {
  lua_State *L = *state;
  size_t sizes[2];
  for (size_t i = 0; i < COUNT_OF(sizes); i++) {
    assert_int_equal(luaL_loadbuffer(L, "return 'paid for'", 17, i ? "=a" : "=b"), LUA_OK);
    sizes[i] = info_at(L, -1)->script->owner.size_bytes;
  }
  assert_int_equal(sizes[0], sizes[1]);
  assert_int_equal(luaL_loadbuffer(L, "return 1234567890", 17, "=c"), LUA_OK);
  assert_int_equal(info_at(L, -1)->script->owner.size_bytes + atom_size_bytes(8), sizes[0]);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      HOST_TEST(short_constants_are_atoms_and_long_ones_are_not),
      HOST_TEST(a_file_of_data_makes_only_its_first_constants_atoms),
      HOST_TEST(a_script_pays_for_its_atoms_whoever_made_them),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
