// For unloading_test.sh: a plug-in with the static library inside it.
#include <stdlib.h>
#include <string.h>

#include "apolune.h"
#include "lauxlib.h"
#include "lualib.h"

static lua_State *closed_by_destructor, *closed_by_exit_handler;

__attribute__((destructor)) static void destruct(void) {
  if (closed_by_destructor) lua_close(closed_by_destructor);
}

static void handle_exit(void) { lua_close(closed_by_exit_handler); }

// `ending` says what becomes of the state.
void plugin_run(const char *script, const char *ending) {
  if (!strcmp(ending, "exit_handler")) atexit(handle_exit);
  lua_State *L = luaL_newstate();
  luaL_openlibs(L);
  if (luaL_dofile(L, script)) {
    fprintf(stderr, "%s\n", lua_tostring(L, -1));
    exit(1);
  }
  if (!strcmp(ending, "closed")) lua_close(L);
  if (!strcmp(ending, "destructor")) closed_by_destructor = L;
  if (!strcmp(ending, "exit_handler")) closed_by_exit_handler = L;
}
