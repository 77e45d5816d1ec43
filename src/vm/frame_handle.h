// What a lua_Debug keeps to name a frame: a thread and the stack index of the frame's base.
//
// A host may take a record from one thread and hand it to lua_getinfo() with another, so it must
// name the thread. Hosts have the size of lua_Debug compiled into them, which leaves one word for
// both. The index takes 20 bits, and the other 44 hold a 48-bit address in units of 16 bytes.
#pragma once

#include "vm/stack.h"

enum { HANDLE_UNIT_BYTES = 16 };

static inline uintptr_t frame_handle(const lua_State *L, const Value *base) {
  return (uintptr_t)L / HANDLE_UNIT_BYTES * LINK_DISTANCE_LIMIT + stack_index(L, base);
}

// `L` is any thread of the same isolate.
static inline lua_State *frame_handle_thread(lua_State *L, uintptr_t handle) {
  uintptr_t unit = handle / LINK_DISTANCE_LIMIT;
  if (LIKELY(unit == frame_handle(L, L->stack) / LINK_DISTANCE_LIMIT)) return L;
  // A host's allocator may align to only 8 bytes, and then the thread can start in the middle of
  // the unit. In that case this reads the field before `isolate`, which points into a stack.
  _Static_assert(offsetof(lua_State, isolate) == offsetof(lua_State, base) + 8, "see above");
  char *address = (char *)(unit * HANDLE_UNIT_BYTES);
  const void *word;
  memcpy(&word, address + offsetof(lua_State, isolate), sizeof word);
  return (lua_State *)(word == L->isolate ? address : address + HANDLE_UNIT_BYTES / 2);
}

static inline Value *frame_handle_base(const lua_State *thread, uintptr_t handle) {
  return thread->stack + handle % LINK_DISTANCE_LIMIT;
}
