// A C module whose function crosses between isolates. Test programs do not export the API, so it
// calls none of it, and is loaded with package.loadlib().
#include "lua.h"

// Returns its last argument.
int crossing_echo(lua_State *L) {
  (void)L;
  return 1;
}
