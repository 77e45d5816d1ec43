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

/* ---- The compilation cache ---- */

/* Whether this state's later loads share scripts with the rest of the process. They do at first. */
LUA_API void apolune_usecache(lua_State *L, int is_on);

/* Frees the bytecode and machine code of every function that is not running. What another state
 * has loaded too is freed after that state's next full collection. */
LUA_API void apolune_flush(lua_State *L);

/* Like lua_dump(), but writes code-cache data for the whole chunk that the function on top of the
 * stack came from. Returns 1 if that is not a Lua function loaded from text. */
LUA_API int apolune_dumpcache(lua_State *L, lua_Writer writer, void *writer_data);

/* Like luaL_loadbufferx(), but reads the code-cache data, if that is not NULL, and so parses
 * nothing. If it cannot, it compiles the chunk. `*refusal`, unless `refusal` is NULL, is set to a
 * static string that says why, or to NULL. */
LUA_API int apolune_loadcached(lua_State *L, const char *chunk, size_t size, const char *chunk_name,
                               const char *mode, const char *data, size_t data_size,
                               const char **refusal);

/* ---- Loading in the background ---- */

/* A load belongs to no state. Any thread may use it, one at a time, until it is finished or
 * cancelled, which frees it. Every argument is copied. */
typedef struct apolune_Load apolune_Load;

/* The arguments are those of apolune_loadcached(). Returns NULL out of memory. */
LUA_API apolune_Load *apolune_startload(lua_State *L, const char *chunk_name, const char *mode,
                                        const char *data, size_t data_size);

/* Gives it the next piece of the chunk. Work starts with the first, and nothing follows the last.
 */
LUA_API void apolune_feedload(apolune_Load *load, const char *piece, size_t size, int is_last);

/* Whether apolune_finishload() would return without waiting. */
LUA_API int apolune_pollload(apolune_Load *load);

/* Ends the chunk, waits for the load, and pushes and returns what apolune_loadcached() would. */
LUA_API int apolune_finishload(lua_State *L, apolune_Load *load, const char **refusal);

/* Returns at once. */
LUA_API void apolune_cancelload(apolune_Load *load);

#ifdef __cplusplus
}
#endif

#endif
