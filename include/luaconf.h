/* The choices that Lua 5.4 leaves to a build. Apolune makes them as Debian does and offers no
 * others, because compiled hosts and modules have them baked in.
 *
 * The public headers keep to C89, as the programs that include them may. */
#ifndef luaconf_h
#define luaconf_h

#include <limits.h>
#include <stddef.h>
#include <stdint.h>

/* ---- Linkage ---- */

#define LUA_API extern __attribute__((visibility("default")))
#define LUALIB_API LUA_API
#define LUAMOD_API LUA_API

/* ---- Integers are 64 bits ---- */

#define LUA_INTEGER long long
#define LUA_UNSIGNED unsigned long long
#define LUAI_UACINT LUA_INTEGER
#define LUA_MININTEGER LLONG_MIN
#define LUA_MAXINTEGER LLONG_MAX
#define LUA_MAXUNSIGNED ULLONG_MAX
#define LUA_INTEGER_FRMLEN "ll"
#define LUA_INTEGER_FMT "%lld"
#define lua_integer2str(text, size, n) snprintf(text, size, LUA_INTEGER_FMT, (LUA_INTEGER)(n))

/* ---- Floats are doubles ---- */

#define LUA_NUMBER double
#define LUAI_UACNUMBER LUA_NUMBER
#define LUA_NUMBER_FRMLEN ""
#define LUA_NUMBER_FMT "%.14g"
#define l_mathop(function) function
#define l_floatatt(name) (DBL_##name)
#define l_floor(n) floor(n)
#define lua_number2str(text, size, n) snprintf(text, size, LUA_NUMBER_FMT, (LUA_NUMBER)(n))
#define lua_str2number(text, end) strtod(text, end)
#define lua_getlocaledecpoint() (*localeconv()->decimal_point)

/* Stores a float with an integral value in `*out` if it fits, and says whether it did. The bounds
 * are -2^63 and 2^63, which a double holds exactly. */
#define lua_numbertointeger(n, out)                                                              \
  ((n) >= -9223372036854775808.0 && (n) < 9223372036854775808.0 ? (*(out) = (LUA_INTEGER)(n), 1) \
                                                                : 0)

/* Modules that work with any build test these. */
#define LUA_INT_INT 1
#define LUA_INT_LONG 2
#define LUA_INT_LONGLONG 3
#define LUA_INT_TYPE LUA_INT_LONGLONG
#define LUA_FLOAT_FLOAT 1
#define LUA_FLOAT_DOUBLE 2
#define LUA_FLOAT_LONGDOUBLE 3
#define LUA_FLOAT_TYPE LUA_FLOAT_DOUBLE
#define LUA_32BITS 0

/* ---- Sizes ---- */

#define LUA_KCONTEXT intptr_t
#define LUA_EXTRASPACE (sizeof(void *))
#define LUA_IDSIZE 60         /* of `short_src`, with its terminator */
#define LUAI_MAXSTACK 1000000 /* slots in one thread */
#define LUAL_BUFFERSIZE 1024

/* Members of a union that is aligned as userdata are. */
#define LUAI_MAXALIGN     \
  LUA_NUMBER as_number;   \
  LUA_INTEGER as_integer; \
  void *as_pointer

/* ---- Where `require` looks ---- */

#define LUA_DIRSEP "/"
#define LUA_PATH_SEP ";"
#define LUA_PATH_MARK "?"
#define LUA_EXEC_DIR "!"
#define LUA_IGMARK "-"

#if defined(__aarch64__)
#define APOLUNE_MULTIARCH "aarch64-linux-gnu"
#else
#define APOLUNE_MULTIARCH "x86_64-linux-gnu"
#endif

#define LUA_VDIR "5.4"
#define LUA_ROOT "/usr/local/"
#define LUA_LDIR LUA_ROOT "share/lua/5.4/"
#define LUA_CDIR LUA_ROOT "lib/lua/5.4/"

/* Where the distribution puts modules: Debian with glibc, and Alpine with musl. */
/* clang-format off */
#if defined(__GLIBC__)
#define APOLUNE_SYSTEM_PATH "/usr/share/lua/5.4/?.lua;/usr/share/lua/5.4/?/init.lua;"
#define APOLUNE_SYSTEM_CPATH \
  "/usr/lib/" APOLUNE_MULTIARCH "/lua/5.4/?.so;/usr/lib/lua/5.4/?.so;" LUA_CDIR "loadall.so;"
#else
#define APOLUNE_SYSTEM_PATH \
  "/usr/share/lua/5.4/?.lua;/usr/share/lua/5.4/?/init.lua;" \
  "/usr/lib/lua/5.4/?.lua;/usr/lib/lua/5.4/?/init.lua;" \
  "/usr/share/lua/common/?.lua;/usr/share/lua/common/?/init.lua;"
#define APOLUNE_SYSTEM_CPATH \
  LUA_CDIR "loadall.so;/usr/lib/lua/5.4/?.so;/usr/lib/lua/5.4/loadall.so;"
#endif

#define LUA_PATH_DEFAULT \
  LUA_LDIR "?.lua;" LUA_LDIR "?/init.lua;" \
  LUA_CDIR "?.lua;" LUA_CDIR "?/init.lua;" \
  APOLUNE_SYSTEM_PATH "./?.lua;./?/init.lua"

#define LUA_CPATH_DEFAULT LUA_CDIR "?.so;" APOLUNE_SYSTEM_CPATH "./?.so"
/* clang-format on */

/* ---- Older names, for sources that ask for them ---- */

#if defined(LUA_COMPAT_5_3)
#define LUA_COMPAT_APIINTCASTS
#define lua_objlen(L, index) lua_rawlen(L, index)
#define lua_strlen(L, index) lua_rawlen(L, index)
#define lua_lessthan(L, a, b) lua_compare(L, a, b, LUA_OPLT)
#define lua_equal(L, a, b) lua_compare(L, a, b, LUA_OPEQ)
#endif

#endif
