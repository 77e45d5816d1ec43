// Machine code that goes on failing its guards, in a function that cannot ask for other code. That
// is so while it is queued, and for ever once it has been refused. These tests mark it themselves.
#include "base/counters.h"
#include "model/retirement.h"
#include "model/runtime.h"
#include "support/host.h"
#include "vm/tiering.h"

static FunctionInfo *info_at_top(lua_State *L) { return L->top[-1].as.closure->info; }

// Calls the function that is on top of the stack, and leaves it there.
static void call(lua_State *L, const char *arguments) {
  int top = lua_gettop(L);
  lua_pushvalue(L, -1);
  assert_runs(L, arguments);
  lua_call(L, lua_gettop(L) - top - 1, 0);
}

static void a_failing_loop_is_not_entered_again_in_each_iteration(void **state) {
  enum { ITERATION_COUNT = 20000 };
  if (!host_is_eager()) skip();
  // An eager state would sample every iteration anyway.
  runtime.options.jit = JIT_ON;
  runtime.options.no_threads = true;
  lua_State *L = *state;
  assert_int_equal(luaL_loadstring(L, "local n, t = ... for _ = 1, n do t.y = t.x + 1 end"),
                   LUA_OK);
  FunctionInfo *info = info_at_top(L);
  call(L, "return 20000, {x = 1, y = 1}");
  assert_non_null(info->tiering.code);
  assert_int_not_equal(info->tiering.code->loop_pc, CODE_WHOLE_FUNCTION);
  info->tiering.is_queued = true;
  uint64_t exits_before = counter_value(COUNTER_JIT_DEOPTS);
  call(L, "return 20000, {x = 0.5, y = 1}");
  runtime.options.jit = JIT_EAGER;
  assert_in_range(counter_value(COUNTER_JIT_DEOPTS) - exits_before, 1, ITERATION_COUNT / 16);
}

// The first chunk fails in the code of a whole function, and the second in that of a loop.
static void the_exits_of_a_refused_function_end(void **state) {
  static const char *const sources[] = {
      "local function f(t) return t.x + 1 end "
      "return function(n, t) for _ = 1, n do pcall(f, t) end end, f",
      "local f = load 'local n, t = ... for _ = 1, n do t.y = t.x + 1 end' return f, f"};
  if (!host_is_eager()) skip();
  lua_State *L = *state;
  for (size_t i = 0; i < COUNT_OF(sources); i++) {
    assert_runs(L, sources[i]);
    FunctionInfo *refused = info_at_top(L);
    lua_insert(L, -2);
    call(L, "return 100, {x = 1, y = 1}");
    assert_non_null(refused->tiering.code);
    refused->tiering.is_queued = true;
    uint64_t exits_at_first = counter_value(COUNTER_JIT_DEOPTS);
    call(L, "return 100000, {x = 0.5, y = 1}");
    uint64_t exits_at_last = counter_value(COUNTER_JIT_DEOPTS);
    assert_true(exits_at_last > exits_at_first + 1000);
    call(L, "return 10000, {x = 0.5, y = 1}");
    assert_int_equal(counter_value(COUNTER_JIT_DEOPTS), exits_at_last);
  }
}

// A retired function has no entry to drop, and gets its old one back when it is next called.
static void stale_code_is_shunned_though_it_failed_while_retired(void **state) {
  enum { FAILURE_COUNT = 200 };
  if (!host_is_eager()) skip();
  lua_State *L = *state;
  assert_runs(L, "return function(x) return x + 1 end");
  FunctionInfo *info = info_at_top(L);
  for (int i = 0; i < 5; i++) call(L, "return 1");
  Code *code = info->tiering.code;
  assert_int_equal(info->tiering.entries[VARIANT_PLAIN], code->offset);
  code->is_stale = true;
  info->tiering.is_queued = true;
  runtime_lock(LOCK_SCRIPTS);
  function_retire(info);
  runtime_unlock(LOCK_SCRIPTS);
  for (int i = 0; i < FAILURE_COUNT; i++) tiering_note_failure(L->isolate, code, code->exits);
  for (int i = 0; i < FAILURE_COUNT; i++) call(L, "return 0.5");
  assert_int_equal(info->tiering.entries[VARIANT_PLAIN], 0);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      HOST_TEST(a_failing_loop_is_not_entered_again_in_each_iteration),
      HOST_TEST(the_exits_of_a_refused_function_end),
      HOST_TEST(stale_code_is_shunned_though_it_failed_while_retired),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
