#include "lib/own_modules.h"

#include "apolune.h"
#include "lib/bit_library.h"
#include "lib/buffer/library.h"
#include "lib/ffi/ffi_library.h"
#include "lib/table_extensions.h"

// A module that has two names is loaded once, so both give the same table.
#define ALIAS_OPENER(function, name, open) \
  static int function(lua_State *L) {      \
    luaL_requiref(L, name, open, false);   \
    return 1;                              \
  }

ALIAS_OPENER(open_bit_alias, "apolune.bit", bit_open)
ALIAS_OPENER(open_buffer_alias, "apolune.buffer", buffer_open)
ALIAS_OPENER(open_ffi_alias, FFI_MODULE_NAME, ffi_open)

typedef struct OwnModule {
  const char *name;
  lua_CFunction open;
  bool needs_option;  // --luajit-modules
  bool is_unsafe;     // so the sandbox lacks it
} OwnModule;

static const OwnModule modules[] = {
    {APOLUNE_MODULE_NAME, luaopen_apolune},
    {"apolune.bit", bit_open},
    {"apolune.buffer", buffer_open},
    {FFI_MODULE_NAME, ffi_open, .is_unsafe = true},
    {"bit", open_bit_alias, .needs_option = true},
    {"ffi", open_ffi_alias, .needs_option = true, .is_unsafe = true},
    {"string.buffer", open_buffer_alias, .needs_option = true},
    {"table.new", table_new_open, .needs_option = true},
    {"table.clear", table_clear_open, .needs_option = true},
};

static const OwnModule *find(const char *name) {
  for (const OwnModule *module = modules; module < modules + COUNT_OF(modules); module++) {
    if (module->needs_option && !runtime.options.luajit_modules) continue;
    if (strcmp(name, module->name) == 0) return module;
  }
  return NULL;
}

lua_CFunction own_module_opener(const lua_State *L, const char *name) {
  const OwnModule *module = find(name);
  if (!module || (module->is_unsafe && L->isolate->libraries.is_sandboxed)) return NULL;
  return module->open;
}

bool own_module_exists(const char *name) { return find(name) != NULL; }

void own_modules_set_globals(lua_State *L) {
  if (!runtime.options.luajit_modules) return;
  luaL_requiref(L, "bit", open_bit_alias, true);
  lua_pop(L, 1);
}
