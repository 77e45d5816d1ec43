/* The choices that Lua leaves to a build. Apolune makes them as Debian does and offers no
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
#define l_mathop(function) function
#define l_floatatt(name) (DBL_##name)
#define l_floor(n) floor(n)
#define lua_str2number(text, end) strtod(text, end)
#define lua_getlocaledecpoint() (*localeconv()->decimal_point)

/* Modules that work with any build test these. */
#define LUA_INT_INT 1
#define LUA_INT_LONG 2
#define LUA_INT_LONGLONG 3
#define LUA_INT_TYPE LUA_INT_LONGLONG
#define LUA_FLOAT_FLOAT 1
#define LUA_FLOAT_DOUBLE 2
#define LUA_FLOAT_LONGDOUBLE 3
#define LUA_FLOAT_TYPE LUA_FLOAT_DOUBLE

/* ---- Sizes ---- */

#define LUA_KCONTEXT intptr_t
#define LUA_EXTRASPACE (sizeof(void *))
#define LUA_IDSIZE 60 /* of `short_src`, with its terminator */
#define LUAL_BUFFERSIZE 1024

/* Members of a union that is aligned as userdata are. */
#define LUAI_MAXALIGN     \
  LUA_NUMBER as_number;   \
  LUA_INTEGER as_integer; \
  void *as_pointer

/* ---- What the versions do not share; 5.5/lua.h states its own before it comes here ---- */

#if defined(LUA_VERSION_NUM) && LUA_VERSION_NUM >= 505
#define LUA_VDIR "5.5"
#define LUA_NUMBER_FMT "%.15g"
#define LUA_NUMBER_FMT_N "%.17g" /* for a float that would not read back from the first */
#define LUA_COMPAT_GLOBAL        /* `global` can still be a name */
#define APOLUNE_OLDER_NAMES
#else
#define LUA_VDIR "5.4"
#define LUA_32BITS 0
#define LUAI_MAXSTACK 1000000 /* slots in one thread */
#define LUA_NUMBER_FMT "%.14g"
#define lua_number2str(text, size, n) snprintf(text, size, LUA_NUMBER_FMT, (LUA_NUMBER)(n))

/* Stores a float with an integral value in `*out` if it fits, and says whether it did. The bounds
 * are -2^63 and 2^63, which a double holds exactly. */
#define lua_numbertointeger(n, out)                                                              \
  ((n) >= -9223372036854775808.0 && (n) < 9223372036854775808.0 ? (*(out) = (LUA_INTEGER)(n), 1) \
                                                                : 0)

#if defined(LUA_COMPAT_5_3)
#define LUA_COMPAT_APIINTCASTS
#define APOLUNE_OLDER_NAMES
#endif
#endif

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

#define LUA_ROOT "/usr/local/"
#define LUA_LDIR LUA_ROOT "share/lua/" LUA_VDIR "/"
#define LUA_CDIR LUA_ROOT "lib/lua/" LUA_VDIR "/"

/* Where the distribution puts modules: Debian with glibc, and Alpine with musl. */
#define APOLUNE_SYSTEM_LDIR "/usr/share/lua/" LUA_VDIR "/"
#define APOLUNE_SYSTEM_CDIR "/usr/lib/lua/" LUA_VDIR "/"
/* clang-format off */
#if defined(__GLIBC__)
#define APOLUNE_SYSTEM_PATH APOLUNE_SYSTEM_LDIR "?.lua;" APOLUNE_SYSTEM_LDIR "?/init.lua;"
#define APOLUNE_SYSTEM_CPATH \
  "/usr/lib/" APOLUNE_MULTIARCH "/lua/" LUA_VDIR "/?.so;" APOLUNE_SYSTEM_CDIR "?.so;" \
  LUA_CDIR "loadall.so;"
#else
#define APOLUNE_SYSTEM_PATH \
  APOLUNE_SYSTEM_LDIR "?.lua;" APOLUNE_SYSTEM_LDIR "?/init.lua;" \
  APOLUNE_SYSTEM_CDIR "?.lua;" APOLUNE_SYSTEM_CDIR "?/init.lua;" \
  "/usr/share/lua/common/?.lua;/usr/share/lua/common/?/init.lua;"
#define APOLUNE_SYSTEM_CPATH \
  LUA_CDIR "loadall.so;" APOLUNE_SYSTEM_CDIR "?.so;" APOLUNE_SYSTEM_CDIR "loadall.so;"
#endif

#define LUA_PATH_DEFAULT \
  LUA_LDIR "?.lua;" LUA_LDIR "?/init.lua;" \
  LUA_CDIR "?.lua;" LUA_CDIR "?/init.lua;" \
  APOLUNE_SYSTEM_PATH "./?.lua;./?/init.lua"

#define LUA_CPATH_DEFAULT LUA_CDIR "?.so;" APOLUNE_SYSTEM_CPATH "./?.so"
/* clang-format on */

/* ---- Older names, which a source for Lua 5.4 has to ask for ---- */

#if defined(APOLUNE_OLDER_NAMES)
#define lua_objlen(L, index) lua_rawlen(L, index)
#define lua_strlen(L, index) lua_rawlen(L, index)
#define lua_lessthan(L, a, b) lua_compare(L, a, b, LUA_OPLT)
#define lua_equal(L, a, b) lua_compare(L, a, b, LUA_OPEQ)
#endif

#endif
