// Error messages, and the results by which a library function reports a failed
// system call.
#include <errno.h>
#include <sys/wait.h>

#include "api/auxiliary.h"

void luaL_where(lua_State *L, int level) {
  lua_Debug frame = {.currentline = -1};
  if (lua_getstack(L, level, &frame)) lua_getinfo(L, "Sl", &frame);
  lua_pushfstring(L, frame.currentline > 0 ? "%s:%d: " : "", frame.short_src, frame.currentline);
}

int luaL_error(lua_State *L, const char *format, ...) {
  luaL_where(L, 1);
  va_list arguments;
  va_start(arguments, format);
  api_push(L, value_string(vm_format(L, format, arguments)));
  va_end(arguments);
  lua_concat(L, 2);
  return lua_error(L);
}

// ---- Results of system calls ----

int luaL_fileresult(lua_State *L, int succeeded, const char *path) {
  int error = errno;
  if (succeeded) {
    vm_push(L, value_boolean(true));
    return 1;
  }
  vm_push(L, value_nil());
  lua_pushfstring(L, "%s%s%s", path ? path : "", path ? ": " : "",
                  error ? strerror(error) : "(no extra info)");
  vm_push(L, value_integer(error));
  return 3;
}

int luaL_execresult(lua_State *L, int status) {
  if (status != 0 && errno != 0) return luaL_fileresult(L, false, NULL);

  bool was_killed = !WIFEXITED(status) && WIFSIGNALED(status);
  int code = WIFEXITED(status) ? WEXITSTATUS(status) : was_killed ? WTERMSIG(status) : status;
  vm_push(L, !was_killed && code == 0 ? value_boolean(true) : value_nil());
  lua_pushstring(L, was_killed ? "signal" : "exit");
  vm_push(L, value_integer(code));
  return 3;
}
