// Makes C data, and answers what kind a value is. model/foreign.h has the layout.
//
// C data has no `metatable`, so every fast path for userdata gives up on it, and no program can
// reach or change what it does. The slow paths ask foreign_metamethod() instead.
//
// What allocates here follows vm/allocation.h: it may collect and throw, but runs no Lua code and
// does not move the stack. `type` must be reachable, and the result is not.
#pragma once

#include "model/foreign.h"
#include "vm/vm.h"

// A zeroed value. `size_bytes` includes any variable part. One that needs more alignment than an
// object has is a FOREIGN_REFERENCE to its own later bytes. This sets no finalizer.
Userdata *foreign_new(lua_State *L, Userdata *type, size_t size_bytes);

// `type` is that of the pointer.
Value foreign_new_pointer(lua_State *L, Userdata *type, const void *address);

// `type` is that of what lies at the address.
Value foreign_new_reference(lua_State *L, Userdata *type, void *address);

// Has the type's __gc called for a new struct or union, if there is one.
void foreign_watch_if_finalized(lua_State *L, Userdata *data);

// What `tonumber` gives for C data: a boxed number as one of Lua's, and otherwise nil.
Value foreign_to_number(Userdata *data);

static inline Value value_userdata(Userdata *data) { return value_pointer(TAG_USERDATA, data); }
