// A C++ exception from a callback unwinds through the VM to the host.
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

}  // namespace

int main() {
  const CMUnitTest tests[] = {HOT_TEST(through_a_loop), HOT_TEST(through_every_kind_of_call)};
  return cmocka_run_group_tests(tests, nullptr, nullptr);
}
