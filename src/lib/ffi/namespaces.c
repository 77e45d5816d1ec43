// A namespace's cache has a metatable of its own, called its *library*, which holds the rest of
// what the namespace knows.
#include "lib/ffi/namespaces.h"

#include <dlfcn.h>
#include <stdio.h>

#include "lib/library.h"
#include "lib/package_native.h"
#include "vm/foreign/conversions.h"
#include "vm/foreign/state.h"
#include "vm/foreign/types.h"

// The keys of a library.
enum {
  LIBRARY_FILE = 1,  // what dlopen() is given; false for `ffi.C`
  LIBRARY_IS_GLOBAL,
  LIBRARY_HANDLE,     // a light userdata, once it has been opened
  LIBRARY_VARIABLES,  // from a name to its address, as a light userdata, once one has been found
};

// ---- Opening ----

// On glibc, libc.so and libm.so are scripts for the static linker, such as
// "GROUP ( /lib/libm.so.6 ... )". The dynamic linker's complaint starts with the script's path.
// This pushes the first file that the script names.
static bool push_file_of_linker_script(lua_State *L, const char *complaint) {
  const char *path_end = complaint[0] == '/' ? strchr(complaint, ':') : NULL;
  if (!path_end) return false;
  FILE *script = fopen(lua_pushlstring(L, complaint, (size_t)(path_end - complaint)), "re");
  if (!script) return false;
  char text[512];
  text[fread(text, 1, sizeof text - 1, script)] = '\0';
  fclose(script);
  const char *list = strstr(text, "GROUP");
  if (!list) list = strstr(text, "INPUT");
  if (!list || !(list = strchr(list, '('))) return false;
  list += strspn(list, "( \t\n");
  lua_pushlstring(L, list, strcspn(list, ") \t\n"));
  return lua_rawlen(L, -1) > 0;
}

static void *open_file(lua_State *L, const char *file, bool is_global) {
  int flags = RTLD_LAZY | (is_global ? RTLD_GLOBAL : RTLD_LOCAL);
  void *handle = native_open_library(L, file, flags);
  if (handle) return handle;
  const char *complaint = lua_pushstring(L, dlerror());
  if (complaint && push_file_of_linker_script(L, complaint)) {
    handle = native_open_library(L, lua_tostring(L, -1), flags);
  }
  if (!handle) library_error(L, "cannot load a C library: %s", complaint);
  return handle;
}

// `library` is an absolute index on the stack.
static void *handle_of(lua_State *L, int library) {
  int top = lua_gettop(L);
  lua_rawgeti(L, library, LIBRARY_HANDLE);
  void *handle = lua_touserdata(L, -1);
  if (!handle) {
    lua_rawgeti(L, library, LIBRARY_FILE);
    lua_rawgeti(L, library, LIBRARY_IS_GLOBAL);
    handle = open_file(L, lua_tostring(L, -2), lua_toboolean(L, -1));
    lua_pushlightuserdata(L, handle);
    lua_rawseti(L, library, LIBRARY_HANDLE);
  }
  lua_settop(L, top);
  return handle;
}

// ---- Symbols ----
// In these, the first argument is a cache and the second a name.

static Userdata *declared_type(lua_State *L) {
  check_table(L, 1);
  String *name = check_string(L, 2);
  Value type = foreign_state_find(L, STATE_SYMBOLS, value_string(name));
  if (type.tag == TAG_NIL) library_error(L, "missing declaration for symbol '%s'", name->bytes);
  return type.as.userdata;
}

static int push_library(lua_State *L) {
  check_argument(L, lua_getmetatable(L, 1), 1, "namespace expected");
  return lua_gettop(L);
}

static void *find_address(lua_State *L, int library) {
  void *handle = handle_of(L, library);
  Value link_name = foreign_state_find(L, STATE_LINK_NAMES, argument(L, 2));
  const char *name = (link_name.tag == TAG_STRING ? link_name : argument(L, 2)).as.string->bytes;
  void *address = dlsym(handle, name);
  if (!address) library_error(L, "cannot resolve symbol '%s': %s", name, dlerror());
  return address;
}

static void *address_of_variable(lua_State *L) {
  int library = push_library(L);
  if (lua_rawgeti(L, library, LIBRARY_VARIABLES) != LUA_TTABLE) {
    lua_newtable(L);
    lua_pushvalue(L, -1);
    lua_rawseti(L, library, LIBRARY_VARIABLES);
  }
  lua_pushvalue(L, 2);
  if (lua_rawget(L, -2) == LUA_TLIGHTUSERDATA) return lua_touserdata(L, -1);
  void *address = find_address(L, library);
  lua_pushvalue(L, 2);
  lua_pushlightuserdata(L, address);
  lua_rawset(L, -4);
  return address;
}

int builtin_ffi_read_symbol(lua_State *L) {
  Userdata *type = declared_type(L);
  Value value = foreign_state_find(L, STATE_CONSTANTS, argument(L, 2));
  if (value.tag == TAG_NIL) {
    if (foreign_kind(type) != FOREIGN_KIND_FUNCTION) {
      return return_new(L, foreign_load(L, type, address_of_variable(L)));
    }
    void *address = find_address(L, push_library(L));
    value = value_userdata(foreign_new(L, type, sizeof address));
    memcpy(foreign_address(value.as.userdata), &address, sizeof address);
  }
  vm_raw_set(L, argument(L, 1).as.table, argument(L, 2), value);
  return return_new(L, value);
}

// This one is given the namespace, and puts the cache in its place.
static int write_symbol(lua_State *L) {
  keep_arguments(L, 3);
  if (luaL_getmetafield(L, 1, "__index") != LUA_TNIL) lua_replace(L, 1);
  Userdata *type = declared_type(L);
  if (foreign_kind(type) == FOREIGN_KIND_FUNCTION ||
      foreign_type_of(type)->flags & (FOREIGN_IS_CONST | FOREIGN_HOLDS_CONST) ||
      foreign_state_find(L, STATE_CONSTANTS, argument(L, 2)).tag != TAG_NIL) {
    library_error(L, "attempt to write to constant location");
  }
  void *address = address_of_variable(L);
  if (foreign_kind(type) == FOREIGN_KIND_REFERENCE) {
    type = foreign_element(type);
    memcpy(&address, address, sizeof address);
  }
  foreign_store(L, type, address, argument(L, 3), CONVERT_IMPLICITLY);
  return 0;
}

// ---- Namespaces ----

// Replaces the file on top of the stack with a namespace for it.
static void make_namespace(lua_State *L, bool is_global, bool opens_now) {
  int file = lua_gettop(L), cache = file + 1, library = file + 2;
  luaL_checkstack(L, LUA_MINSTACK, NULL);
  lua_newtable(L);
  lua_createtable(L, LIBRARY_VARIABLES, 1);
  lua_pushvalue(L, file);
  lua_rawseti(L, library, LIBRARY_FILE);
  lua_pushboolean(L, is_global);
  lua_rawseti(L, library, LIBRARY_IS_GLOBAL);
  lua_pushcfunction(L, builtin_ffi_read_symbol);
  lua_setfield(L, library, "__index");
  if (opens_now) handle_of(L, library);
  lua_setmetatable(L, cache);
  Table *caches = foreign_state_table(L, STATE_NAMESPACE_CACHES);
  vm_raw_set(L, caches, argument(L, cache), value_boolean(true));

  lua_newtable(L);
  lua_createtable(L, 0, 3);
  lua_pushvalue(L, cache);
  lua_setfield(L, -2, "__index");
  lua_pushcfunction(L, write_symbol);
  lua_setfield(L, -2, "__newindex");
  lua_pushliteral(L, "ffi");
  lua_setfield(L, -2, "__metatable");
  lua_setmetatable(L, -2);
  lua_replace(L, file);
  lua_settop(L, file);
}

void ffi_push_default_namespace(lua_State *L) {
  lua_pushboolean(L, false);
  make_namespace(L, false, false);
}

// "z" stands for "libz.so", and "z.so.1" for "libz.so.1". A path stays as it is.
int ffi_load(lua_State *L) {
  foreign_state_require(L);
  const String *given = check_string(L, 1);
  const char *name = given->bytes;
  check_argument(L, strlen(name) == given->length, 1, "name contains a zero byte");
  bool is_global = tag_is_truthy(argument(L, 2).tag), is_path = strchr(name, '/');
  lua_pushfstring(L, "%s%s%s", is_path || strncmp(name, "lib", 3) == 0 ? "" : "lib", name,
                  is_path || strchr(name, '.') ? "" : ".so");
  make_namespace(L, is_global, true);
  return 1;
}

void ffi_forget_addresses(lua_State *L) {
  luaL_checkstack(L, LUA_MINSTACK, NULL);
  // A state that has not used the FFI must not gain anything of it.
  if (!L->isolate->foreign_state) return;
  vm_push(L, value_table(foreign_state_table(L, STATE_NAMESPACE_CACHES)));
  for (lua_pushnil(L); lua_next(L, -2);) {
    int cache = lua_gettop(L) - 1;
    for (lua_pushnil(L); lua_next(L, cache); lua_pop(L, 1)) {
      lua_pushvalue(L, -2);
      lua_pushnil(L);
      lua_rawset(L, cache);
    }
    bool has_library = lua_getmetatable(L, cache);
    for (int key = LIBRARY_HANDLE; has_library && key <= LIBRARY_VARIABLES; key++) {
      lua_pushnil(L);
      lua_rawseti(L, -2, key);
    }
    lua_settop(L, cache);
  }
  lua_pop(L, 1);
}
