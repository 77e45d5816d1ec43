// The driver is the loop that carries out Steps (model/step.h). It starts calls, follows links
// back, switches threads and unwinds errors, and in between it hands control to the interpreter or
// to machine code.
//
// An *invocation* is one run of that loop on the C stack. Only C code that calls Lua starts a new
// one. Lua calls, metamethods, `pcall` and coroutines all run inside the invocation that met them,
// and use no C stack.
#pragma once

#include "vm/vm.h"

// vm_call(), but returns the status of an error and leaves its value in the function's slot.
// `handler_index` is the stack index of a message handler, or 0.
int driver_protected_call_unwatched(lua_State *L, Value *function, int result_count,
                                    uint32_t handler_index);
int entries_protected_call(lua_State *L, Value *function, int result_count, uint32_t handler_index);
static ALWAYS_INLINE int driver_protected_call(lua_State *L, Value *function, int result_count,
                                               uint32_t handler_index) {
  if (entries_are_watched())
    return entries_protected_call(L, function, result_count, handler_index);
  return driver_protected_call_unwatched(L, function, result_count, handler_index);
}

// Runs `body` in the current frame. After an error, the stack is as it was but for the error value
// on top. A message handler that was already in force has seen it. This counts as a level of C
// calls, but it is for `body` to check the depth, if it may fail for that.
int driver_protect_unwatched(lua_State *L, void (*body)(lua_State *L, void *data), void *data);
int entries_protect(lua_State *L, void (*body)(lua_State *L, void *data), void *data);
static ALWAYS_INLINE int driver_protect(lua_State *L, void (*body)(lua_State *L, void *data),
                                        void *data) {
  return (entries_are_watched() ? entries_protect : driver_protect_unwatched)(L, body, data);
}

// Runs `body`, and then `release`, however the first has ended. Whatever was thrown goes on.
void driver_finally(lua_State *L, void (*body)(lua_State *L, void *data),
                    void (*release)(void *data), void *data);

// Carries out STEP_RESUME or STEP_NEXT_SLICE for the host, until the coroutine stops.
void driver_resume(lua_State *coroutine, Step step);

// Turns the results from `first` to top into exactly `count`, unless that is LUA_MULTRET.
static ALWAYS_INLINE void results_adjust(lua_State *L, Value *first, int count) {
  if (count == LUA_MULTRET) return vm_promise_used_room(L);
  for (Value *missing = L->top; missing < first + count; missing++) missing->tag = TAG_NIL;
  L->top = first + count;
}
