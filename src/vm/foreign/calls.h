// Calls C functions from Lua, and Lua functions from C.
//
// A function is C data of a function type, whose bytes are its address. So is a pointer to one, and
// foreign_address() gives the place to load the address from in both. A null address is an error.
//
// What `ffi.errno` reads and writes is the isolate's `foreign_errno`, which nothing else disturbs.
// A call copies it to `errno` just before, and back just after. A callback does the opposite.
//
// While a C function runs, the isolate is not reading, so one that blocks holds up no patch. Any C
// function may call a callback, which runs on the isolate's current thread as lua_call() would. So
// that thread must then be in a C function's frame, with its arguments below `top`.
#pragma once

#include "vm/foreign/types.h"

// What one call may pass by value, and what it may return. The C stack holds a copy.
enum { FOREIGN_BY_VALUE_LIMIT_BYTES = 16 * 1024 };

// The function type of a function or of a pointer to one. NULL for any other value.
static inline Userdata *foreign_callable_type(Value value) {
  if (!value_is_foreign(value) || value_is_foreign_type(value)) return NULL;
  Userdata *type = value.as.userdata->foreign_type;
  if (foreign_kind(type) == FOREIGN_KIND_POINTER) type = foreign_element(type);
  return foreign_kind(type) == FOREIGN_KIND_FUNCTION ? type : NULL;
}

// The __call of a function or a pointer to one, which is its first argument.
int foreign_call(lua_State *L);

// The address of new code that calls `function` as a `type`, which is a function type. It lasts
// until it is freed, or the state closes. This may collect and throw, but runs no Lua code and does
// not move the stack. Both must be reachable.
void *foreign_callback_new(lua_State *L, Userdata *type, Value function);

// What a pointer to a function has under a name: `set`, `free`, or otherwise nil.
Value foreign_callback_method(const String *name);

// Frees the callbacks of a state that is closing, once its last finalizer has run.
void foreign_calls_close(Isolate *isolate);
