// What the files of the auxiliary library (lauxlib.h) share.
#pragma once

#include "lauxlib.h"
#include "vm/vm.h"

// The running C function's argument at `position`, or NULL for any other kind of index. The checks
// answer the common cases from this slot and leave the rest to the public API.
static ALWAYS_INLINE const Value *auxiliary_argument(const lua_State *L, int position) {
  return (size_t)position - 1 < (size_t)(L->top - L->base) ? L->base + position - 1 : NULL;
}

// Pushes the name under which a loaded module offers the function of `frame`, a frame of `thread`:
// "print" or "string.rep". Returns NULL, with nothing pushed, if there is none.
const char *auxiliary_push_exported_name(lua_State *L, lua_State *thread, lua_Debug *frame);
