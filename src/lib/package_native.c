#include "lib/package_native.h"

#include <dlfcn.h>

#include "lib/library.h"
#include "model/held_libraries.h"

// The dynamic linker may block, so the isolate reads only for the length of each look at the set.
static TablePosition next_handle(lua_State *L, const Table *handles, TablePosition at,
                                 Value pair[static 2]) {
  READING(L->isolate);
  return table_next(handles, at, pair);
}

static bool has_handle(lua_State *L, const Table *handles, Value handle) {
  READING(L->isolate);
  return table_get(handles, handle).tag != TAG_NIL;
}

static int unload_all(lua_State *L) {
  const Table *handles = check_table(L, 1);
  Value pair[2];
  for (TablePosition at = 0; (at = next_handle(L, handles, at, pair));) {
    if (pair[0].tag != TAG_LIGHT_USERDATA) continue;
    held_libraries_note_module(pair[0].as.pointer);
    if (DIALECT_HAS_HOST_STRINGS) {
      late_modules_add(&L->isolate->late_modules, pair[0].as.pointer);
    } else {
      dlclose(pair[0].as.pointer);
    }
  }
  return 0;
}

void native_libraries_open(lua_State *L) {
  Table *handles = registry_table(L, REGISTRY_NATIVE_HANDLES);
  static const luaL_Reg metamethods[] = {{"__gc", unload_all}};
  library_fill(L, handles, LIBRARY_NATIVE_HANDLES, metamethods, COUNT_OF(metamethods));
  vm_set_metatable(L, value_table(handles), handles);
}

void native_libraries_disown(Isolate *isolate, Table *handles) {
  READING(isolate);
  Value pair[2];
  for (TablePosition at = 0; (at = table_next(handles, at, pair));) {
    if (pair[0].tag != TAG_LIGHT_USERDATA) continue;
    if (table_set(isolate, handles, pair[0], value_nil()) != STORE_DONE) UNREACHABLE();
  }
}

static NativeStatus fail(lua_State *L, NativeStatus status) {
  lua_pushstring(L, dlerror());
  return status;
}

void *native_open_library(lua_State *L, const char *path, int flags) {
  Table *handles = registry_table(L, REGISTRY_NATIVE_HANDLES);
  void *handle = dlopen(path, flags);
  if (!handle || !path) return handle;
  Value key = value_pointer(TAG_LIGHT_USERDATA, handle);
  if (has_handle(L, handles, key)) dlclose(handle);
  vm_raw_set(L, handles, key, value_boolean(true));
  return handle;
}

static NativeStatus push_symbol(lua_State *L, void *handle, const char *symbol) {
  void *address = dlsym(handle, symbol);
  if (!address) return fail(L, NATIVE_NO_FUNCTION);
  vm_push(L, value_c_function((lua_CFunction)address));
  return NATIVE_FOUND;
}

NativeStatus native_push_function(lua_State *L, const char *path, const char *symbol) {
  bool links_only = symbol[0] == '*';
  void *handle = native_open_library(L, path, RTLD_NOW | (links_only ? RTLD_GLOBAL : RTLD_LOCAL));
  if (!handle) return fail(L, NATIVE_NO_LIBRARY);
  if (!links_only) return push_symbol(L, handle, symbol);
  vm_push(L, value_boolean(true));
  return NATIVE_FOUND;
}

static NativeStatus push_opener_named(lua_State *L, void *handle, const char *name, size_t length) {
  lua_pushlstring(L, name, length);
  const char *symbol =
      luaL_gsub(L, lua_pushfstring(L, "luaopen_%s", lua_tostring(L, -1)), ".", "_");
  NativeStatus status = push_symbol(L, handle, symbol);
  lua_copy(L, -1, -4);
  lua_pop(L, 3);
  return status;
}

// "name-version" opens with luaopen_name. Lua 5.1 put the version first, so that is tried next.
NativeStatus native_push_opener_in(lua_State *L, void *handle, const char *module) {
  size_t length = strcspn(module, LUA_IGMARK);
  NativeStatus status = push_opener_named(L, handle, module, length);
  if (status != NATIVE_NO_FUNCTION || !module[length]) return status;
  L->top--;
  const char *rest = module + length + 1;
  return push_opener_named(L, handle, rest, strlen(rest));
}

NativeStatus native_push_opener(lua_State *L, const char *path, const char *module) {
  void *handle = native_open_library(L, path, RTLD_NOW | RTLD_LOCAL);
  return handle ? native_push_opener_in(L, handle, module) : fail(L, NATIVE_NO_LIBRARY);
}
