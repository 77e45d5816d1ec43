// Makes C data, and finds the C value in it. model/foreign.h has the layout.
//
// C data has no `metatable`, so every fast path for userdata gives up on it, and no program can
// reach or change what it does. The slow paths ask foreign_metamethod() (vm/vm.h) instead.
//
// What allocates here follows vm/allocation.h: it may collect and throw, but runs no Lua code and
// does not move the stack. It keeps `type` alive, and its result is not yet reachable.
#pragma once

#include "model/foreign.h"
#include "vm/vm.h"

// ---- Making ----

// A zeroed value. `size_bytes` includes any variable part. This sets no finalizer.
Userdata *foreign_new(lua_State *L, Userdata *type, size_t size_bytes);

// A value that the caller fills in, of a type with no unusual alignment. This neither collects nor
// throws. NULL out of memory.
Userdata *foreign_try_new(Isolate *isolate, Userdata *type, size_t size_bytes) MUST_CHECK;

// `type` is that of the pointer.
Value foreign_new_pointer(lua_State *L, Userdata *type, const void *address);

// `type` is that of what lies at the address.
Value foreign_new_reference(lua_State *L, Userdata *type, void *address);

// Has the type's __gc called for a new struct or union, if there is one.
void foreign_watch_if_finalized(lua_State *L, Userdata *data);

static inline Value value_userdata(Userdata *data) { return value_pointer(TAG_USERDATA, data); }

// ---- Looking inside ----

// Whether it is C data that has a value, unlike a type.
static inline bool value_is_foreign_data(Value value) {
  return value_is_foreign(value) && value.as.userdata->foreign_form != FOREIGN_TYPE;
}

// Where a C value is.
typedef struct ForeignPlace {
  Userdata *type;
  void *address;
} ForeignPlace;

// A C++ reference stands for what it refers to. Any other place is returned as it is.
ForeignPlace foreign_follow(ForeignPlace place);

static inline ForeignPlace foreign_place(Userdata *data) {
  return foreign_follow((ForeignPlace){data->foreign_type, foreign_address(data)});
}

// What a pointer or a function points to, or an array's first element. The `type` of the result is
// NULL for any other kind.
ForeignPlace foreign_target(ForeignPlace place);

// False if the size of its value is not known.
bool foreign_size_of(Userdata *data, size_t *size_bytes);

// Throws a message in lua_pushfstring()'s format, with the position of the running Lua function, or
// else of the one that has called the running C function.
NORETURN COLD void foreign_error(lua_State *L, const char *format, ...);

// Pushes and returns the text of a type.
const char *foreign_push_type_text(lua_State *L, Userdata *type);
