// The floating-point exceptions that hosts commonly unmask, for float_exceptions_test.lua.
#include <fenv.h>

#include "lauxlib.h"

enum { WATCHED = FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW };

// Returns a letter for each one that has been raised since the last call.
static int take(lua_State *L) {
  int raised = fetestexcept(WATCHED);
  feclearexcept(WATCHED);
  lua_pushfstring(L, "%s%s%s", raised & FE_INVALID ? "i" : "", raised & FE_DIVBYZERO ? "z" : "",
                  raised & FE_OVERFLOW ? "o" : "");
  return 1;
}

// While they trap, raising one kills the process. A thread inherits that from the one that starts
// it. musl has no way to ask for that, so there the flags alone are tested.
static int trap(lua_State *L) {
  feclearexcept(WATCHED);
#ifdef __GLIBC__
  (lua_toboolean(L, 1) ? feenableexcept : fedisableexcept)(WATCHED);
#else
  (void)L;
#endif
  return 0;
}

int luaopen_float_flags(lua_State *L);
int luaopen_float_flags(lua_State *L) {
  static const luaL_Reg functions[] = {{"take", take}, {"trap", trap}, {NULL, NULL}};
  luaL_newlib(L, functions);
  return 1;
}
