// What is known of a spawned isolate's error besides its value: a traceback, and enough to word a
// warning if nobody joins the isolate. Both are plain text, which any thread can use with no state.
#pragma once

#include <stdbool.h>

#include "lua.h"

// Either may be NULL, for want of memory. An error for lack of memory has no traceback.
typedef struct Failure {
  char *description;
  char *traceback;
} Failure;

// The message handler of the isolate's call. It leaves the error as it is.
int failure_note_traceback(lua_State *L);

// Describes the error on top of the stack, which a call with that handler has given with `status`.
// It runs no Lua code, and does not throw.
Failure failure_describe(lua_State *L, int status);

// Gives the warning to the state's warning function; or prints it, if `L` is NULL.
void failure_warn(const Failure *failure, lua_State *L);

void failure_free(Failure *failure);
