// Succeeds only if an error runs the destructors that it passes.
#include <lua.hpp>

namespace {

bool has_run;

struct Guard {
  ~Guard() { has_run = true; }
};

int fail(lua_State *L) {
  Guard guard;
  return luaL_error(L, "failed");
}

}  // namespace

int main() {
  lua_State *L = luaL_newstate();
  lua_pushcfunction(L, fail);
  int status = lua_pcall(L, 0, 0, 0);
  lua_close(L);
  return status != LUA_ERRRUN || !has_run;
}
