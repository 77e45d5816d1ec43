/* The C API of Lua 5.5. This file states the version, and the common header declares the rest. */
#ifndef lua55_h
#define lua55_h

#ifdef lua_h
#error "the headers of another version of Lua have been included already"
#endif

#define LUA_VERSION_MAJOR_N 5
#define LUA_VERSION_MINOR_N 5
#define LUA_VERSION_RELEASE_N 0
#define LUA_VERSION_MAJOR "5"
#define LUA_VERSION_MINOR "5"
#define LUA_VERSION_RELEASE "0"
#define LUA_VERSION_NUM 505
#define LUA_VERSION_RELEASE_NUM 50500
#define LUA_VERSION "Lua 5.5"
#define LUA_RELEASE "Lua 5.5.0"

#include "../lua.h"

#endif
