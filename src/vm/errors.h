// Throwing errors. The message handler runs at the throw, while the stack is whole; then a
// longjmp goes to the thread's innermost Catcher, and the driver unwinds from there. A thread that
// has none is reset, and its error goes to the main thread's, or else to the panic function.
//
// The library for C++ hosts throws an exception in the place of the longjmp; see catching.h.
#pragma once

#include <setjmp.h>

#include "vm/vm.h"

// Nested C calls and resumes raise an error at the first limit. Its handlers may use the rest.
enum { C_DEPTH_LIMIT = 200, C_DEPTH_HANDLER_LIMIT = 220 };

// A place on the C stack where errors land. One serves every `pcall` and every resume that its
// invocation of the driver meets, so those cost no setjmp of their own: a coroutine that is resumed
// from Lua borrows its resumer's. The thread that has thrown is in the isolate's `next_thread`.
typedef struct Catcher {
  lua_State *home;        // the thread that it was made for; NULL if that was for lua_resume()
  struct Catcher *outer;  // the home's `catcher` before this one
  uint16_t outer_depth;   // and its `catcher_depth`
  int status;             // of what has landed
  union {
    jmp_buf landing;
    struct Unwinding *unwindings;  // in the library for C++ hosts: those on their way here
  };
} Catcher;

static inline void catcher_push(Catcher *catcher, lua_State *L) {
  catcher->home = L;
  catcher->outer = L->catcher;
  catcher->outer_depth = L->catcher_depth;
  catcher->status = LUA_OK;
  L->catcher = catcher;
  L->catcher_depth = L->c_depth;
}

static inline void catcher_pop(const Catcher *catcher, lua_State *L) {
  L->catcher = catcher->outer;
  L->catcher_depth = catcher->outer_depth;
}

// Goes to `catcher`, which is one of those of `L`, with an error or a yield.
NORETURN void catcher_jump(Catcher *catcher, lua_State *L, int status);

// Throws the value on top of the stack without showing it to a message handler.
NORETURN void error_propagate(lua_State *L, int status);

// What lands in a catcher when an error has not been shown to its message handler yet. The catcher
// passes it to error_call_handler(), and so gets it again.
enum { STATUS_AWAITS_HANDLER = -3 };

// The error that a host's own exception becomes in the library for C++ hosts. Hosts see this
// number, so wherever a status is kept in a byte, it is read back with its sign.
enum { STATUS_HOST_EXCEPTION = -1 };

// What lands in each of a thread's catchers in turn when it closes itself; see coroutine.h. It
// comes with no value. A caller of driver_protect() that gets it releases what it holds, and
// propagates it.
enum { STATUS_CLOSES_ITSELF = -2 };

static inline bool status_closes_itself(int status) {
  return DIALECT_COROUTINES_CLOSE_THEMSELVES && status == STATUS_CLOSES_ITSELF;
}

// The stack index of the message handler that is in force, or 0.
uint32_t error_find_handler(const lua_State *L);

// Shows the value on top of the stack to the message handler in force, and throws its answer.
NORETURN void error_call_handler(lua_State *L);

NORETURN void error_in_error_handling(lua_State *L);

// For a c_depth that has reached C_DEPTH_LIMIT. It throws at that limit, and again at
// C_DEPTH_HANDLER_LIMIT. Between the two it returns, so that a message handler can make calls.
void error_check_c_depth(lua_State *L);

// If the function at `level` is a Lua function, puts its position before the string on top.
void error_add_position(lua_State *L, int level);
