// A C++ exception from a callback unwinds through the VM to the host. One that passes lua_resume()
// costs only the coroutines that it has passed.
#include <stdexcept>

#include "lua.hpp"
#include "support/host.h"

namespace {

int throw_at_limit(lua_State *L) {
  if (lua_tointeger(L, 1) < 500) return 0;
  assert_int_equal(host_caller_is_compiled(L), host_is_eager());
  throw std::runtime_error("from the callback");
}

void assert_throws(lua_State *L, const char *source) {
  lua_register(L, "callback", throw_at_limit);
  assert_int_equal(luaL_loadstring(L, source), LUA_OK);
  try {
    lua_pcall(L, 0, 0, 0);
  } catch (const std::runtime_error &error) {
    assert_string_equal(error.what(), "from the callback");
    return;
  }
  fail();
}

void through_a_loop(void **state) {
  assert_throws(static_cast<lua_State *>(*state), "for i = 1, 1000 do callback(i) end");
}

void through_every_kind_of_call(void **state) {
  assert_throws(static_cast<lua_State *>(*state),
                "local proxy = setmetatable({}, { __index = function(_, i) "
                "  string.gsub('x', 'x', function() callback(i) end) "
                "end }) "
                "local function step(i) return proxy[i] end "
                "coroutine.wrap(function() for i = 1, 1000 do pcall(step, i) end end)()");
}

const char *const abandoned_bodies[] = {
    "fail()",
    "pcall(fail)",
    "xpcall(error, fail)",
    "coroutine.wrap(function() pcall(fail) end)()",
    "table.sort({ 1, 2 }, function() pcall(fail) end)",
    "debug.sethook(fail, 'l')\n return",
    "local _ <close> = setmetatable({}, { __close = fail })",
};

int throw_always(lua_State *) { throw std::runtime_error("abandoned"); }

// Leaves the coroutine on the stack.
lua_State *abandon(lua_State *L, const char *prefix, const char *body) {
  lua_State *coroutine = lua_newthread(L);
  assert_int_equal(luaL_loadstring(coroutine, lua_pushfstring(L, "%s %s", prefix, body)), LUA_OK);
  lua_pop(L, 1);
  try {
    int result_count;
    lua_resume(coroutine, L, 0, &result_count);
  } catch (const std::runtime_error &) {
    return coroutine;
  }
  fail_msg("nothing was thrown by %s", body);
  return nullptr;
}

int abandon_each(lua_State *L) {
  for (const char *body : abandoned_bodies) abandon(L, "", body);
  return 0;
}

// There are more rounds than C calls may nest, so a count that leaked would show.
void dropped_coroutines_leave_the_state_whole(void **state) {
  auto *L = static_cast<lua_State *>(*state);
  lua_register(L, "fail", throw_always);
  lua_register(L, "abandon_each", abandon_each);
  for (int round = 0; round < 250; round++) {
    abandon_each(L);
    lua_settop(L, 0);
  }
  assert_runs(L,
              "local function catch(...) abandon_each() collectgarbage() return ... end "
              "for i = 1, 30 do "
              "  assert(select(2, pcall(function() error(catch(i)) end)) == i) "
              "  assert(coroutine.wrap(function() coroutine.yield(catch(i)) end)() == i) "
              "end "
              "setmetatable({}, { __gc = function() finalized = true end }) collectgarbage() "
              "return finalized");
  assert_stack(L, "true");
}

void an_abandoned_coroutine_can_be_closed_and_used_again(void **state) {
  auto *L = static_cast<lua_State *>(*state);
  lua_register(L, "fail", throw_always);
  const char *prefix = "local _ <close> = setmetatable({}, { __close = function() n = n + 1 end })";
  for (const char *body : abandoned_bodies) {
    assert_runs(L, "n = 0");
    lua_State *coroutine = abandon(L, prefix, body);
    lua_sethook(coroutine, nullptr, 0, 0);
    assert_int_equal(lua_closethread(coroutine, L), LUA_OK);
    luaL_loadstring(coroutine, "coroutine.yield(n, pcall(error, 'caught'))");
    int result_count;
    assert_int_equal(lua_resume(coroutine, L, 0, &result_count), LUA_YIELD);
    assert_stack(coroutine, "1 false caught");
  }
}

}  // namespace

int main() {
  const CMUnitTest tests[] = {HOT_TEST(through_a_loop), HOT_TEST(through_every_kind_of_call),
                              HOT_TEST(dropped_coroutines_leave_the_state_whole),
                              HOST_TEST(an_abandoned_coroutine_can_be_closed_and_used_again)};
  return cmocka_run_group_tests(tests, nullptr, nullptr);
}
