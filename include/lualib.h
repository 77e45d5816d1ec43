/* The standard libraries: section 6 of the reference manual. */
#ifndef lualib_h
#define lualib_h

#include "lua.h"

#ifdef __cplusplus
extern "C" {
#endif

/* What versioned environment variables such as LUA_PATH_5_4 end in. */
#define LUA_VERSUFFIX "_" LUA_VERSION_MAJOR "_" LUA_VERSION_MINOR

#if LUA_VERSION_NUM < 505
/* Opens all ten libraries. To open fewer, pass the functions below to luaL_requiref(). */
LUALIB_API void luaL_openlibs(lua_State *L);
#else
#define LUA_GLIBK 0x001 /* the basic functions */
#define LUA_LOADLIBK 0x002
#define LUA_COLIBK 0x004
#define LUA_DBLIBK 0x008
#define LUA_IOLIBK 0x010
#define LUA_MATHLIBK 0x020
#define LUA_OSLIBK 0x040
#define LUA_STRLIBK 0x080
#define LUA_TABLIBK 0x100
#define LUA_UTF8LIBK 0x200

/* Opens the libraries whose bits are in `load`. The others in `preload` go in package.preload. */
LUALIB_API void luaL_openselectedlibs(lua_State *L, int load, int preload);
#define luaL_openlibs(L) luaL_openselectedlibs(L, ~0, 0)
#endif

LUAMOD_API int luaopen_base(lua_State *L);
LUAMOD_API int luaopen_coroutine(lua_State *L);
LUAMOD_API int luaopen_debug(lua_State *L);
LUAMOD_API int luaopen_io(lua_State *L);
LUAMOD_API int luaopen_math(lua_State *L);
LUAMOD_API int luaopen_os(lua_State *L);
LUAMOD_API int luaopen_package(lua_State *L);
LUAMOD_API int luaopen_string(lua_State *L);
LUAMOD_API int luaopen_table(lua_State *L);
LUAMOD_API int luaopen_utf8(lua_State *L);

#define LUA_COLIBNAME "coroutine"
#define LUA_DBLIBNAME "debug"
#define LUA_IOLIBNAME "io"
#define LUA_MATHLIBNAME "math"
#define LUA_OSLIBNAME "os"
#define LUA_LOADLIBNAME "package"
#define LUA_STRLIBNAME "string"
#define LUA_TABLIBNAME "table"
#define LUA_UTF8LIBNAME "utf8"

#ifdef __cplusplus
}
#endif

#endif
