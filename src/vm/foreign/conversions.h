// Converts between Lua's values and C's, by the rules in docs/ffi.md.
//
// These may collect and throw, but run no Lua code and do not move the stack. Every type and value
// that they are given must be reachable, and so must the object that `address` points into.
#pragma once

#include "vm/foreign/data.h"

// ---- From C ----

// A number or a boolean of Lua's. The scalar is not a pointer.
Value foreign_load_scalar(ForeignScalar scalar, const void *address);

// Reads a field, an element or a variable. An enum, a pointer, a complex number and a vector are
// boxed, and an array, a struct or a union gives a reference. The result is not yet reachable.
Value foreign_load(lua_State *L, Userdata *type, void *address);

// The same for a result or an argument, whose bytes will not last: a struct or a union is copied.
Value foreign_load_copy(lua_State *L, Userdata *type, void *address);

// A boxed `int64_t` or `uint64_t`.
Value foreign_box_integer(lua_State *L, uint64_t bits, bool is_unsigned);

// Reads the field at that position, of the struct or union at `record`.
Value foreign_load_field(lua_State *L, ForeignPlace record, int position);

// ---- To C ----

typedef enum {
  CONVERT_IMPLICITLY,  // an assignment, an initialiser or an argument
  CONVERT_BY_CAST,
} Conversion;

// Writes `value` at `address` as a `type`, whatever its qualifiers. A C++ reference is written like
// a pointer. False if there is no such conversion; a fault inside a table is thrown.
bool foreign_try_store(lua_State *L, Userdata *type, void *address, Value value, Conversion how);

// The same, but it throws.
void foreign_store(lua_State *L, Userdata *type, void *address, Value value, Conversion how);

// Writes the field at that position, of the struct or union at `record`, or throws.
void foreign_store_field(lua_State *L, ForeignPlace record, int position, Value value);

// Pushes and returns "cannot convert 'X' to 'Y'".
const char *foreign_push_conversion_error(lua_State *L, Userdata *type, Value value);
NORETURN COLD void foreign_refuse_conversion(lua_State *L, Userdata *type, Value value);

// The address that `value` stands for as a `const void *`: that of nil, a string, a userdata, a
// file, a buffer's contents, or C data that is a pointer, an array, a struct, a union or a
// function. False for any other, and for a buffer in the sandbox.
bool foreign_to_address(lua_State *L, Value value, void **address);

// The same as a `void *`, which no string and nothing that is const converts to.
bool foreign_to_writable_address(lua_State *L, Value value, void **address);
