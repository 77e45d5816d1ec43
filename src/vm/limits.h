// Stopping a call that has run too long, or that its host has interrupted.
//
// A *call* here is an outermost one: it starts when the host enters an isolate that is doing
// nothing. Once stopped it stays so. Its interrupt stays raised, every poll throws again, and
// `pcall` and `coroutine.resume` pass the error on. The next call starts afresh.
#pragma once

#include "model/isolate.h"

// What `call_start` holds in place of a time. The first look at the clock replaces CALL_IS_NEW.
enum { CALL_IS_NEW = 0, CALL_IS_STOPPED = -1 };

// Zero for no limit. The call under way, if any, starts afresh.
void limits_set_time(Isolate *isolate, double seconds);

// Asks for the call under way, or else the next, to stop; or withdraws that. Any thread or signal
// handler may call it.
void limits_request_stop(Isolate *isolate, bool is_wanted);

// For each way in from C, before it raises c_depth.
static ALWAYS_INLINE void limits_note_entry(Isolate *isolate) {
  if (isolate->c_depth == 0) isolate->call_start = CALL_IS_NEW;
}

// Makes one call of all those that the VM is about to make, such as a queue of finalizers, so that
// their number does not multiply the limit. The caller restores c_depth to the result.
static inline uint32_t limits_join_calls(Isolate *isolate) {
  uint32_t depth = isolate->c_depth;
  limits_note_entry(isolate);
  isolate->c_depth = MAXIMUM(depth, 1);
  return depth;
}

// Whether the call has been found to be stopped.
static inline bool limits_have_stopped(const Isolate *isolate) {
  return isolate->call_start == CALL_IS_STOPPED;
}

COLD bool limits_look(Isolate *isolate);

// When a call that is about to sleep must wake for limits_look(). A request to stop wakes a
// futex_wait() on `interrupts`.
int64_t limits_deadline(Isolate *isolate);

// Whether it must stop now. This runs no Lua code and touches no object.
static ALWAYS_INLINE bool limits_poll(Isolate *isolate) {
  return UNLIKELY(LOAD_RELAXED(isolate->interrupts) & (INTERRUPT_LIMITS | INTERRUPT_STOP)) &&
         limits_look(isolate);
}

// Throws the error of a stopped call. Of message handlers, only a C function of the host's sees it.
NORETURN COLD void limits_throw(lua_State *L);

// For every loop whose time nothing else bounds.
static ALWAYS_INLINE void limits_check(lua_State *L) {
  if (limits_poll(L->isolate)) limits_throw(L);
}
