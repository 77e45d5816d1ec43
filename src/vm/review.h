// An isolate's part in ageing code: telling the cache which functions it has frames of. See
// cache/ageing.h. Both run at safepoints only, and neither throws nor moves a stack.
#pragma once

#include "model/isolate.h"
#include "model/runtime.h"

// Reviews every script that the isolate holds, and clears INTERRUPT_REVIEW.
void review_scripts(lua_State *L);

// Flushes now whatever no other isolate pins, and the rest when those have collected.
void review_flush(lua_State *L);

void review_stress_slow(Isolate *isolate);

// A load, a lazy compilation or a step of the collector: --stress=flush flushes after some of them.
static inline void review_stress(Isolate *isolate) {
  if (UNLIKELY(runtime.options.stress & STRESS_FLUSH)) review_stress_slow(isolate);
}
