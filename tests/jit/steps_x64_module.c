// steps_x64.count(f, ...) calls `f`, and returns how many instructions that took. The trap flag
// raises a signal after each one.
#include <signal.h>

#include "lauxlib.h"

static volatile lua_Integer step_count;

static void on_step(int number) {
  (void)number;
  step_count++;
}

// The stack pointer first moves past the red zone, where the C compiler may be keeping something.
#define CHANGE_FLAGS(instruction)                                                                 \
  __asm__ volatile("sub $128, %%rsp; pushfq; " instruction ", (%%rsp); popfq; add $128, %%rsp" :: \
                       : "cc", "memory")

static int count(lua_State *L) {
  struct sigaction stepping = {.sa_handler = on_step}, before;
  sigaction(SIGTRAP, &stepping, &before);
  step_count = 0;
  CHANGE_FLAGS("orq $0x100");
  int status = lua_pcall(L, lua_gettop(L) - 1, 0, 0);
  CHANGE_FLAGS("andq $~0x100");
  sigaction(SIGTRAP, &before, NULL);
  if (status != LUA_OK) return lua_error(L);
  lua_pushinteger(L, step_count);
  return 1;
}

int luaopen_steps_x64(lua_State *L) {
  static const luaL_Reg functions[] = {{"count", count}, {NULL, NULL}};
  luaL_newlib(L, functions);
  return 1;
}
