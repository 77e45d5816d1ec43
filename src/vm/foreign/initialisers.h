// Makes C data from initialisers, and fills arrays, structs and unions. The rules of
// conversions.h hold here too.
#pragma once

#include "vm/foreign/data.h"

// A C function. Its arguments are a type, a length if that is variable, and the initialisers.
int foreign_construct(lua_State *L);

// The size of a value of a variable type, with that length. It throws if there is none.
size_t foreign_check_size(lua_State *L, Userdata *type, Value length);

NORETURN COLD void foreign_refuse_unknown_size(lua_State *L, Userdata *type);

#define FOREIGN_ROOM_UNKNOWN SIZE_MAX

// Writes a whole aggregate from a table, from C data like it or, if it is an array of bytes, from a
// string. False for any other value. `room_bytes` matters only if the type has no fixed size.
bool foreign_try_fill(lua_State *L, ForeignPlace place, size_t room_bytes, Value value);
