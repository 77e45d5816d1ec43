// Opening all the standard libraries in an isolate.
#include "apolune.h"
#include "lib/library.h"
#include "lualib.h"

#define AS_OPENER(name) luaopen_##name,
static const lua_CFunction openers[] = {luaopen_base, NAMED_LIBRARIES(AS_OPENER)};
#undef AS_OPENER

#define AS_RESERVED(name) {#name, NULL},
static const luaL_Reg names[] = {{LUA_GNAME, NULL}, NAMED_LIBRARIES(AS_RESERVED)};
#undef AS_RESERVED

// The names that the libraries keep in the registry.
enum { REGISTRY_NAME_COUNT = 6 };

void luaL_openlibs(lua_State *L) {
  if (runtime.options.sandbox) {
    apolune_opensandbox(L);
    return;
  }
  library_reserve(L, L->isolate->registry.as.table, REGISTRY_NAME_COUNT);
  library_fill(L, registry_table(L, LUA_LOADED_TABLE), LIBRARY_LOADED, names, COUNT_OF(names));
  for (size_t i = 0; i < COUNT_OF(names); i++, L->top--) {
    luaL_requiref(L, names[i].name, openers[i], true);
  }
  upper_layers.archives.initialise_state(L);
}
