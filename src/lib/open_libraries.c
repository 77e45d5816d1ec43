// Opening the standard libraries in an isolate.
#include "api/options.h"
#include "apolune.h"
#include "heap/readers.h"
#include "lib/library.h"
#include "lib/own_modules.h"
#include "lib/sandbox.h"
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

static bool options_ask_for_sandbox(void) {
  return runtime.options.sandbox || *runtime.options.sandbox_modules;
}

static void allow_modules_of_options(lua_State *L) {
  const char *allowed = runtime.options.sandbox_modules;
  if (*allowed) apolune_allowmodules(L, allowed, NULL, NULL);
}

static void open_all(lua_State *L) {
  if (options_ask_for_sandbox()) {
    apolune_opensandbox(L);
    allow_modules_of_options(L);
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

#if DIALECT_SELECTS_LIBRARIES

// In the order of `names`.
static const int selection_bits[] = {LUA_GLIBK,    LUA_LOADLIBK, LUA_COLIBK,  LUA_TABLIBK,
                                     LUA_IOLIBK,   LUA_OSLIBK,   LUA_STRLIBK, LUA_MATHLIBK,
                                     LUA_UTF8LIBK, LUA_DBLIBK};
enum { ALL_LIBRARIES = (1 << COUNT_OF(names)) - 1 };

static void open_some(lua_State *L, int load, int preload) {
  for (size_t i = 0; i < COUNT_OF(names); i++) {
    if (load & selection_bits[i]) {
      luaL_requiref(L, names[i].name, openers[i], true);
      lua_pop(L, 1);
    } else if (preload & selection_bits[i]) {
      luaL_getsubtable(L, LUA_REGISTRYINDEX, LUA_PRELOAD_TABLE);
      lua_pushcfunction(L, openers[i]);
      lua_setfield(L, -2, names[i].name);
      lua_pop(L, 1);
    }
  }
}

// An opener in `package.preload` would give the whole library, so all are opened at once.
static void open_some_in_sandbox(lua_State *L, int selection) {
  for (size_t i = 0; i < COUNT_OF(names); i++) {
    if (selection & selection_bits[i]) sandbox_open_library(L, openers[i]);
  }
  if (selection & LUA_LOADLIBK) allow_modules_of_options(L);
}

// An archive's modules expect every library, so only a state with all of them is given those.
void luaL_openselectedlibs(lua_State *L, int load, int preload) {
  api_warn_of_options(L);
  if ((load & ALL_LIBRARIES) == ALL_LIBRARIES) {
    open_all(L);
  } else if (options_ask_for_sandbox()) {
    open_some_in_sandbox(L, load | preload);
  } else {
    open_some(L, load, preload);
  }
}

#else

void luaL_openlibs(lua_State *L) {
  api_warn_of_options(L);
  open_all(L);
}

#endif
