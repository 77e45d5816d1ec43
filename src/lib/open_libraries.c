// Opening all the standard libraries in an isolate.
#include "api/options.h"
#include "apolune.h"
#include "heap/readers.h"
#include "lib/library.h"
#include "lib/own_modules.h"
#include "lualib.h"

#define AS_OPENER(name) luaopen_##name,
static const lua_CFunction openers[] = {luaopen_base, NAMED_LIBRARIES(AS_OPENER)};
#undef AS_OPENER

#define AS_RESERVED(name) {#name, NULL},
static const luaL_Reg names[] = {{LUA_GNAME, NULL}, NAMED_LIBRARIES(AS_RESERVED)};
#undef AS_RESERVED

static const luaL_Reg registry_names[] = {
    {LUA_LOADED_TABLE, NULL}, {REGISTRY_NATIVE_HANDLES, NULL}, {LUA_PRELOAD_TABLE, NULL},
    {LUA_FILEHANDLE, NULL},   {REGISTRY_INPUT, NULL},          {REGISTRY_OUTPUT, NULL},
};

// Does what luaL_requiref() does for a global module, but finds each name only once. `loaded` is
// on the stack.
static void require_library(lua_State *L, Value loaded, const char *text, lua_CFunction open) {
  READING(L->isolate);
  Value name = library_name(L, text);
  vm_push(L, name);
  vm_push(L, vm_index(L, loaded, name));
  if (!tag_is_truthy(L->top[-1].tag)) {
    value_store(L->top - 1, value_c_function(open));
    vm_push(L, name);
    vm_call(L, L->top - 2, 1);
    vm_set_index(L, loaded, name, value_load(L->top - 1));
  }
  Value globals = table_get_integer(L->isolate->registry.as.table, LUA_RIDX_GLOBALS);
  vm_set_index(L, globals, name, value_load(L->top - 1));
  L->top -= 2;
}

void luaL_openlibs(lua_State *L) {
  api_warn_of_options(L);
  const char *allowed = runtime.options.sandbox_modules;
  if (runtime.options.sandbox || *allowed) {
    apolune_opensandbox(L);
    if (*allowed) apolune_allowmodules(L, allowed, NULL, NULL);
    return;
  }
  library_fill(L, L->isolate->registry.as.table, LIBRARY_REGISTRY, registry_names,
               COUNT_OF(registry_names));
  Table *loaded = registry_table(L, LUA_LOADED_TABLE);
  vm_push(L, value_table(loaded));
  library_fill(L, loaded, LIBRARY_LOADED, names, COUNT_OF(names));
  for (size_t i = 0; i < COUNT_OF(names); i++) {
    require_library(L, value_table(loaded), names[i].name, openers[i]);
  }
  L->top--;
  own_modules_set_globals(L);
  upper_layers.archives.initialise_state(L);
}
