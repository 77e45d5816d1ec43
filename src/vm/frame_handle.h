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

// `L` is only a guess at the answer, and may belong to another isolate.
static inline lua_State *frame_handle_thread(lua_State *L, uintptr_t handle) {
  uintptr_t unit = handle / LINK_DISTANCE_LIMIT;
  if (LIKELY(unit == frame_handle(L, L->stack) / LINK_DISTANCE_LIMIT)) return L;
  // A host's allocator may align to only 8 bytes, and then the thread can start in the middle of
  // the unit. If it starts with the unit, its `thread_link` leads back there. If not, this reads
  // `next_thread` instead, which is NULL or leads to a pointer into a stack.
  _Static_assert(offsetof(lua_State, thread_link) == offsetof(lua_State, next_thread) + 8,
                 "see above");
  char *address = (char *)(unit * HANDLE_UNIT_BYTES);
  const void *link, *linked = NULL;
  memcpy(&link, address + offsetof(lua_State, thread_link), sizeof link);
  if (link) memcpy(&linked, link, sizeof linked);
  return (lua_State *)(linked == address ? address : address + HANDLE_UNIT_BYTES / 2);
}

static inline Value *frame_handle_base(const lua_State *thread, uintptr_t handle) {
  return thread->stack + handle % LINK_DISTANCE_LIMIT;
}
