// The join between the two halves of the library for C++ hosts. throwing.cpp is the only C++ in the
// product, and knows nothing of the VM. catching.c knows the VM, and nothing of C++.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

struct Catcher;
struct lua_State;

// How a thread stood when C code called Lua on it.
typedef struct HostCall {
  uint32_t base_index;      // of the caller's frame
  uint32_t function_index;  // of the slot from which the call's own frames go up
  uint16_t c_depth;
} HostCall;

// An error or a yield on its way to a catcher. It lies in the exception that carries it.
typedef struct Unwinding {
  // NULL once it has landed or that catcher has ended. A host may keep the exception for longer,
  // even past the end of the state, so nothing else here is valid then.
  struct Catcher *catcher;
  struct Unwinding *older;  // in that catcher's list
  struct lua_State *thread;
  int status;
  bool has_left_call;
  HostCall last_call;  // the outermost that it has left
} Unwinding;

typedef enum {
  THROWN_BY_LUA,
  THROWN_BY_HOST,
  THROWN_BY_SYSTEM,  // not by C++, as when a thread is cancelled; it must not be stopped
} Thrower;

// Decides whether an exception stops here. `unwinding` is NULL unless it was THROWN_BY_LUA.
typedef bool ExceptionFilter(void *context, Thrower thrower, Unwinding *unwinding);

// ---- throwing.cpp ----

// Throws a copy of `unwinding`.
__attribute__((noreturn)) void exception_throw(const Unwinding *unwinding);

// Runs `body`, and returns false if `filter` stopped an exception from it.
bool exception_try(void (*body)(void *context), ExceptionFilter *filter, void *context);

// ---- catching.c ----

// These are called as the exception is made and destroyed.
void unwinding_begin(Unwinding *unwinding);
void unwinding_end(Unwinding *unwinding);

#ifdef __cplusplus
}
#endif
