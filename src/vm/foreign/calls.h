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

#include "vm/foreign/data.h"

// The __call of a function or a pointer to one, which is its first argument.
int foreign_call(lua_State *L);

// The address of new code that calls `function` as a `type`, which is a function type. It lasts
// until it is freed, or the state closes. This may collect and throw, but runs no Lua code and does
// not move the stack. Both must be reachable.
void *foreign_callback_new(lua_State *L, Userdata *type, Value function);

// What a pointer to a function has under a name: `set`, `free`, or otherwise nil.
Value foreign_callback_method(const String *name);
