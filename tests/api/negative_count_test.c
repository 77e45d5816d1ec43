// A C function that returns a negative count has returned no results, wherever it was called from.
// Built-ins return such counts to hand over a Step, and a host's must never be taken for one.
#include <limits.h>

#include "base/dialect.h"
#include "model/frame.h"
#include "support/host.h"

static int returned_count, call_count, compiled_call_count;

static int negative(lua_State *L) {
  call_count++;
  compiled_call_count += host_caller_is_compiled(L);
  lua_pushliteral(L, "left behind");
  return returned_count;
}

static int continue_negative(lua_State *L, int status, lua_KContext context) {
  (void)status, (void)context;
  return negative(L);
}

static int yield_first(lua_State *L) { return lua_yieldk(L, 0, 0, continue_negative); }

static int call_first(lua_State *L) {
  lua_pushcfunction(L, negative);
  lua_call(L, 0, LUA_MULTRET);
  return lua_gettop(L);
}

static int mark_first(lua_State *L) {
  lua_toclose(L, 1);
  return negative(L);
}

// Each calls negative() once.
static const char *const callers[] = {
    "f()",
    "assert(f() == nil)",
    "assert(count(f()) == 0)",
    "assert(count(closure()) == 0)",
    "assert(count((function() return f() end)()) == 0)",
    "assert(count(call_first()) == 0)",
    "assert(count(mark_first(with('__close', type))) == 0)",
    "for _ in f do error('iterated') end",
    "assert(with('__index', f).field == nil)",
    "assert(with('__add', f) + 1 == nil)",
    "assert(count(with('__call', f)()) == 0)",
    "local _ <close> = with('__close', f)",
    "assert(count(assert(pcall(f))) == 1)",
    "pcall(type, 1) f()",
    DIALECT(
        "local ok, message = xpcall(error, f) assert(not ok and message == nil)",
        "local ok, message = xpcall(error, f) assert(not ok and message == '<no error object>')"),
    "assert(count(coroutine.wrap(f)()) == 0)",
    "local resume = coroutine.wrap(yield_first) resume() assert(count(resume()) == 0)",
    "assert(('x'):gsub('x', f) == 'x')",
    "debug.sethook(type, 'cr') local results = count(f()) debug.sethook() assert(results == 0)",
};

enum { ROUND_COUNT = 20 };

static void assert_returns_nothing(lua_State *L, const char *caller) {
  call_count = 0;
  assert_runs(L, lua_pushfstring(L, "local function run() %s end for _ = 1, %d do run() end",
                                 caller, ROUND_COUNT));
  lua_settop(L, 0);
  if (call_count != ROUND_COUNT) fail_msg("%d calls from %s", call_count, caller);
}

static void every_caller_sees_no_results(void **state) {
  lua_State *L = *state;
  lua_register(L, "f", negative);
  lua_register(L, "yield_first", yield_first);
  lua_register(L, "call_first", call_first);
  lua_register(L, "mark_first", mark_first);
  lua_pushnil(L);
  lua_pushcclosure(L, negative, 1);
  lua_setglobal(L, "closure");
  assert_runs(L,
              "function count(...) return select('#', ...) end "
              "function with(event, method) return setmetatable({}, { [event] = method }) end");
  for (int count = -1; count >= STEP_FINISHED - 1; count--) {
    returned_count = count < STEP_FINISHED ? INT_MIN : count;
    compiled_call_count = 0;
    for (size_t i = 0; i < sizeof callers / sizeof *callers; i++) {
      assert_returns_nothing(L, callers[i]);
    }
    assert_int_equal(compiled_call_count > 0, host_is_eager());
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {HOT_TEST(every_caller_sees_no_results)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
