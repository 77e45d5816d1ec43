// Runs the script that is its argument with all of its memory locked, now and in future.
#include <lauxlib.h>
#include <lualib.h>
#include <sys/mman.h>

int main(int count, char **words) {
  if (count != 2 || mlockall(MCL_CURRENT | MCL_FUTURE) != 0) return perror("mlockall"), 2;
  lua_State *L = luaL_newstate();
  luaL_openlibs(L);
  int status = luaL_dofile(L, words[1]);
  if (status != LUA_OK) fprintf(stderr, "%s\n", lua_tostring(L, -1));
  lua_close(L);
  return status;
}
