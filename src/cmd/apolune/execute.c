#include "cmd/apolune/execute.h"

#include <signal.h>

#include "lauxlib.h"

// A signal handler has no other way to find the state.
static lua_State *volatile interruptible;

static void raise_interrupted(lua_State *L, lua_Debug *record) {
  (void)record;
  lua_sethook(L, NULL, 0, 0);
  luaL_error(L, "interrupted!");
}

// A handler cannot throw, so it asks for a hook at the first event of any kind.
static void on_interrupt(int signal_number) {
  (void)signal_number;
  enum { ANY_EVENT = LUA_MASKCALL | LUA_MASKRET | LUA_MASKLINE | LUA_MASKCOUNT };
  lua_sethook(interruptible, raise_interrupted, ANY_EVENT, 1);
}

// The message handler. An error object that can describe itself is shown with no traceback.
static int describe_error(lua_State *L) {
  if (!lua_isstring(L, 1)) {
    bool describes_itself = luaL_callmeta(L, 1, "__tostring") && lua_type(L, -1) == LUA_TSTRING;
    if (describes_itself) return 1;
    lua_pushfstring(L, "(error object is a %s value)", luaL_typename(L, 1));
  }
  luaL_traceback(L, L, lua_tostring(L, -1), 1);
  return 1;
}

bool execute_call(lua_State *L, int argument_count, int result_count) {
  int handler_index = lua_absindex(L, -1 - argument_count);
  lua_pushcfunction(L, describe_error);
  lua_insert(L, handler_index);

  // The handler serves once, so a second Ctrl-C ends a process that is stuck in a C function. It
  // does not restart system calls, so the first already ends a blocked read.
  interruptible = L;
  struct sigaction during = {.sa_handler = on_interrupt, .sa_flags = SA_RESETHAND};
  sigaction(SIGINT, &during, NULL);
  bool succeeded = lua_pcall(L, argument_count, result_count, handler_index) == LUA_OK;
  signal(SIGINT, SIG_DFL);

  lua_remove(L, handler_index);
  return succeeded;
}

void execute_report(lua_State *L, const char *program) {
  const char *message = lua_isstring(L, -1) ? lua_tostring(L, -1) : "(error message not a string)";
  fprintf(stderr, "%s%s%s\n", program ? program : "", program ? ": " : "", message);
  fflush(stderr);
  lua_pop(L, 1);
}
