// Gives the sandbox a `require` for the modules that the host names. They run in the sandbox like
// any other script, so it also gains the few harmless names that common libraries expect to find.
#include "lib/allowed_modules.h"

#include "apolune.h"
#include "lib/io_library.h"
#include "lib/library.h"
#include "lib/package_library.h"
#include "lualib.h"

// ---- Names ----

static const char name_separators[] = ", \t\r\n";

// A name becomes part of a path. So it may have nothing that a path or a template gives a meaning
// to, and no empty part, which could make the path absolute.
static bool is_plain_name(const char *name) {
  static const char letters[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-";
  for (size_t length; (length = strspn(name, letters)); name += length + 1) {
    if (name[length] != '.') return !name[length];
  }
  return false;
}

bool module_list_has(const char *list, const char *name) {
  for (size_t length; *(list += strspn(list, name_separators)); list += length) {
    length = strcspn(list, name_separators);
    bool is_prefix = list[length - 1] == '*';
    if (strncmp(list, name, length - is_prefix) == 0 && (is_prefix || !name[length])) return true;
  }
  return false;
}

const char *allowed_modules_push(lua_State *L) {
  if (lua_getfield(L, LUA_REGISTRYINDEX, REGISTRY_ALLOWED_MODULES) == LUA_TTABLE) {
    lua_getfield(L, -1, "names");
    lua_remove(L, -2);
  }
  return lua_type(L, -1) == LUA_TSTRING ? lua_tostring(L, -1) : "";
}

bool module_is_allowed(lua_State *L, const char *name) {
  if (!L->isolate->libraries.is_sandboxed) return true;
  bool is_allowed = module_list_has(allowed_modules_push(L), name) && is_plain_name(name);
  lua_pop(L, 1);
  return is_allowed;
}

// Where a library has no opener for "a.b-c", it is asked for luaopen_c. The all-in-one searcher
// needs only the file of "a", so a script that is allowed "a.*" could name any opener in that
// library or in those that it links to, which may have luaopen_io.
static bool could_name_any_opener(const char *name, lua_Integer position) {
  return position == SEARCHER_ALL_IN_ONE && strpbrk(name, LUA_IGMARK);
}

// The upvalues are the table of search paths, where the standard searchers expect it, and the
// position of the one that this guards.
static int search_if_allowed(lua_State *L) {
  const char *name = check_string(L, 1)->bytes;
  lua_Integer position = lua_tointeger(L, lua_upvalueindex(2));
  if (could_name_any_opener(name, position)) return 0;
  if (module_is_allowed(L, name)) return package_searchers[position - 1](L);
  if (position != SEARCHER_SOURCE) return 0;
  lua_pushfstring(L, "module '%s' is not allowed in this sandbox", name);
  return 1;
}

// ---- What libraries expect ----

static int no_hook(lua_State *L) { return return_nil(L); }

// The host's hook, if it has set one, may be what limits the script.
static int keep_hook(lua_State *L) {
  check_argument(L, argument_is_absent_or_nil(L, 1), 1, "the sandbox has no hooks");
  return 0;
}

static int set_string_metatable(lua_State *L) {
  luaL_checktype(L, 1, LUA_TSTRING);
  vm_set_metatable(L, argument(L, 1), check_table_or_nil(L, 2));
  return return_value(L, argument(L, 1));
}

static int open_harmless_debug(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"gethook", no_hook}, {"sethook", keep_hook}, {"setmetatable", set_string_metatable}, {0}};
  luaopen_debug(L);
  luaL_newlib(L, functions);
  lua_getfield(L, -2, "traceback");
  lua_setfield(L, -2, "traceback");
  return 1;
}

// ---- Allowing ----

// The table of search paths is on top of the stack.
static void add_searchers(lua_State *L) {
  luaL_getsubtable(L, LUA_REGISTRYINDEX, LUA_LOADED_TABLE);
  lua_getfield(L, -1, LUA_LOADLIBNAME);
  lua_getfield(L, -3, "config");
  lua_setfield(L, -2, "config");
  lua_getfield(L, -1, "searchers");
  for (int position = SEARCHER_SOURCE; position <= SEARCHER_LAST; position++) {
    lua_pushvalue(L, -4);
    lua_pushinteger(L, position);
    lua_pushcclosure(L, search_if_allowed, 2);
    lua_seti(L, -2, position);
  }
  lua_pop(L, 3);
}

static void set_path(lua_State *L, const char *field, const char *path) {
  if (!path) return;
  lua_pushstring(L, path);
  lua_setfield(L, -2, field);
}

void apolune_allowmodules(lua_State *L, const char *names, const char *path, const char *cpath) {
  if (!L->isolate->libraries.is_sandboxed) luaL_error(L, "only a sandbox can be allowed modules");
  luaL_checkstack(L, LUA_MINSTACK, NULL);
  bool is_first = !luaL_getsubtable(L, LUA_REGISTRYINDEX, REGISTRY_ALLOWED_MODULES);
  if (is_first) {
    package_set_paths(L, L->top[-1].as.table);
    add_searchers(L);
    luaL_requiref(L, LUA_IOLIBNAME, io_open_with_closed_files, true);
    luaL_requiref(L, LUA_DBLIBNAME, open_harmless_debug, true);
    lua_pop(L, 2);
  }
  set_path(L, "path", path);
  set_path(L, "cpath", cpath);
  lua_pushfstring(L, "%s %s", allowed_modules_push(L), names);
  lua_setfield(L, -3, "names");
  lua_pop(L, 2);
  if (is_first) upper_layers.archives.initialise_state(L);
}
