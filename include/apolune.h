/* What Apolune adds to the C API of Lua 5.4. Link with -lapolune. */
#ifndef apolune_h
#define apolune_h

#include "lua.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The version of these headers. The build reads it from here. */
#define APOLUNE_VERSION "0.1.0"

/* The version of the library that is running. */
LUA_API const char *apolune_version(void);

/* Stores in `*value` the process-wide counter that `--stats` prints under `name`, such as
 * "jit.compiled". Returns 0 if there is no such counter. Any thread may call it at any time. */
LUA_API int apolune_counter(const char *name, uint64_t *value);

/* Opens the Lua module. `require` finds it unaided; a host that leaves out the package library can
 * pass this to luaL_requiref(). */
#define APOLUNE_MODULE_NAME "apolune"
LUAMOD_API int luaopen_apolune(lua_State *L);

#ifdef __cplusplus
}
#endif

#endif
