/* The auxiliary library, as section 5 of the reference manual describes it. */
#ifndef lauxlib_h
#define lauxlib_h

#include <stddef.h>
#include <stdio.h>

#include "lua.h"

#ifdef __cplusplus
extern "C" {
#endif

/* ---- States and chunks ---- */

/* The status for a file that cannot be opened or read. */
#define LUA_ERRFILE 6

LUALIB_API lua_State *luaL_newstate(void);

#if LUA_VERSION_NUM >= 505
/* Arguments for lua_newstate(). `L` may be NULL. */
LUALIB_API void *luaL_alloc(void *data, void *block, size_t old_size, size_t new_size);
LUALIB_API unsigned int luaL_makeseed(lua_State *L);
#endif

LUALIB_API int luaL_loadbufferx(lua_State *L, const char *bytes, size_t size,
                                const char *chunk_name, const char *mode);
#define luaL_loadbuffer(L, bytes, size, chunk_name) \
  luaL_loadbufferx(L, bytes, size, chunk_name, NULL)

LUALIB_API int luaL_loadstring(lua_State *L, const char *text);
#define luaL_dostring(L, text) (luaL_loadstring(L, text) || lua_pcall(L, 0, LUA_MULTRET, 0))

LUALIB_API int luaL_loadfilex(lua_State *L, const char *path, const char *mode);
#define luaL_loadfile(L, path) luaL_loadfilex(L, path, NULL)
#define luaL_dofile(L, path) (luaL_loadfile(L, path) || lua_pcall(L, 0, LUA_MULTRET, 0))

/* ---- Modules ---- */

#define LUA_GNAME "_G"
#define LUA_LOADED_TABLE "_LOADED"   /* in the registry: package.loaded */
#define LUA_PRELOAD_TABLE "_PRELOAD" /* in the registry: package.preload */

typedef struct luaL_Reg {
  const char *name;
  lua_CFunction func;
} luaL_Reg;

#define LUAL_NUMSIZES (16 * sizeof(lua_Integer) + sizeof(lua_Number))
LUALIB_API void luaL_checkversion_(lua_State *L, lua_Number version, size_t number_sizes);
#define luaL_checkversion(L) luaL_checkversion_(L, LUA_VERSION_NUM, LUAL_NUMSIZES)

LUALIB_API void luaL_setfuncs(lua_State *L, const luaL_Reg *functions, int upvalue_count);
#define luaL_newlibtable(L, functions) \
  lua_createtable(L, 0, sizeof(functions) / sizeof(*(functions)) - 1)
#define luaL_newlib(L, functions) \
  (luaL_checkversion(L), luaL_newlibtable(L, functions), luaL_setfuncs(L, functions, 0))

LUALIB_API void luaL_requiref(lua_State *L, const char *name, lua_CFunction open, int is_global);

/* ---- Errors ---- */

LUALIB_API int luaL_error(lua_State *L, const char *format, ...);
LUALIB_API void luaL_where(lua_State *L, int level);
LUALIB_API void luaL_traceback(lua_State *L, lua_State *thread, const char *message, int level);
LUALIB_API void luaL_checkstack(lua_State *L, int count, const char *message);

#if defined(LUA_FAILISFALSE) && LUA_VERSION_NUM >= 505
#define luaL_pushfail(L) lua_pushboolean(L, 0)
#else
#define luaL_pushfail(L) lua_pushnil(L)
#endif
LUALIB_API int luaL_execresult(lua_State *L, int status);
LUALIB_API int luaL_fileresult(lua_State *L, int succeeded, const char *path);

/* ---- Arguments ---- */

LUALIB_API int luaL_argerror(lua_State *L, int argument, const char *message);
#define luaL_argcheck(L, condition, argument, message) \
  ((void)(__builtin_expect(!(condition), 0) && luaL_argerror(L, argument, message)))

LUALIB_API int luaL_typeerror(lua_State *L, int argument, const char *type_name);
#define luaL_argexpected(L, condition, argument, type_name) \
  ((void)(__builtin_expect(!(condition), 0) && luaL_typeerror(L, argument, type_name)))

LUALIB_API void luaL_checkany(lua_State *L, int argument);
LUALIB_API void luaL_checktype(lua_State *L, int argument, int type);

LUALIB_API lua_Integer luaL_checkinteger(lua_State *L, int argument);
LUALIB_API lua_Integer luaL_optinteger(lua_State *L, int argument, lua_Integer fallback);
LUALIB_API lua_Number luaL_checknumber(lua_State *L, int argument);
LUALIB_API lua_Number luaL_optnumber(lua_State *L, int argument, lua_Number fallback);

LUALIB_API const char *luaL_checklstring(lua_State *L, int argument, size_t *length);
#define luaL_checkstring(L, argument) luaL_checklstring(L, argument, NULL)

LUALIB_API const char *luaL_optlstring(lua_State *L, int argument, const char *fallback,
                                       size_t *length);
#define luaL_optstring(L, argument, fallback) luaL_optlstring(L, argument, fallback, NULL)

LUALIB_API int luaL_checkoption(lua_State *L, int argument, const char *fallback,
                                const char *const choices[]);

#define luaL_opt(L, check, argument, fallback) \
  (lua_isnoneornil(L, argument) ? (fallback) : check(L, argument))

/* ---- Metatables that name a type of userdata ---- */

LUALIB_API int luaL_newmetatable(lua_State *L, const char *type_name);
#define luaL_getmetatable(L, type_name) lua_getfield(L, LUA_REGISTRYINDEX, type_name)
LUALIB_API void luaL_setmetatable(lua_State *L, const char *type_name);
LUALIB_API void *luaL_checkudata(lua_State *L, int argument, const char *type_name);
LUALIB_API void *luaL_testudata(lua_State *L, int argument, const char *type_name);

/* ---- Any value ---- */

#define luaL_typename(L, index) lua_typename(L, lua_type(L, index))
LUALIB_API int luaL_callmeta(lua_State *L, int index, const char *event);
LUALIB_API int luaL_getmetafield(lua_State *L, int index, const char *event);
LUALIB_API int luaL_getsubtable(lua_State *L, int index, const char *key);
LUALIB_API lua_Integer luaL_len(lua_State *L, int index);
LUALIB_API const char *luaL_tolstring(lua_State *L, int index, size_t *length);

/* Integer arithmetic that wraps around. */
#define luaL_intop(operation, a, b) ((lua_Integer)((lua_Unsigned)(a)operation(lua_Unsigned)(b)))

/* ---- References ---- */

#define LUA_REFNIL (-1)
#define LUA_NOREF (-2)
LUALIB_API int luaL_ref(lua_State *L, int table_index);
LUALIB_API void luaL_unref(lua_State *L, int table_index, int reference);

/* ---- Building strings ---- */

/* Callers' macros read and write `b`, `size` and `n`. A buffer occupies one stack slot. */
typedef struct luaL_Buffer {
  char *b;     /* the bytes: `init.b` until they outgrow it */
  size_t size; /* capacity */
  size_t n;    /* length */
  lua_State *L;
  union {
    char b[LUAL_BUFFERSIZE];
    LUAI_MAXALIGN;
  } init;
} luaL_Buffer;

LUALIB_API void luaL_buffinit(lua_State *L, luaL_Buffer *buffer);
LUALIB_API char *luaL_buffinitsize(lua_State *L, luaL_Buffer *buffer, size_t size);
LUALIB_API void luaL_pushresult(luaL_Buffer *buffer);
LUALIB_API void luaL_pushresultsize(luaL_Buffer *buffer, size_t size);

LUALIB_API char *luaL_prepbuffsize(luaL_Buffer *buffer, size_t size);
#define luaL_prepbuffer(buffer) luaL_prepbuffsize(buffer, LUAL_BUFFERSIZE)

#define luaL_buffaddr(buffer) ((buffer)->b)
#define luaL_bufflen(buffer) ((buffer)->n)
#define luaL_addsize(buffer, count) (luaL_bufflen(buffer) += (count))
#define luaL_buffsub(buffer, count) (luaL_bufflen(buffer) -= (count))
#define luaL_addchar(buffer, byte)                                        \
  ((void)((buffer)->n >= (buffer)->size && luaL_prepbuffsize(buffer, 1)), \
   luaL_buffaddr(buffer)[luaL_bufflen(buffer)++] = (byte))

LUALIB_API void luaL_addvalue(luaL_Buffer *buffer);
LUALIB_API void luaL_addstring(luaL_Buffer *buffer, const char *text);
LUALIB_API void luaL_addlstring(luaL_Buffer *buffer, const char *bytes, size_t length);
LUALIB_API void luaL_addgsub(luaL_Buffer *buffer, const char *text, const char *from,
                             const char *to);
LUALIB_API const char *luaL_gsub(lua_State *L, const char *text, const char *from, const char *to);

/* ---- Files of the io library ---- */

#define LUA_FILEHANDLE "FILE*"

typedef struct luaL_Stream {
  FILE *f;              /* NULL until the file is open */
  lua_CFunction closef; /* NULL once it is closed */
} luaL_Stream;

/* ---- Not in the manual, but modules use them ---- */

#if LUA_VERSION_NUM < 505
#ifndef lua_assert
#define lua_assert(condition) ((void)0)
#endif
#ifndef lua_writestring
#define lua_writestring(bytes, length) fwrite(bytes, 1, length, stdout)
#endif
#ifndef lua_writeline
#define lua_writeline() (lua_writestring("\n", 1), fflush(stdout))
#endif
#ifndef lua_writestringerror
#define lua_writestringerror(format, argument) (fprintf(stderr, format, argument), fflush(stderr))
#endif
#endif

#if defined(LUA_COMPAT_APIINTCASTS)
#define luaL_checkint(L, argument) ((int)luaL_checkinteger(L, argument))
#define luaL_checklong(L, argument) ((long)luaL_checkinteger(L, argument))
#define luaL_checkunsigned(L, argument) ((lua_Unsigned)luaL_checkinteger(L, argument))
#define luaL_optint(L, argument, fallback) ((int)luaL_optinteger(L, argument, fallback))
#define luaL_optlong(L, argument, fallback) ((long)luaL_optinteger(L, argument, fallback))
#define luaL_optunsigned(L, argument, fallback) \
  ((lua_Unsigned)luaL_optinteger(L, argument, (lua_Integer)(fallback)))
#endif

#ifdef __cplusplus
}
#endif

#endif
