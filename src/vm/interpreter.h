// The bytecode interpreter, which is the tier that every function starts in. It has one entry
// point, which only the driver calls. docs/internals/interpreter.md describes how the two share the
// work.
#pragma once

#include "model/probes.h"
#include "model/runtime.h"
#include "vm/frames.h"
#include "vm/operation.h"

// The three copies of interpreter_loop.h.
Step interpret_recording(lua_State *L, Step step);
Step interpret_alone(lua_State *L, Step step);
Step interpret_observed(lua_State *L, Step step);

// Whether anything will read the compiler's feedback. A training run that interprets still leaves
// its feedback for an archive.
static ALWAYS_INLINE bool feedback_is_wanted(void) {
  return runtime.options.jit != JIT_OFF || *runtime.options.archive_record_code;
}

static ALWAYS_INLINE Step interpret_unobserved(lua_State *L, Step step) {
#if APOLUNE_HAS_JIT
  if (LIKELY(feedback_is_wanted())) return interpret_recording(L, step);
#endif
  return interpret_alone(L, step);
}

// Carries out STEP_INTERPRET, or a STEP_RETURN to an interpreted Lua function, and runs until it
// needs the driver. The Step that it returns is for the isolate's `next_thread`.
static ALWAYS_INLINE Step interpret(lua_State *L, Step step) {
  return runtime_is_observed() ? interpret_observed(L, step) : interpret_unobserved(L, step);
}

// STEP_INTERPRET at the first instruction may also follow an exit from machine code, which has
// counted the call. So whoever hands a new frame to the interpreter counts that.
static inline void count_interpreted_call(const lua_State *L) {
  probe_count(L->isolate, probe_table_of(frame_info(L->base)), PROBE_INDEX_OF_ENTRY);
}

// STEP_INTERPRET for such a frame.
static ALWAYS_INLINE Step interpret_call(lua_State *L) {
  if (!runtime_is_observed()) return interpret_unobserved(L, STEP_INTERPRET);
  count_interpreted_call(L);
  return interpret_observed(L, STEP_INTERPRET);
}
