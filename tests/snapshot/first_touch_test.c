// No operation may tell a blank from the table that it stands for. first_touch.lua has the cases.
#include "model/bytecode.h"
#include "model/script.h"
#include "model/table.h"
#include "model/thread.h"
#include "support/host.h"
#include "support/table_operations.h"

static bool has_entered_machine_code;

static int note_tier(lua_State *L) {
  has_entered_machine_code = host_caller_is_compiled(L);
  return 0;
}

static int was_compiled(lua_State *L) {
  lua_pushboolean(L, has_entered_machine_code);
  return 1;
}

static int is_blank(lua_State *L) {
  lua_pushboolean(L, value_is_blank(*L->base));
  return 1;
}

// The flags and the types that a function's sites have recorded, as text.
static int feedback(lua_State *L) {
  const Bytecode *bytecode = L->base->as.closure->info->bytecode;
  lua_pushliteral(L, "");
  for (uint32_t pc = 0; pc < bytecode->length; pc++) {
    lua_pushfstring(L, " %d/%d", bytecode->feedback[pc].flags, bytecode->feedback[pc].types);
    lua_concat(L, 2);
  }
  return 1;
}

// Its error has the name under which some loaded module holds it.
static int fail_on_argument(lua_State *L) { return luaL_argerror(L, 1, "always"); }

static void each_operation_may_be_the_first_to_touch_a_table(void **state) {
  static const luaL_Reg functions[] = {{"note_tier", note_tier},   {"was_compiled", was_compiled},
                                       {"is_blank", is_blank},     {"feedback", feedback},
                                       {"fail", fail_on_argument}, {0}};
  lua_State *first = *state;
  assert_int_equal(luaL_loadfile(first, APOLUNE_SOURCE_DIR "/tests/snapshot/first_touch.lua"),
                   LUA_OK);
  luaL_newlib(first, functions);
  lua_pushlightuserdata(first, NULL);
  lua_setfield(first, -2, "null");
  table_operations_push(first);
  lua_call(first, 2, 0);
  apolune_Snapshot *snapshot = apolune_snapshot(first);
  lua_State *L = apolune_newstatefrom(snapshot, NULL, NULL);
  apolune_freesnapshot(snapshot);
  assert_runs(L, host_is_eager() ? "check_all(true)" : "check_all(false)");
  assert_runs(L, "apolune.publish('t', nil)");
  lua_close(L);
}

int main(void) {
  const struct CMUnitTest tests[] = {HOST_TEST(each_operation_may_be_the_first_to_touch_a_table)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
