// Starts and stops the process's profile, and takes its samples. A sample is asked for by raising
// INTERRUPT_SAMPLE: a thread does that in every isolate once a tick, or the heap does it for an
// allocation. The isolate then walks its own stack. There is no signal handler, and with no profile
// none of this runs. docs/internals/profiler.md has the design.
#pragma once

#include "vm/profile/profile.h"

// Returns NULL, or why it cannot start. The runtime must have started.
const char *sampler_start(ProfileKind kind);

// Moves the profile to the caller, who clears it. False if none is running.
bool sampler_stop(Profile *profile);

// Before an isolate opens: starts the profile that --profile asks for, once. False out of memory.
bool sampler_heed_option(void) MUST_CHECK;

// For a new isolate that has joined the remnants' list.
void sampler_add_isolate(Isolate *isolate);

// What has been running since the isolate last looked for the interrupt.
typedef enum {
  SAMPLE_INNERMOST,
  SAMPLE_COMPILED,   // the same frame, and it is in machine code
  SAMPLE_CALLER,     // the innermost has not started yet
  SAMPLE_COLLECTOR,  // which the innermost has let run
} SampleSubject;

// Charges whatever is due to the stack of `L` and its resumers. If those are empty it was the
// host's, and is dropped. It neither throws, allocates in the isolate's heap nor changes `errno`.
COLD void sampler_take(lua_State *L, SampleSubject subject);

// The same for a sample point of machine code, whose outermost frame is at `base`. `position` is
// from sample_position().
void sampler_take_in_code(lua_State *L, Value *base, void *code, uint32_t position);

static ALWAYS_INLINE bool sampler_is_due(const Isolate *isolate) {
  return UNLIKELY(LOAD_RELAXED(isolate->interrupts) & INTERRUPT_SAMPLE);
}

static ALWAYS_INLINE void sampler_poll(lua_State *L, SampleSubject subject) {
  if (sampler_is_due(L->isolate)) sampler_take(L, subject);
}
