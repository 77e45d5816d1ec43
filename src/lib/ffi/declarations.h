// The parser of C declarations. docs/ffi.md says what it accepts.
//
// These are for library functions, and read their arguments by number. They may collect, throw and
// move the stack. An error names the line and the token, and leaves nothing declared.
#pragma once

#include "vm/foreign/types.h"

// `ffi.cdef`.
int ffi_cdef(lua_State *L);

// The type that an argument stands for: a type, the type of C data, or the text of one. Text is
// replaced in its slot by the type, which keeps that alive. The same text is parsed only once,
// unless it defines something: after that it is a key of STATE_TEXTS (vm/foreign/state.h).
Userdata *ffi_check_type(lua_State *L, int number);

// The same for the first argument, with those after it as the values of each `$`.
Userdata *ffi_check_parameterised_type(lua_State *L);
