// Stopping a call that has run too long or used too much processor time, or that its host has
// interrupted.
//
// A *call* here is an outermost one: it starts when the host enters a thread that is doing nothing,
// and takes in the coroutines that it resumes. Calls on different threads have a clock each. Once
// stopped a call stays so. Its interrupt stays raised, every poll throws again, and `pcall` and
// `coroutine.resume` pass the error on. The next call starts afresh.
//
// A function that takes an isolate is about the call on its current thread.
#pragma once

#include "vm/current_thread.h"
#include "vm/meter.h"

// What a thread's `call_start` holds in place of a time. The first look at the clock replaces
// CALL_IS_NEW.
enum {
  CALL_IS_NEW = 0,
  CALL_IS_OUT_OF_TIME = -1,
  CALL_IS_INTERRUPTED = -2,
  CALL_IS_OUT_OF_MEMORY = -3,
  CALL_IS_OUT_OF_CPU = -4
};

// Zero for no limit. Calls that are under way start afresh.
void limits_set_time(Isolate *isolate, double seconds);
void limits_set_cpu(Isolate *isolate, double seconds);

// What a call had, and had used, when a debugger took the isolate over.
typedef struct SuspendedLimits {
  int64_t limit;
  int64_t used;
  int64_t cpu_limit;
  int64_t cpu_used;
} SuspendedLimits;

// Between these the isolate has no limits, and none of that time counts for the call on `L`.
SuspendedLimits limits_suspend(lua_State *L);
void limits_resume(lua_State *L, const SuspendedLimits *suspended);

// Asks for the calls under way, or else the next, to stop; or withdraws that. Any thread or signal
// handler may call it.
void limits_request_stop(Isolate *isolate, bool is_wanted);

// Stops the call under way, if any, for using memory that it could not be refused.
void limits_stop_for_memory(Isolate *isolate);

static ALWAYS_INLINE void limits_restart(lua_State *L) { L->call_start = CALL_IS_NEW; }

// The processor time that the isolate has used during the call on `L`, when the meter last settled.
int64_t limits_cpu_of_call(const lua_State *L);

// Makes that start from zero; or if `from` is not NULL, from what its call has used.
static inline void limits_restart_cpu(lua_State *L, const lua_State *from) {
  L->call_cpu_start = L->isolate->meter.cpu_nanoseconds - (from ? limits_cpu_of_call(from) : 0);
}

// Every entry from C calls this before it raises c_depth. On an idle thread that starts a new call.
static ALWAYS_INLINE void limits_note_entry(lua_State *L) {
  if (L->c_depth == 0) limits_restart(L);
}

// The VM is about to make several calls, such as those of a queue of finalizers. This makes them
// count as one, so that each does not get the whole time limit afresh. The caller restores c_depth
// to the result afterwards.
static inline uint16_t limits_join_calls(lua_State *L) {
  uint16_t depth = L->c_depth;
  limits_note_entry(L);
  if (entries_are_watched() && !depth) {
    limits_restart_cpu(L, NULL);
    meter_doubt_stint(L->isolate);
  }
  L->c_depth = MAXIMUM(depth, 1);
  return depth;
}

// Whether the call has been found to be stopped.
static inline bool limits_have_stopped(const lua_State *L) { return L->call_start < CALL_IS_NEW; }

// For a thread that has a call under way. The first is for when it stops being the current thread,
// and starts its clock. The second is for when it is current again, and raises the interrupt if its
// time ran out meanwhile.
void limits_set_aside(lua_State *L);
void limits_take_up(lua_State *L);

// Reads the clock, and returns whether the call must stop.
COLD bool limits_look(Isolate *isolate);

// When a call that is about to sleep must wake for limits_look(). A request to stop wakes a
// futex_wait() on `interrupts`.
int64_t limits_deadline(Isolate *isolate);

static ALWAYS_INLINE bool limits_are_due(const Isolate *isolate) {
  return UNLIKELY(LOAD_RELAXED(isolate->interrupts) & (INTERRUPT_LIMITS | INTERRUPT_STOP));
}

// Whether it must stop now. This runs no Lua code and touches no object.
static ALWAYS_INLINE bool limits_must_stop(Isolate *isolate) {
  return limits_are_due(isolate) && limits_look(isolate);
}

// Looks at the clock in passing, for a caller that cannot stop the call itself. If the meter is
// paused, this may be an API function that another isolate's call has used. So the interrupt is
// then left for the next place that can stop this isolate's call.
static ALWAYS_INLINE void limits_poll(Isolate *isolate) {
  if (limits_are_due(isolate) && !meter_is_paused(isolate)) limits_look(isolate);
}

// Throws the error of a stopped call. Of message handlers, only a C function of the host's sees it.
NORETURN COLD void limits_throw(lua_State *L);

COLD void limits_check_slowly(lua_State *L);

// For every loop whose time nothing else bounds.
static ALWAYS_INLINE void limits_check(lua_State *L) {
  if (limits_are_due(L->isolate)) limits_check_slowly(L);
}
