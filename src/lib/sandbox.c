// What the sandbox leaves out of each library. tests/api/sandbox_test.c lists all that is left.
#include "lib/sandbox.h"

#include "apolune.h"
#include "lib/base_load.h"
#include "lib/library.h"
#include "lib/own_modules.h"
#include "lualib.h"

typedef struct Library {
  const char *name;
  lua_CFunction open;
  const char *removed[8];
} Library;

static const Library libraries[] = {
    {LUA_GNAME, luaopen_base, {"dofile", "loadfile"}},
    {LUA_LOADLIBNAME, luaopen_package, {"config", "cpath", "loadlib", "path", "searchpath"}},
    {LUA_COLIBNAME, luaopen_coroutine},
    {LUA_TABLIBNAME, luaopen_table},
    {LUA_OSLIBNAME,
     luaopen_os,
     {"execute", "exit", "getenv", "remove", "rename", "setlocale", "tmpname"}},
    {LUA_STRLIBNAME, luaopen_string, {"dump"}},
    {LUA_MATHLIBNAME, luaopen_math},
    {LUA_UTF8LIBNAME, luaopen_utf8},
};

// The first searcher looks in `package.preload`, and the others in files.
static void keep_first_searcher(lua_State *L) {
  lua_getglobal(L, LUA_LOADLIBNAME);
  lua_getfield(L, -1, "searchers");
  for (lua_Integer index = luaL_len(L, -1); index > 1; index--) {
    lua_pushnil(L);
    lua_rawseti(L, -2, index);
  }
  lua_pop(L, 2);
}

static int load_text(lua_State *L) {
  bool allows_text = strchr(optional_load_mode(L, 3, "t"), 't');
  keep_arguments(L, MAXIMUM(argument_count(L), 3));
  lua_pushstring(L, allows_text ? "t" : "");
  lua_replace(L, 3);
  return base_load(L);
}

static void open_library(lua_State *L, const Library *library) {
  L->isolate->libraries.is_sandboxed = true;
  luaL_requiref(L, library->name, library->open, true);
  for (const char *const *name = library->removed; *name; name++) {
    lua_pushnil(L);
    lua_setfield(L, -2, *name);
  }
  lua_pop(L, 1);
  if (library->open == luaopen_base) lua_register(L, "load", load_text);
  if (library->open == luaopen_package) keep_first_searcher(L);
}

void sandbox_open_library(lua_State *L, lua_CFunction open) {
  for (size_t i = 0; i < COUNT_OF(libraries); i++) {
    if (libraries[i].open == open) open_library(L, &libraries[i]);
  }
}

void apolune_opensandbox(lua_State *L) {
  for (size_t i = 0; i < COUNT_OF(libraries); i++) open_library(L, &libraries[i]);
  own_modules_set_globals(L);
}
