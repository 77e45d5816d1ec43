// An isolate's part in ageing code. Bytecode and machine code belong to the process, which cannot
// see into an isolate's stacks. So after a full collection each isolate *reviews* its scripts: it
// tells the cache which functions it has frames of. cache/ageing.h says what follows from that.
//
// Reviews run only at safepoints, and neither throw nor move a stack.
#pragma once

#include "model/isolate.h"
#include "model/runtime.h"

// Reviews every script that the isolate holds, and clears INTERRUPT_REVIEW.
void review_scripts(lua_State *L);

// Flushes now whatever no other isolate pins, and the rest when those have collected.
void review_flush(lua_State *L);

void review_stress_slow(Isolate *isolate);

// Called at each load, lazy compilation and step of the collector. Under --stress=flush, some of
// these ask for a flush.
static inline void review_stress(Isolate *isolate) {
  if (UNLIKELY(runtime.options.stress & STRESS_FLUSH)) review_stress_slow(isolate);
}
