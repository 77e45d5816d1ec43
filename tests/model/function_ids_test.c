// The ids of functions go round, and none is given while a function or a guard still has it. A test
// moves the next id on, where a process would have loaded billions of functions.
#include "model/function_ids.h"

#include "base/memory.h"
#include "cache/table.h"
#include "model/function_registry.h"
#include "model/runtime.h"
#include "support/host.h"
#include "vm/profile/profile.h"

enum { BLOCK_IDS = 1 << 14 };

static CalleeId id_of_global(lua_State *L, const char *name) {
  lua_getglobal(L, name);
  CalleeId id = ((const Closure *)lua_topointer(L, -1))->function_id;
  lua_pop(L, 1);
  return id;
}

static void come_round_to(CalleeId id) { runtime.function_ids.next = ROUND_UP(id, BLOCK_IDS); }

static void they_go_round_and_pass_over_living_functions(void **state) {
  lua_State *L = *state;
  assert_runs(L, "function oldest() return 1 end");
  runtime.function_ids.next = UINT32_MAX - 1;
  assert_runs(L, "function last() return 2 end function wrapped() return 3 end");
  assert_int_equal(id_of_global(L, "last"), UINT32_MAX);
  assert_int_equal(id_of_global(L, "wrapped"), ROUND_UP(id_of_global(L, "oldest"), BLOCK_IDS));
  assert_runs(L,
              "local functions, sum = { oldest, last, wrapped }, 0 "
              "for i = 1, 30000 do sum = sum + functions[i % 3 + 1]() end "
              "assert(sum == 60000)");
}

// The main function of the chunk is the first to take an id.
static void load_callee(lua_State *L, CalleeId next_id, const char *text) {
  come_round_to(next_id);
  assert_int_equal(luaL_loadstring(L, text), LUA_OK);
  lua_call(L, 0, 1);
  lua_setglobal(L, "callee");
}

static void drop_callee(lua_State *L) {
  lua_pushnil(L);
  lua_setglobal(L, "callee");
  lua_gc(L, LUA_GCCOLLECT);
  cache_let_go();
}

static void a_guard_holds_the_id_of_a_function_that_has_gone(void **state) {
  if (!host_is_eager()) skip();
  const CalleeId start = 3U << 30;
  lua_State *L = *state;
  assert_runs(L,
              "function sum() local total = 0 "
              "  for _ = 1, 1000 do total = total + callee() end return total end "
              "function check(each) for _ = 1, 10 do assert(sum() == 1000 * each) end end");
  load_callee(L, start, "return function() return 1 end");
  CalleeId inlined_id = id_of_global(L, "callee");
  lua_getglobal(L, "check");
  lua_pushinteger(L, 1);
  lua_call(L, 1, 0);
  drop_callee(L);
  assert_null(function_registry_retain(inlined_id));

  load_callee(L, start, "return function() return 2 end");
  assert_int_equal(id_of_global(L, "callee"), inlined_id + BLOCK_IDS);
  lua_getglobal(L, "check");
  lua_pushinteger(L, 2);
  lua_call(L, 1, 0);

  assert_runs(L, "sum, check = nil collectgarbage()");
  drop_callee(L);
  load_callee(L, start, "return function() return 3 end");
  assert_int_equal(id_of_global(L, "callee"), inlined_id);
}

static int add_sample(lua_State *L) {
  profile_add(lua_touserdata(L, lua_upvalueindex(1)), &(Sample){L, frame_innermost(L)}, 1);
  return 0;
}

static void a_profile_tells_apart_functions_that_had_one_id(void **state) {
  static const char *const texts[] = {"return function() sample() end",
                                      "return function() sample() return 2 end"};
  lua_State *L = *state;
  Profile profile = {0};
  lua_pushlightuserdata(L, &profile);
  lua_pushcclosure(L, add_sample, 1);
  lua_setglobal(L, "sample");
  CalleeId ids[2];
  for (int i = 0; i < 2; i++) {
    load_callee(L, 7U << 29, texts[i]);
    ids[i] = id_of_global(L, "callee");
    lua_getglobal(L, "callee");
    lua_call(L, 0, 0);
    drop_callee(L);
  }
  assert_int_equal(ids[0], ids[1]);
  assert_int_equal(profile.functions.count, 3);  // these two, and add_sample()
  profile_clear(&profile);
}

static void functions_run_without_ids_until_a_block_is_free(void **state) {
  lua_State *L = *state;
  CalleeId *taken = calloc(UINT32_MAX / BLOCK_IDS, sizeof *taken);
  size_t count = 0, bytes_before = memory_in_use_bytes(MEMORY_SCRIPTS);
  for (;; count++) {
    come_round_to(runtime.function_ids.next);
    if ((taken[count] = function_id_take()) == TAG_CLOSURE) break;
  }
  assert_true(count > 200000 && host_counter("cache.ids_refused") == 1);
  assert_runs(L,
              "function one() return 1 end local function two() return 2 end local sum = 0 "
              "for i = 1, 30000 do sum = sum + (i > 20000 and two or one)() end "
              "assert(sum == 40000)");
  assert_int_equal(id_of_global(L, "one"), TAG_CLOSURE);

  function_id_release(taken[count / 2]);
  assert_int_equal(function_id_take(), taken[count / 2]);
  while (count) function_id_release(taken[--count]);
  free(taken);
  assert_in_range(memory_in_use_bytes(MEMORY_SCRIPTS), 0, bytes_before + (16 << 10));
}

int main(void) {
  const struct CMUnitTest tests[] = {
      HOT_TEST(they_go_round_and_pass_over_living_functions),
      HOST_TEST(a_guard_holds_the_id_of_a_function_that_has_gone),
      HOST_TEST(a_profile_tells_apart_functions_that_had_one_id),
      HOT_TEST(functions_run_without_ids_until_a_block_is_free),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
