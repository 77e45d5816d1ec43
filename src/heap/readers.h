// How shared tables change under readers that take no lock and use plain loads.
//
// An isolate says when it is *reading*: while it runs Lua code, and during the parts of the C API
// and the libraries that look inside a table. It is not while it is idle or in a C function. A
// writer interrupts the readers, waits until none is reading, and only then makes its change. A
// reader answers the interrupt at a safepoint, or before it starts reading again, by waiting for
// the writer.
//
// A lookup cache that has been replaced needs no stop. It is freed by quiescent-state-based
// reclamation (McKenney and Slingwine, "Read-copy update", 1998). A reader is *quiescent* at a
// safepoint and while it is not reading, since it then holds no pointer into any cache. A *grace
// period* ends once every reader has been seen quiescent, each in its own time. Nobody waits for
// that: a running reader is interrupted, reports at its next safepoint and goes on, and the last to
// report frees the caches. Only when the backlog reaches its limit are the readers stopped for it.
//
// Ordering: a reader stores its flag and then loads its interrupts, and the writer does the
//           opposite. The writer's membarrier() stands in for the fence that each side would need.
#pragma once

#include "model/remnants.h"
#include "model/runtime.h"

// Waits for any writer, reports the isolate quiescent, catches up with what writers have done, and
// leaves it reading. It may have been put asleep meanwhile.
void reader_answer(Isolate *isolate);

// Wakes a reading isolate, if it has been put asleep (model/remnants.h).
static ALWAYS_INLINE void reader_wake(Isolate *isolate) {
  COMPILER_FENCE();
  if (UNLIKELY(LOAD_RELAXED(isolate->interrupts) & INTERRUPT_ASLEEP)) remnants_wake(isolate);
}

// Answers whichever of the two interrupts below is raised.
void reader_start_slowly(Isolate *isolate);

// Starts reading, at a point where the caller remembers nothing of any table. Lua code may follow
// at once, so the isolate is also woken.
static ALWAYS_INLINE void reader_start(Isolate *isolate) {
  STORE_RELAXED(isolate->is_reading, true);
  COMPILER_FENCE();
  if (UNLIKELY(LOAD_RELAXED(isolate->interrupts) & (INTERRUPT_SHARED | INTERRUPT_ASLEEP))) {
    reader_start_slowly(isolate);
  }
}

static ALWAYS_INLINE void reader_stop(Isolate *isolate) {
  STORE_RELEASE(isolate->is_reading, false);
}

typedef struct ReadingScope {
  Isolate *isolate;
  bool was_reading;
} ReadingScope;

// This leaves the isolate asleep. A host may look at a state's tables for years and never reach a
// safepoint, and an isolate that woke for that would hold every remnant. If the scope calls Lua
// code, that polls before its first instruction, and wakes the isolate then.
static ALWAYS_INLINE ReadingScope reading_begin(Isolate *isolate) {
  if (isolate->is_reading) return (ReadingScope){isolate, true};
  STORE_RELAXED(isolate->is_reading, true);
  COMPILER_FENCE();
  if (UNLIKELY(LOAD_RELAXED(isolate->interrupts) & INTERRUPT_SHARED)) reader_answer(isolate);
  return (ReadingScope){isolate, false};
}

static ALWAYS_INLINE void reading_end(const ReadingScope *scope) {
  STORE_RELEASE(scope->isolate->is_reading, scope->was_reading);
}

// The isolate reads until the end of the block. An error may skip that end, since whatever catches
// errors has a scope of its own.
#define READING(isolate) \
  __attribute__((cleanup(reading_end), unused)) ReadingScope reading_scope = reading_begin(isolate)

// Makes a reading isolate known to writers, which it must be before it meets a shared table. This
// is a safepoint. False out of memory.
bool reader_join(Isolate *isolate) MUST_CHECK;

// For heap_close().
void reader_close(Isolate *isolate);

// ---- Writers ----

// Returns once no other isolate is reading, and none will until readers_resume(). `writer` is
// reading, and has joined. False if the system refuses membarrier(); then nothing is stopped.
bool readers_stop(Isolate *writer) MUST_CHECK;
void readers_resume(Isolate *writer);

// A reader may have followed a reference into `zone` without taking a count. So before a patch
// removes that reference, and while the readers are stopped, it *lends* a count to each that may
// have. False out of memory.
bool readers_lend(Zone *zone) MUST_CHECK;
