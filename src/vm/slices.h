// Time slices. A host gives a slice to a coroutine, the *root*. When a lua_resume() of it has run
// for that long, the call is *preempted*: it returns to the host as if it had yielded, and the next
// lua_resume() goes on with it.
//
// The root may have resumed other coroutines, which are preempted with it. Meanwhile all of them
// are idle, with status LUA_OK and frames on their stacks. To Lua code that is a "normal"
// coroutine, which it can neither resume nor close.
#pragma once

#include "vm/frames.h"

// What a thread's `slice_phase` holds.
typedef enum {
  SLICE_NONE,
  SLICE_RUNNING,    // it is a root that has been resumed
  SLICE_HELD_UP,    // and its slice is over, but a C function cannot be left
  SLICE_PREEMPTED,  // it is a root, and waits for the host
  SLICE_WAITING,    // it has been preempted along with a root
} SlicePhase;

// Zero for none.
void slices_set(lua_State *root, double seconds);

// These go around a host's resume. The first returns the step that carries it out.
Step slices_begin(lua_State *root);
void slices_end(lua_State *root);

// Raises INTERRUPT_SLICE if the last look at the clock came after the end of a slice that `L` runs
// in. This is also for when a thread has left a place where it could not be preempted.
void slices_recall_slowly(lua_State *L);
static ALWAYS_INLINE void slices_recall(lua_State *L) {
  if (UNLIKELY(L->isolate->clock.has_slices)) slices_recall_slowly(L);
}

// Preempts the call if it can, and then does not return. If L->base is a Lua function's frame, that
// goes on at L->pc, and has nothing live from top up. If it is a C function's, that has returned
// the top `result_count` values, and only call_finish_c() is left to do.
COLD void slices_preempt(lua_State *L, int result_count);
static ALWAYS_INLINE void slices_poll(lua_State *L, int result_count) {
  if (UNLIKELY(LOAD_RELAXED(L->isolate->interrupts) & INTERRUPT_SLICE))
    slices_preempt(L, result_count);
}

// coroutine_refusal(), for a preempted root. It cannot go on if the host has closed one of its
// coroutines, or is calling a function on one.
const char *slices_refusal(const lua_State *root, uint32_t c_depth);

// Carries out STEP_NEXT_SLICE for such a root.
Step slices_continue(lua_State *root, struct Catcher *catcher);

// For a thread that is about to be closed. If it has been preempted, this closes the coroutines
// that it had resumed, from the innermost outward. Their errors are dropped.
void slices_close_waiting(lua_State *L);
