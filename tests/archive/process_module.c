// What an init module may do to the process that builds an archive.
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lauxlib.h"

static int change_folder(lua_State *L) {
  return luaL_fileresult(L, chdir(luaL_checkstring(L, 1)) == 0, NULL);
}

static int fork_and_exit(lua_State *L) {
  pid_t child = fork();
  if (child == 0) exit(0);
  return luaL_fileresult(L, child > 0 && waitpid(child, NULL, 0) == child, NULL);
}

static int raise_signal(lua_State *L) {
  return luaL_fileresult(L, raise((int)luaL_checkinteger(L, 1)) == 0, NULL);
}

int luaopen_process(lua_State *L) {
  static const luaL_Reg functions[] = {{"change_folder", change_folder},
                                       {"fork_and_exit", fork_and_exit},
                                       {"raise", raise_signal},
                                       {NULL, NULL}};
  luaL_newlib(L, functions);
  return 1;
}
