// What is flushed, when, and what pins it.
#include "model/function_registry.h"
#include "model/retirement.h"
#include "support/scripts.h"

static const char text[] =
    "function used() return 1 end\n"
    "function unused() return 2 end\n"
    "function pause(n) local before = n * 2 coroutine.yield() return before + 1 end";

static FunctionInfo *global_info(lua_State *L, const char *name) {
  lua_getglobal(L, name);
  FunctionInfo *info = info_at(L, -1);
  lua_pop(L, 1);
  return info;
}

static void call(lua_State *L, const char *name) {
  lua_getglobal(L, name);
  lua_call(L, 0, 0);
}

// The calls come from C, so that nothing inlines them.
static void define(lua_State *L) {
  assert_runs(L, text);
  call(L, "used");
  call(L, "unused");
}

static int collections_until_flushed(lua_State *L, const FunctionInfo *info) {
  int count = 0;
  for (; info->bytecode && count < 100; count++) lua_gc(L, LUA_GCCOLLECT);
  return count;
}

static void only_unused_functions_age_out(void **state) {
  lua_State *L = *state;
  define(L);
  const FunctionInfo *used = global_info(L, "used"), *unused = global_info(L, "unused");
  const Bytecode *bytecode = used->bytecode;
  counters_mark();
  for (int i = 0; i < 12; i++) {
    assert_int_equal(unused->bytecode != NULL, i < 8);
    call(L, "used");
    lua_gc(L, LUA_GCCOLLECT);
  }
  assert_ptr_equal(used->bytecode, bytecode);
  assert_int_equal(counted("cache.flushed"), 2);  // and the top level
  assert_int_equal(counted("cache.revived"), 2);
  assert_int_equal(counted("bytecode.lazy"), 0);
  call(L, "unused");
  assert_int_equal(counted("bytecode.lazy"), 1);
}

static void a_function_that_came_back_is_kept_longer(void **state) {
  lua_State *L = *state;
  define(L);
  static const int expected[] = {8, 12, 20, 36};
  for (size_t i = 0; i < COUNT_OF(expected); i++) {
    call(L, "unused");
    assert_int_equal(collections_until_flushed(L, global_info(L, "unused")), expected[i]);
  }
}

static void a_suspended_coroutine_pins_its_frames(void **state) {
  lua_State *L = *state;
  define(L);
  assert_runs(L, "resume = coroutine.wrap(pause) resume(20)");
  const FunctionInfo *pause = global_info(L, "pause");
  apolune_flush(L);
  assert_null(global_info(L, "used")->bytecode);
  assert_int_equal(collections_until_flushed(L, pause), 100);
  assert_runs(L, "assert(resume() == 41)");
  apolune_flush(L);
  assert_null(pause->bytecode);
}

static void an_idle_isolate_pins_its_scripts_alone(void **state) {
  lua_State *L = *state, *idle = host_open();
  define(L);
  assert_runs(L, "function own() end own()");
  define(idle);
  assert_runs(idle, "resume = coroutine.wrap(pause) resume(20)");
  const FunctionInfo *pause = global_info(L, "pause"), *used = global_info(L, "used");
  const FunctionInfo *unused = global_info(L, "unused");
  apolune_flush(L);
  assert_null(global_info(L, "own")->bytecode);
  assert_int_equal(collections_until_flushed(L, unused), 100);
  assert_null(used->callable);

  counters_mark();
  call(idle, "used");
  assert_int_equal(counted("cache.revived"), 1);
  assert_int_equal(counted("bytecode.lazy"), 0);
  lua_gc(idle, LUA_GCCOLLECT);
  assert_null(unused->bytecode);
  assert_non_null(used->bytecode);
  assert_non_null(pause->bytecode);
  assert_runs(idle, "assert(resume() == 41)");
  lua_close(idle);
}

static void an_isolate_that_reviewed_and_closed_does_not_count(void **state) {
  lua_State *L = *state, *leaving = host_open(), *running = host_open();
  define(L);
  define(leaving);
  define(running);
  assert_runs(running, "resume = coroutine.wrap(pause) resume(20)");
  apolune_flush(leaving);
  lua_close(leaving);
  lua_gc(L, LUA_GCCOLLECT);
  assert_non_null(global_info(L, "pause")->bytecode);
  assert_runs(running, "assert(resume() == 41)");
  lua_close(running);
  lua_gc(L, LUA_GCCOLLECT);
  assert_null(global_info(L, "pause")->bytecode);
}

static void inlined_bytecode_stays_until_it_is_unpinned(void **state) {
  lua_State *L = *state;
  define(L);
  FunctionInfo *info = global_info(L, "used");
  function_registry_add(info);
  function_pin(info);
  apolune_flush(L);
  assert_non_null(info->bytecode);
  function_registry_unpin(info->id);
  apolune_flush(L);
  assert_null(info->bytecode);
}

static void machine_code_that_came_back_is_kept_longer_though_its_bytecode_stayed(void **state) {
  if (!host_is_eager()) skip();
  lua_State *L = *state;
  define(L);
  FunctionInfo *info = global_info(L, "unused");
  function_registry_add(info);
  function_pin(info);
  static const int expected[] = {8, 12, 20};
  for (size_t i = 0; i < COUNT_OF(expected); i++) {
    for (int calls = 0; calls < 10; calls++) call(L, "unused");
    int count = 0;
    for (; info->tiering.code && count < 100; count++) lua_gc(L, LUA_GCCOLLECT);
    assert_int_equal(count, expected[i]);
    assert_non_null(info->bytecode);
  }
  function_registry_unpin(info->id);
}

static void a_binary_chunk_keeps_its_bytecode(void **state) {
  lua_State *L = *state;
  assert_runs(L, "dumped = load(string.dump(function() return 7 end))");
  apolune_flush(L);
  assert_non_null(global_info(L, "dumped")->bytecode);
  assert_runs(L, "assert(dumped() == 7)");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      HOST_TEST(only_unused_functions_age_out),
      HOST_TEST(a_function_that_came_back_is_kept_longer),
      HOST_TEST(a_suspended_coroutine_pins_its_frames),
      HOST_TEST(an_idle_isolate_pins_its_scripts_alone),
      HOST_TEST(an_isolate_that_reviewed_and_closed_does_not_count),
      HOST_TEST(inlined_bytecode_stays_until_it_is_unpinned),
      HOST_TEST(machine_code_that_came_back_is_kept_longer_though_its_bytecode_stayed),
      HOST_TEST(a_binary_chunk_keeps_its_bytecode),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
