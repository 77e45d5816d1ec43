// The bytecode interpreter, which is the tier that every function starts in. It has one entry
// point, which only the driver calls. docs/internals/interpreter.md describes how the two share the
// work.
#pragma once

#include "model/runtime.h"
#include "vm/operation.h"

// The two copies of interpreter_loop.h.
Step interpret_recording(lua_State *L, Step step);
Step interpret_alone(lua_State *L, Step step);

// Whether anything will read the compiler's feedback. A training run that interprets still leaves
// its feedback for an archive.
static ALWAYS_INLINE bool feedback_is_wanted(void) {
  return runtime.options.jit != JIT_OFF || *runtime.options.archive_record_code;
}

// Carries out STEP_INTERPRET, or a STEP_RETURN to an interpreted Lua function, and runs until it
// needs the driver. The Step that it returns is for the isolate's `next_thread`.
static ALWAYS_INLINE Step interpret(lua_State *L, Step step) {
#if APOLUNE_HAS_JIT
  if (LIKELY(feedback_is_wanted())) return interpret_recording(L, step);
#endif
  return interpret_alone(L, step);
}
