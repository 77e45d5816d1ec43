/* The C API, as sections 4.6 and 4.7 of the reference manual describe it. It is that of Lua 5.4,
 * unless this file is reached through 5.5/lua.h. Every number and layout here is part of the ABI of
 * liblua5.4.so.0 or of liblua5.5.so.0. */
#ifndef lua_h
#define lua_h

#include <stdarg.h>
#include <stddef.h>

#include "luaconf.h"

#ifdef __cplusplus
extern "C" {
#endif

/* ---- The version of the language; apolune.h has Apolune's own ---- */

/* The headers in a folder such as 5.5/ have stated theirs already. */
#ifndef LUA_VERSION_NUM
#define LUA_VERSION_MAJOR "5"
#define LUA_VERSION_MINOR "4"
#define LUA_VERSION_RELEASE "8"
#define LUA_VERSION_NUM 504
#define LUA_VERSION_RELEASE_NUM 50408
#define LUA_VERSION "Lua 5.4"
#define LUA_RELEASE "Lua 5.4.8"
#endif
#define LUA_AUTHORS "the Apolune authors"
#define LUA_COPYRIGHT LUA_RELEASE "  Apolune, Copyright (C) " LUA_AUTHORS

/* How a binary chunk begins. */
#define LUA_SIGNATURE "\033Lua"

LUA_API const char lua_ident[];

/* ---- Types ---- */

typedef struct lua_State lua_State;
typedef struct lua_Debug lua_Debug;

typedef LUA_INTEGER lua_Integer;
typedef LUA_UNSIGNED lua_Unsigned;
typedef LUA_NUMBER lua_Number;
typedef LUA_KCONTEXT lua_KContext;

typedef void *(*lua_Alloc)(void *data, void *block, size_t old_size, size_t new_size);
typedef int (*lua_CFunction)(lua_State *L);
typedef void (*lua_Hook)(lua_State *L, lua_Debug *record);
typedef int (*lua_KFunction)(lua_State *L, int status, lua_KContext context);
typedef const char *(*lua_Reader)(lua_State *L, void *data, size_t *size);
typedef void (*lua_WarnFunction)(void *data, const char *message, int is_continued);
typedef int (*lua_Writer)(lua_State *L, const void *bytes, size_t size, void *data);

/* What lua_type() returns. */
#define LUA_TNONE (-1)
#define LUA_TNIL 0
#define LUA_TBOOLEAN 1
#define LUA_TLIGHTUSERDATA 2
#define LUA_TNUMBER 3
#define LUA_TSTRING 4
#define LUA_TTABLE 5
#define LUA_TFUNCTION 6
#define LUA_TUSERDATA 7
#define LUA_TTHREAD 8
#define LUA_NUMTYPES 9
#if LUA_VERSION_NUM < 505
#define LUA_NUMTAGS LUA_NUMTYPES
#endif

/* Statuses. */
#define LUA_OK 0
#define LUA_YIELD 1
#define LUA_ERRRUN 2
#define LUA_ERRSYNTAX 3
#define LUA_ERRMEM 4
#define LUA_ERRERR 5

/* ---- States ---- */

#if LUA_VERSION_NUM < 505
LUA_API lua_State *lua_newstate(lua_Alloc allocate, void *data);
LUA_API int lua_setcstacklimit(lua_State *L, unsigned int limit); /* deprecated; has no effect */
#else
/* The seed is not used: all the states of a process share one, which is drawn at random. */
LUA_API lua_State *lua_newstate(lua_Alloc allocate, void *data, unsigned int seed);
#endif
LUA_API void lua_close(lua_State *L);
LUA_API lua_Number lua_version(lua_State *L);
LUA_API lua_CFunction lua_atpanic(lua_State *L, lua_CFunction panic);
LUA_API lua_Alloc lua_getallocf(lua_State *L, void **data);
LUA_API void lua_setallocf(lua_State *L, lua_Alloc allocate, void *data);
LUA_API void lua_setwarnf(lua_State *L, lua_WarnFunction warn, void *data);
LUA_API void lua_warning(lua_State *L, const char *message, int is_continued);

#define lua_getextraspace(L) ((void *)((char *)(L) - LUA_EXTRASPACE))

/* ---- The stack ---- */

/* Free slots that a C function can count on. */
#define LUA_MINSTACK 20

/* The registry's index, and what it holds from the start. */
#define LUA_RIDX_GLOBALS 2
#if LUA_VERSION_NUM < 505
#define LUA_REGISTRYINDEX (-LUAI_MAXSTACK - 1000)
#define LUA_RIDX_MAINTHREAD 1
#define LUA_RIDX_LAST LUA_RIDX_GLOBALS
#else
#define LUA_REGISTRYINDEX (-1073742823)
#define LUA_RIDX_MAINTHREAD 3 /* 1 belongs to luaL_ref() */
#define LUA_RIDX_LAST LUA_RIDX_MAINTHREAD
#endif

#define lua_upvalueindex(n) (LUA_REGISTRYINDEX - (n))

LUA_API int lua_absindex(lua_State *L, int index);
LUA_API int lua_checkstack(lua_State *L, int count);
LUA_API void lua_closeslot(lua_State *L, int index);
LUA_API void lua_copy(lua_State *L, int from_index, int to_index);
LUA_API int lua_gettop(lua_State *L);
LUA_API void lua_pushvalue(lua_State *L, int index);
LUA_API void lua_rotate(lua_State *L, int index, int count);
LUA_API void lua_settop(lua_State *L, int index);
LUA_API void lua_toclose(lua_State *L, int index);

#define lua_pop(L, count) lua_settop(L, -1 - (count))
#define lua_insert(L, index) lua_rotate(L, index, 1)
#define lua_remove(L, index) (lua_rotate(L, index, -1), lua_settop(L, -2))
#define lua_replace(L, index) (lua_copy(L, -1, index), lua_settop(L, -2))

/* ---- What a value is ---- */

LUA_API int lua_type(lua_State *L, int index);
LUA_API const char *lua_typename(lua_State *L, int type);
LUA_API int lua_iscfunction(lua_State *L, int index);
LUA_API int lua_isuserdata(lua_State *L, int index);

#define lua_isnone(L, index) (LUA_TNONE == lua_type(L, index))
#define lua_isfunction(L, index) (LUA_TFUNCTION == lua_type(L, index))

LUA_API const void *lua_topointer(lua_State *L, int index);

/* ---- Nil and booleans ---- */

LUA_API void lua_pushnil(lua_State *L);
LUA_API void lua_pushboolean(lua_State *L, int truth);
LUA_API int lua_toboolean(lua_State *L, int index);

#define lua_isnil(L, index) (LUA_TNIL == lua_type(L, index))
#define lua_isnoneornil(L, index) (LUA_TNIL >= lua_type(L, index))
#define lua_isboolean(L, index) (LUA_TBOOLEAN == lua_type(L, index))

/* ---- Numbers ---- */

LUA_API void lua_pushinteger(lua_State *L, lua_Integer number);
LUA_API int lua_isinteger(lua_State *L, int index);
LUA_API lua_Integer lua_tointegerx(lua_State *L, int index, int *converted);
#define lua_tointeger(L, index) lua_tointegerx(L, index, NULL)

LUA_API void lua_pushnumber(lua_State *L, lua_Number number);
LUA_API int lua_isnumber(lua_State *L, int index);
LUA_API lua_Number lua_tonumberx(lua_State *L, int index, int *converted);
#define lua_tonumber(L, index) lua_tonumberx(L, index, NULL)

LUA_API size_t lua_stringtonumber(lua_State *L, const char *text);

#if LUA_VERSION_NUM >= 505
#define LUA_N2SBUFFSZ 64 /* the size of `text` */
LUA_API unsigned int lua_numbertocstring(lua_State *L, int index, char *text);
#endif

/* ---- Strings ---- */

LUA_API const char *lua_pushlstring(lua_State *L, const char *bytes, size_t length);
LUA_API const char *lua_pushstring(lua_State *L, const char *text);
#define lua_pushliteral(L, literal) lua_pushstring(L, "" literal)

#if LUA_VERSION_NUM >= 505
/* A zero follows the bytes. Unless it is NULL, `release` is called when the string has died. */
LUA_API const char *lua_pushexternalstring(lua_State *L, const char *bytes, size_t length,
                                           lua_Alloc release, void *data);
#endif

LUA_API const char *lua_pushfstring(lua_State *L, const char *format, ...);
LUA_API const char *lua_pushvfstring(lua_State *L, const char *format, va_list arguments);

LUA_API int lua_isstring(lua_State *L, int index);
LUA_API const char *lua_tolstring(lua_State *L, int index, size_t *length);
#define lua_tostring(L, index) lua_tolstring(L, index, NULL)

/* ---- Tables; the functions that read return the type of what they push ---- */

LUA_API void lua_createtable(lua_State *L, int array_count, int field_count);
#define lua_newtable(L) lua_createtable(L, 0, 0)
#define lua_istable(L, index) (LUA_TTABLE == lua_type(L, index))

LUA_API int lua_gettable(lua_State *L, int index);
LUA_API void lua_settable(lua_State *L, int index);
LUA_API int lua_getfield(lua_State *L, int index, const char *key);
LUA_API void lua_setfield(lua_State *L, int index, const char *key);
LUA_API int lua_geti(lua_State *L, int index, lua_Integer key);
LUA_API void lua_seti(lua_State *L, int index, lua_Integer key);

LUA_API int lua_rawget(lua_State *L, int index);
LUA_API void lua_rawset(lua_State *L, int index);
LUA_API int lua_rawgeti(lua_State *L, int index, lua_Integer key);
LUA_API void lua_rawseti(lua_State *L, int index, lua_Integer key);
LUA_API int lua_rawgetp(lua_State *L, int index, const void *key);
LUA_API void lua_rawsetp(lua_State *L, int index, const void *key);

LUA_API int lua_next(lua_State *L, int index);
LUA_API int lua_getmetatable(lua_State *L, int index);
LUA_API int lua_setmetatable(lua_State *L, int index);

LUA_API int lua_getglobal(lua_State *L, const char *name);
LUA_API void lua_setglobal(lua_State *L, const char *name);
#define lua_pushglobaltable(L) ((void)lua_rawgeti(L, LUA_REGISTRYINDEX, LUA_RIDX_GLOBALS))

/* ---- Userdata ---- */

LUA_API void lua_pushlightuserdata(lua_State *L, void *pointer);
#define lua_islightuserdata(L, index) (LUA_TLIGHTUSERDATA == lua_type(L, index))

LUA_API void *lua_newuserdatauv(lua_State *L, size_t size, int user_value_count);
#define lua_newuserdata(L, size) lua_newuserdatauv(L, size, 1)

LUA_API int lua_getiuservalue(lua_State *L, int index, int n);
#define lua_getuservalue(L, index) lua_getiuservalue(L, index, 1)

LUA_API int lua_setiuservalue(lua_State *L, int index, int n);
#define lua_setuservalue(L, index) lua_setiuservalue(L, index, 1)

LUA_API void *lua_touserdata(lua_State *L, int index);

/* ---- Functions and calls ---- */

/* As a count of results: all of them. */
#define LUA_MULTRET (-1)

LUA_API void lua_pushcclosure(lua_State *L, lua_CFunction function, int upvalue_count);
#define lua_pushcfunction(L, function) lua_pushcclosure(L, function, 0)
#define lua_register(L, name, function) (lua_pushcclosure(L, function, 0), lua_setglobal(L, name))

LUA_API lua_CFunction lua_tocfunction(lua_State *L, int index);

LUA_API int lua_load(lua_State *L, lua_Reader read, void *data, const char *chunk_name,
                     const char *mode);
LUA_API int lua_dump(lua_State *L, lua_Writer write, void *data, int strip);

LUA_API void lua_callk(lua_State *L, int argument_count, int result_count, lua_KContext context,
                       lua_KFunction continuation);
#define lua_call(L, argument_count, result_count) \
  lua_callk(L, argument_count, result_count, 0, NULL)

LUA_API int lua_pcallk(lua_State *L, int argument_count, int result_count, int handler_index,
                       lua_KContext context, lua_KFunction continuation);
#define lua_pcall(L, argument_count, result_count, handler_index) \
  lua_pcallk(L, argument_count, result_count, handler_index, 0, NULL)

LUA_API int lua_error(lua_State *L);

/* ---- Coroutines ---- */

LUA_API lua_State *lua_newthread(lua_State *L);
LUA_API int lua_pushthread(lua_State *L);
LUA_API lua_State *lua_tothread(lua_State *L, int index);
#define lua_isthread(L, index) (LUA_TTHREAD == lua_type(L, index))

LUA_API int lua_status(lua_State *L);
LUA_API int lua_isyieldable(lua_State *L);
LUA_API void lua_xmove(lua_State *from, lua_State *to, int count);
LUA_API int lua_resume(lua_State *L, lua_State *from, int argument_count, int *result_count);

LUA_API int lua_yieldk(lua_State *L, int result_count, lua_KContext context,
                       lua_KFunction continuation);
#define lua_yield(L, result_count) lua_yieldk(L, result_count, 0, NULL)

LUA_API int lua_closethread(lua_State *L, lua_State *from);
#if LUA_VERSION_NUM < 505
LUA_API int lua_resetthread(lua_State *L); /* deprecated: lua_closethread(L, NULL) */
#else
#define lua_resetthread(L) lua_closethread(L, NULL)
#endif

/* ---- Operators ---- */

#define LUA_OPADD 0
#define LUA_OPSUB 1
#define LUA_OPMUL 2
#define LUA_OPMOD 3
#define LUA_OPPOW 4
#define LUA_OPDIV 5
#define LUA_OPIDIV 6
#define LUA_OPBAND 7
#define LUA_OPBOR 8
#define LUA_OPBXOR 9
#define LUA_OPSHL 10
#define LUA_OPSHR 11
#define LUA_OPUNM 12
#define LUA_OPBNOT 13
LUA_API void lua_arith(lua_State *L, int operation);

#define LUA_OPEQ 0
#define LUA_OPLT 1
#define LUA_OPLE 2
LUA_API int lua_compare(lua_State *L, int left_index, int right_index, int operation);
LUA_API int lua_rawequal(lua_State *L, int left_index, int right_index);

LUA_API void lua_concat(lua_State *L, int count);
LUA_API void lua_len(lua_State *L, int index);
LUA_API lua_Unsigned lua_rawlen(lua_State *L, int index);

/* ---- The collector ---- */

#define LUA_GCSTOP 0
#define LUA_GCRESTART 1
#define LUA_GCCOLLECT 2
#define LUA_GCCOUNT 3
#define LUA_GCCOUNTB 4
#define LUA_GCSTEP 5
#if LUA_VERSION_NUM < 505
#define LUA_GCSETPAUSE 6
#define LUA_GCSETSTEPMUL 7
#define LUA_GCISRUNNING 9
#define LUA_GCGEN 10
#define LUA_GCINC 11
#else
#define LUA_GCISRUNNING 6
#define LUA_GCGEN 7
#define LUA_GCINC 8
#define LUA_GCPARAM 9

/* What LUA_GCPARAM can read and set, and their count. */
#define LUA_GCPMINORMUL 0
#define LUA_GCPMAJORMINOR 1
#define LUA_GCPMINORMAJOR 2
#define LUA_GCPPAUSE 3
#define LUA_GCPSTEPMUL 4
#define LUA_GCPSTEPSIZE 5
#define LUA_GCPN 6
#endif
LUA_API int lua_gc(lua_State *L, int what, ...);

/* ---- Debugging ---- */

/* The letter is the option of lua_getinfo() that fills the field. */
struct lua_Debug {
  int event;
  const char *name;      /* n */
  const char *namewhat;  /* n */
  const char *what;      /* S */
  const char *source;    /* S */
  size_t srclen;         /* S */
  int currentline;       /* l */
  int linedefined;       /* S */
  int lastlinedefined;   /* S */
  unsigned char nups;    /* u */
  unsigned char nparams; /* u */
  char isvararg;         /* u */
#if LUA_VERSION_NUM < 505
  char istailcall;          /* t */
  unsigned short ftransfer; /* r */
  unsigned short ntransfer; /* r */
#else
  unsigned char extraargs; /* t */
  char istailcall;         /* t */
  int ftransfer;           /* r */
  int ntransfer;           /* r */
#endif
  char short_src[LUA_IDSIZE]; /* S */
  uintptr_t frame;            /* private: which activation this describes */
};

LUA_API int lua_getstack(lua_State *L, int level, lua_Debug *record);
LUA_API int lua_getinfo(lua_State *L, const char *what, lua_Debug *record);
LUA_API const char *lua_getlocal(lua_State *L, const lua_Debug *record, int n);
LUA_API const char *lua_setlocal(lua_State *L, const lua_Debug *record, int n);

#define LUA_HOOKCALL 0
#define LUA_HOOKRET 1
#define LUA_HOOKLINE 2
#define LUA_HOOKCOUNT 3
#define LUA_HOOKTAILCALL 4

#define LUA_MASKCALL 1
#define LUA_MASKRET 2
#define LUA_MASKLINE 4
#define LUA_MASKCOUNT 8

/* Safe to call from a signal handler or from another thread. */
LUA_API void lua_sethook(lua_State *L, lua_Hook hook, int mask, int count);
LUA_API lua_Hook lua_gethook(lua_State *L);
LUA_API int lua_gethookcount(lua_State *L);
LUA_API int lua_gethookmask(lua_State *L);

LUA_API const char *lua_getupvalue(lua_State *L, int function_index, int n);
LUA_API const char *lua_setupvalue(lua_State *L, int function_index, int n);
LUA_API void *lua_upvalueid(lua_State *L, int function_index, int n);
LUA_API void lua_upvaluejoin(lua_State *L, int to_index, int to_n, int from_index, int from_n);

/* ---- Lua 5.2's casts, for sources that ask for them ---- */

#if defined(LUA_COMPAT_APIINTCASTS) && LUA_VERSION_NUM < 505
#define lua_tounsigned(L, index) ((lua_Unsigned)lua_tointeger(L, index))
#define lua_tounsignedx(L, index, converted) ((lua_Unsigned)lua_tointegerx(L, index, converted))
#define lua_pushunsigned(L, number) lua_pushinteger(L, (lua_Integer)(number))
#endif

#ifdef __cplusplus
}
#endif

#endif
