// Measures how much C stack a Lua function takes. It loads into PUC Lua too.
#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>

#include "lauxlib.h"

enum { STACK_BYTES = 1 << 20, PAINT = 0xA5 };

typedef struct Measurement {
  lua_State *L;
  const unsigned char *stack;
  size_t used_bytes;
} Measurement;

static void *call_and_measure(void *data) {
  Measurement *measurement = data;
  lua_State *L = measurement->L;
  if (lua_pcall(L, lua_gettop(L) - 1, 0, 0) == LUA_OK) lua_pushnil(L);
  const unsigned char *deepest = measurement->stack;
  while (*deepest == PAINT) deepest++;
  measurement->used_bytes = (uintptr_t)__builtin_frame_address(0) - (uintptr_t)deepest;
  return NULL;
}

// measure(f, ...) calls `f` on a thread whose stack has been painted. It returns the distance to
// the deepest byte that was written, and the error if there was one.
static int measure(lua_State *L) {
  void *stack = mmap(NULL, STACK_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (stack == MAP_FAILED) return luaL_error(L, "cannot map a stack");
  Measurement measurement = {L, memset(stack, PAINT, STACK_BYTES), 0};
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstack(&attributes, stack, STACK_BYTES);
  pthread_t thread;
  int failure = pthread_create(&thread, &attributes, call_and_measure, &measurement);
  if (!failure) pthread_join(thread, NULL);
  pthread_attr_destroy(&attributes);
  munmap(stack, STACK_BYTES);
  if (failure) return luaL_error(L, "cannot start a thread");
  lua_pushinteger(L, (lua_Integer)measurement.used_bytes);
  lua_insert(L, -2);
  return 2;
}

static void *call_protected(void *L) {
  lua_pushboolean(L, lua_pcall(L, lua_gettop(L) - 1, 0, 0) == LUA_OK);
  return NULL;
}

// on_thread(stack_bytes, f, ...) calls `f` on a thread with such a stack, and passes on any error.
static int on_thread(lua_State *L) {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, (size_t)lua_tointeger(L, 1));
  lua_remove(L, 1);
  pthread_t thread;
  int failure = pthread_create(&thread, &attributes, call_protected, L);
  pthread_attr_destroy(&attributes);
  if (failure) return luaL_error(L, "cannot start a thread");
  pthread_join(thread, NULL);
  bool has_succeeded = lua_toboolean(L, -1);
  lua_pop(L, 1);
  return has_succeeded ? 0 : lua_error(L);
}

// The three ways in which a host's own C functions recurse.

static int call(lua_State *L) {
  lua_call(L, lua_gettop(L) - 1, 0);
  return 0;
}

static int protected_call(lua_State *L) {
  return lua_pcall(L, lua_gettop(L) - 1, 0, 0) == LUA_OK ? 0 : lua_error(L);
}

static int resume(lua_State *L) {
  lua_State *coroutine = lua_newthread(L);
  lua_pushvalue(L, 1);
  lua_xmove(L, coroutine, 1);
  int result_count;
  if (lua_resume(coroutine, L, 0, &result_count) == LUA_OK) return 0;
  lua_xmove(coroutine, L, 1);
  return lua_error(L);
}

int luaopen_c_stack(lua_State *L) {
  static const luaL_Reg functions[] = {{"measure", measure}, {"on_thread", on_thread},
                                       {"call", call},       {"pcall", protected_call},
                                       {"resume", resume},   {NULL, NULL}};
  luaL_newlib(L, functions);
#if defined(NDEBUG) && defined(__OPTIMIZE__)
  lua_pushboolean(L, 1);
  lua_setfield(L, -2, "is_release_build");
#endif
  return 1;
}
