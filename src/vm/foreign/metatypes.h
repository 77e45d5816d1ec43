// The metamethods and finalizers of C data. vm/vm.h declares foreign_metamethod(), which gives the
// metatype's own, with these exceptions:
//
//   event       of                             is
//   __call      a type                         its __new, or else foreign_construct()
//   __call      a function, or its pointer     foreign_call()
//   __tostring  a type, or data without one    foreign_describe()
//   __name      the same                       "cdata"
//   __gc        anything                       a C function that finds and calls the finalizer
//
// Besides those, a type has only its __index and __newindex.
#pragma once

#include "vm/foreign/data.h"

// `ffi.gc`. A nil `finalizer` removes any, even the type's __gc. Both must be reachable. This may
// collect and throw.
void foreign_set_finalizer(lua_State *L, Userdata *data, Value finalizer);

// A C function, which gives the text of its argument.
int foreign_describe(lua_State *L);
