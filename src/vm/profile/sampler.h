// --profile. A thread raises INTERRUPT_SAMPLE in every isolate once a tick, and each isolate walks
// its own stack at its next poll, where the frames of both tiers are complete. There is no signal
// handler, and without the option none of this runs. Ticks are counted by the clock, so a late or
// missing thread changes only the cost.
#pragma once

#include "model/isolate.h"

// False out of memory.
bool sampler_add_isolate(Isolate *isolate) MUST_CHECK;
void sampler_remove_isolate(Isolate *isolate);

// Which frame has been running since the last poll.
typedef enum {
  SAMPLE_INNERMOST,
  SAMPLE_COMPILED,  // the same, and it is in machine code
  SAMPLE_CALLER,    // the innermost has not started yet
} SamplePoint;

// Charges the ticks since the last sample to the stack of `L` and its resumers. If those are empty
// the time was the host's, and is dropped. It neither throws nor touches the isolate's heap.
void sampler_take(lua_State *L, SamplePoint point);

static ALWAYS_INLINE void sampler_poll(lua_State *L, SamplePoint point) {
  if (UNLIKELY(LOAD_RELAXED(L->isolate->interrupts) & INTERRUPT_SAMPLE)) sampler_take(L, point);
}
