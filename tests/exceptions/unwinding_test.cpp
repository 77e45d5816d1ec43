// The library for C++ hosts, where PUC Lua is no guide: errors that a host catches and drops, a
// host's exceptions in coroutines, and limits. drop_in/exceptions_test.sh has the rest.
#include <algorithm>
#include <exception>
#include <stdexcept>

#include "lua.hpp"
#include "support/host.h"

namespace {

int alive;

struct Guard {
  Guard() { alive++; }
  Guard(const Guard &) = delete;
  ~Guard() { alive--; }
};

int no_results(lua_State *, int, lua_KContext) { return 0; }

int guarded(lua_State *L) {
  Guard guard;
  lua_callk(L, lua_gettop(L) - 1, 0, 0, no_results);
  return 0;
}

int guarded_yield(lua_State *L) {
  Guard guard;
  return lua_yield(L, 0);
}

int throw_own(lua_State *L) {
  lua_pushliteral(L, "own");
  throw std::runtime_error("own");
}

// Leaves the isolate with another thread than its own before it throws.
int resume_and_throw(lua_State *L) {
  lua_State *other = lua_newthread(L);
  luaL_loadstring(other, "return");
  int result_count;
  lua_resume(other, L, 0, &result_count);
  return throw_own(L);
}

// Returns its first argument if it has caught something from the second.
int swallow(lua_State *L) {
  try {
    lua_pushvalue(L, 2);
    lua_callk(L, 0, 0, 0, no_results);
  } catch (...) {
    lua_pushliteral(L, "pushed in the handler");
  }
  lua_pushvalue(L, 1);
  return 1;
}

int swallow_own_check(lua_State *L) {
  try {
    luaL_checkinteger(L, 1);
  } catch (...) {
    lua_pushliteral(L, "swallowed");
  }
  return 1;
}

std::exception_ptr kept;

int keep_and_fail(lua_State *L) {
  try {
    lua_call(L, 0, 0);
  } catch (...) {
    kept = std::current_exception();
  }
  return luaL_error(L, "another");
}

lua_State *prepare(void **state) {
  auto *L = static_cast<lua_State *>(*state);
  const luaL_Reg functions[] = {{"guarded", guarded},
                                {"guarded_yield", guarded_yield},
                                {"throw_own", throw_own},
                                {"resume_and_throw", resume_and_throw},
                                {"swallow", swallow},
                                {"swallow_own_check", swallow_own_check},
                                {"keep_and_fail", keep_and_fail},
                                {nullptr, nullptr}};
  lua_pushglobaltable(L);
  luaL_setfuncs(L, functions, 0);
  lua_pop(L, 1);
  return L;
}

void a_swallowed_error_leaves_the_function_in_its_own_frame(void **state) {
  lua_State *L = prepare(state);
  assert_runs(
      L,
      "local closed, kept = 0 "
      "local function fail() "
      "  local _ <close> = setmetatable({}, { __close = function() closed = closed + 1 end }) "
      "  local captured = 'captured' kept = function() return captured end "
      "  guarded(error) "
      "end "
      "local function both() "
      "  assert(swallow('first', fail) == 'first') "
      "  assert(swallow_own_check('x') == 'swallowed') "
      "end "
      "for _ = 1, 300 do both() assert(xpcall(both, tostring)) coroutine.wrap(both)() end "
      "return closed, kept()");
  assert_stack(L, "900 captured");
  assert_int_equal(alive, 0);
}

void a_swallowed_yield_does_not_happen(void **state) {
  lua_State *L = prepare(state);
  assert_runs(L,
              "local body = coroutine.wrap(function() "
              "  coroutine.yield(swallow('went on', guarded_yield)) "
              "  return 'ended' "
              "end) "
              "return body(), body()");
  assert_stack(L, "went on ended");
}

void a_swallowed_error_may_have_come_through_a_failing_handler(void **state) {
  lua_State *L = prepare(state);
  assert_runs(L,
              "local count = 0 "
              "local function handler() count = count + 1 assert(count > 2) end "
              "local is_good, result = xpcall(swallow_own_check, handler, 'x') "
              "return is_good, result, count");
  assert_stack(L, "true swallowed 3");
}

int hook_depth, deepest_hook;

void swallowing_hook(lua_State *L, lua_Debug *) {
  deepest_hook = std::max(deepest_hook, ++hook_depth);
  for (int i = 0; i < 2 && hook_depth == 1; i++) {
    int top = lua_gettop(L);
    try {
      lua_getglobal(L, "error");
      lua_call(L, 0, 0);
    } catch (...) {
      lua_settop(L, top);
    }
  }
  hook_depth--;
}

// A C function with no arguments has an empty frame, so the hook's call starts at its very base.
void a_hook_that_swallows_an_error_is_not_hooked(void **state) {
  lua_State *L = prepare(state);
  lua_sethook(L, swallowing_hook, LUA_MASKCALL | LUA_MASKRET | LUA_MASKLINE, 0);
  assert_runs(L, "local a = 1 os.clock() return a + 1");
  assert_stack(L, "2");
  assert_int_equal(deepest_hook, 1);
}

int end_slice(lua_State *L) {
  apolune_settimeslice(static_cast<lua_State *>(lua_touserdata(L, lua_upvalueindex(1))), 1e-6);
  return 0;
}

// A host that dropped the end of a slice would go on in threads that have been put aside.
void a_slice_does_not_end_inside_a_call_from_the_host(void **state) {
  lua_State *L = prepare(state);
  for (const char *call : {"swallow", "coroutine.wrap(swallow)"}) {
    lua_State *root = lua_newthread(L);
    luaL_loadstring(
        root,
        lua_pushfstring(L,
                        "local apolune = require 'apolune' "
                        "local function held_up() return apolune.stats()['limits.held_up'] end "
                        "local before, end_slice = held_up(), ... "
                        "local function spin() "
                        "  end_slice() repeat until held_up() > before has_ended = true "
                        "end "
                        "has_ended = false %s(1, spin) while true do end",
                        call));
    lua_pushlightuserdata(root, root);
    lua_pushcclosure(root, end_slice, 1);
    apolune_settimeslice(root, 1000);
    int result_count;
    assert_int_equal(lua_resume(root, nullptr, 1, &result_count), LUA_YIELD);
    assert_true(apolune_ispreempted(root));
    assert_runs(L, "assert(has_ended)");
  }
}

void a_kept_exception_may_outlive_its_state(void **) {
  void *state = host_open();
  lua_State *L = prepare(&state);
  assert_runs(L, "return pcall(keep_and_fail, error)");
  assert_false(lua_toboolean(L, 1));
  lua_close(L);
  assert_true(kept != nullptr);
  kept = nullptr;
}

void the_innermost_protection_takes_a_host_exception(void **state) {
  lua_State *L = prepare(state);
  assert_runs(L,
              "local inner = coroutine.create(resume_and_throw) "
              "local outer = coroutine.wrap(function() "
              "  coroutine.yield(pcall(throw_own)) "
              "  return coroutine.resume(inner) "
              "end) "
              "local _, caught = outer() "
              "return caught, select(2, outer()), coroutine.status(inner), coroutine.close(inner)");
  assert_stack(L, "own own dead false own");
}

void limits_run_destructors(void **state) {
  lua_State *L = prepare(state);
  apolune_setmemorylimit(L, 1 << 20);
  luaL_loadstring(L, "guarded(function() local t = {} for i = 1, 1e9 do t[i] = {} end end)");
  assert_int_equal(lua_pcall(L, 0, 0, 0), LUA_ERRMEM);
  apolune_setmemorylimit(L, 0);
  luaL_loadstring(L, "guarded(function() while true do end end)");
  apolune_settimelimit(L, 0.01);
  assert_int_equal(lua_pcall(L, 0, 0, 0), LUA_ERRRUN);
  apolune_settimelimit(L, 0);
  assert_int_equal(alive, 0);
}

// The program is a random chain of ways to call, and ends in a random way to leave. A model says
// which link stops that, and the chain must agree.
void random_chains_agree_with_a_model(void **state) {
  lua_State *L = prepare(state);
  assert_runs(L, R"(
    math.randomseed(20)
    local function drain(coroutine_, ...)
      local results = { coroutine.resume(coroutine_, ...) }
      while coroutine.status(coroutine_) == "suspended" do results = { coroutine.resume(coroutine_) } end
      return results[1]
    end
    local stopping = {
      pcall,
      function(f) return xpcall(f, tostring) end,
      function(f) return drain(coroutine.create(f)) end,
      function(f) local ended = false swallow(0, function() f() ended = true end) return ended end,
    }
    local passing = {
      guarded,
      function(f) pcall(type, f) f() end,
      function(f) return setmetatable({}, { __index = function() f() end }).x end,
      function(f) string.gsub("x", "x", function() f() end) end,
      function(f) local _ <close> = setmetatable({}, { __close = function() end }) f() end,
    }
    local endings = { error, throw_own, resume_and_throw, function() return #endings + 1 end }
    for _ = 1, 1000 do
      local chain, expected, stopper = endings[math.random(#endings)]
      for depth = 1, math.random(12) do
        local inner = chain
        if math.random(4) == 1 then
          local link = stopping[math.random(#stopping)]
          expected = expected or depth
          chain = function() if not link(inner) then assert(not stopper) stopper = depth end end
        else
          local link = passing[math.random(#passing)]
          chain = function() link(inner) end
        end
      end
      assert(pcall(chain) == (expected ~= nil))
      assert(stopper == expected)
    end)");
  assert_int_equal(alive, 0);
}

}  // namespace

int main() {
  const CMUnitTest tests[] = {
      HOT_TEST(a_swallowed_error_leaves_the_function_in_its_own_frame),
      HOST_TEST(a_swallowed_yield_does_not_happen),
      HOST_TEST(a_swallowed_error_may_have_come_through_a_failing_handler),
      HOST_TEST(a_hook_that_swallows_an_error_is_not_hooked),
      HOST_TEST(a_slice_does_not_end_inside_a_call_from_the_host),
      cmocka_unit_test(a_kept_exception_may_outlive_its_state),
      HOST_TEST(the_innermost_protection_takes_a_host_exception),
      HOST_TEST(limits_run_destructors),
      HOT_TEST(random_chains_agree_with_a_model),
  };
  return cmocka_run_group_tests(tests, nullptr, nullptr);
}
