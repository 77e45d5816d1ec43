// Throwing errors. The message handler runs at the throw, while the stack is whole; then a
// longjmp goes to the innermost Catcher, and the driver unwinds from there.
#pragma once

#include <setjmp.h>

#include "vm/vm.h"

// Nested C calls and resumes raise an error at the first limit. Its handlers may use the rest.
enum { C_DEPTH_LIMIT = 200, C_DEPTH_HANDLER_LIMIT = 220 };

// A place on the C stack where errors land. One serves every `pcall` and every resume that its
// invocation of the driver meets, so those cost no setjmp of their own.
typedef struct Catcher {
  struct Catcher *outer;
  lua_State *thread;  // the one that its invocation is running now
  uint32_t depth;     // the isolate's c_depth when it was made
  int status;         // of what has landed
  // The catcher_depth to go back to. Next to `depth`, both would be copied by one load, which would
  // stall on the store that has just changed half of it.
  uint32_t outer_depth;
  jmp_buf landing;
} Catcher;

static inline void catcher_push(Catcher *catcher, lua_State *L) {
  Isolate *isolate = L->isolate;
  catcher->outer = isolate->catcher;
  catcher->thread = L;
  catcher->depth = isolate->c_depth;
  catcher->outer_depth = isolate->catcher_depth;
  catcher->status = LUA_OK;
  isolate->catcher = catcher;
  isolate->catcher_depth = isolate->c_depth;
}

static inline void catcher_pop(const Catcher *catcher, Isolate *isolate) {
  isolate->catcher = catcher->outer;
  isolate->catcher_depth = catcher->outer_depth;
}

// Throws the value on top of the stack without showing it to a message handler.
NORETURN void error_propagate(lua_State *L, int status);

NORETURN void error_in_error_handling(lua_State *L);

// For a c_depth that has reached C_DEPTH_LIMIT. Returns if it is a handler's to use.
void error_check_c_depth(lua_State *L);

// If the function at `level` is a Lua function, puts its position before the string on top.
void error_add_position(lua_State *L, int level);
