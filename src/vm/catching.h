// The few functions that know how control gets from a throw to a catcher. Here that is by longjmp.
// The library for C++ hosts is the very same compiled code, linked with src/exceptions, which
// defines these functions again in terms of exceptions. The linker prefers those definitions,
// because the ones here are weak. So the plain library tests nothing and calls nothing extra.
#pragma once

#include "vm/coroutine.h"
#include "vm/errors.h"
#include "vm/slices.h"

// Under -fno-semantic-interposition, gcc would otherwise inline or specialise even a weak function.
#if __has_attribute(noipa)
#define REPLACEABLE __attribute__((weak, noipa))
#else
#define REPLACEABLE __attribute__((weak, noinline))
#endif

// ---- What is replaced, with catcher_jump(), driver_call_unwatched() and driver_finally() ----
// `entry` is the stack index of the frame that an invocation of the driver was started for.

// Runs the frame at `entry` of the catcher's home, and lands whatever is thrown meanwhile.
void driver_call_catching(Catcher *catcher, uint32_t entry);

// Carries out STEP_PROTECT, STEP_RESUME or STEP_NEXT_SLICE with a new catcher. A coroutine `L` may
// be collected before this returns.
void driver_run_catching(lua_State *L, Step step, uint32_t entry);

// Runs `body` on the catcher's home, and leaves the status of any error in the catcher.
void driver_try(Catcher *catcher, void (*body)(lua_State *L, void *data), void *data);

// Whether a jump is sure to pass the C functions of a host that lie in its way.
bool catcher_jump_is_unstoppable(void);

// ---- What both definitions are made of ----

// driver_call_unwatched(), under a name that is not replaced.
void driver_call_plainly(lua_State *L, Value *function, int result_count);

// The driver's loop, from `step` to the end of the invocation.
void driver_run(Isolate *isolate, Step step, uint32_t entry);

// What an invocation does about the error or yield that has landed in its catcher.
Step driver_land(Catcher *catcher, Isolate *isolate, uint32_t entry);

// C code can throw on `L` while a coroutine that `L` has resumed is running. The throw passes over
// that coroutine, which will never go on. This makes it idle, so that it does not keep a catcher
// that is about to end.
void catcher_abandon_coroutines(const Catcher *catcher, const lua_State *L);

// These two begin driver_run_catching(): the first before the catcher can be thrown to, and the
// second after.
static ALWAYS_INLINE void catcher_push_for_step(Catcher *catcher, lua_State *L, Step step) {
  catcher->home = NULL;
  if (step == STEP_PROTECT) {
    catcher_push(catcher, L);
  } else if (L->resume_kind != RESUME_BY_HOST) {
    catcher_push(catcher, L->resumer);
  }
}

static ALWAYS_INLINE Step catcher_first_step(Catcher *catcher, lua_State *L, Step step) {
  return step == STEP_RESUME    ? coroutine_enter(L, catcher)
         : step == STEP_PROTECT ? STEP_CALL
                                : slices_continue(L, catcher);
}
