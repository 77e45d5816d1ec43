#include <lauxlib.h>
#include <lualib.h>

int main(void) {
  lua_State *L = luaL_newstate();
  luaL_openlibs(L);
  int failed = luaL_dostring(L, "n = 0 for i = 1, 100 do n = n + i end print(_VERSION..' '..n)");
  lua_close(L);
  return failed;
}
