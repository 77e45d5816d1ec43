// Opening all the standard libraries in an isolate.
#include "lib/library.h"
#include "lualib.h"

#define AS_ENTRY(name) {#name, luaopen_##name},
static const luaL_Reg libraries[] = {{LUA_GNAME, luaopen_base}, NAMED_LIBRARIES(AS_ENTRY)};
#undef AS_ENTRY

void luaL_openlibs(lua_State *L) {
  for (size_t i = 0; i < COUNT_OF(libraries); i++, L->top--) {
    luaL_requiref(L, libraries[i].name, libraries[i].func, true);
  }
}
