// When a function's feedback is forgotten, other isolates may be running its machine code, may have
// frames that return into it, and may have tables whose shapes only that feedback kept alive. So
// the code and the counts on those shapes are put aside as a *remnant*, until each isolate that
// could be using them has *caught up*: it has sent such frames to the interpreter, and has
// inherited the shapes (inheritance.h).
//
// An idle isolate never catches up, and must not keep every remnant for ever. So this is
// interval-based reclamation (Wen and others, "Interval-based memory reclamation", 2018). A remnant
// was in use for an interval of eras, and an isolate has run for an interval since it last caught
// up. The isolate *holds* the remnant if the two overlap. An isolate that has not answered for a
// whole era is put *asleep*, which closes its interval: it holds nothing that is made afterwards.
// It *wakes* before it next runs Lua code, and not for a host that only looks at its data.
//
// Writer:   whoever holds LOCK_REMNANTS.
// Readers:  the same, but `era` and `is_awaiting` may be read without it.
// Ordering: an isolate is put asleep by the protocol of heap/readers.h. It sets `is_reading` and
//           then loads its interrupts; an inspection raises INTERRUPT_ASLEEP, fences all threads,
//           and then loads `is_reading`.
// Lifetime: a remnant is freed when its last holder has caught up or closed. It needs nothing of
//           its script, and may outlast it.
#pragma once

#include "model/code.h"
#include "model/isolate.h"
#include "model/script.h"

// ---- For each isolate ----

void remnants_join(Isolate *isolate);
void remnants_leave(Isolate *isolate);

// Raises those interrupts in every open isolate, of which this has the only list.
void remnants_interrupt_all(uint32_t reasons);

// Answers INTERRUPT_ASLEEP.
COLD void remnants_wake(Isolate *isolate);

// For the isolate's own thread, while it is reading.
static inline bool remnants_is_awake(const Isolate *isolate) {
  return isolate->presence.last_era == ERA_NEVER;
}

// A stretch of the code space.
typedef struct CodeRange {
  uint32_t offset;
  uint32_t size_bytes;
} CodeRange;

// What an isolate must get clear of to catch up.
typedef struct Arrears {
  Era end;            // it covers the remnants that were made before this era began
  CodeRange *ranges;  // their machine code, in no order
  size_t range_count;
} Arrears;

// The first half of catching up, for an isolate that is reading and awake. `heir` inherits the
// shapes. False out of memory; a later inspection will ask again.
bool remnants_begin_catching_up(Isolate *isolate, InternedSet *heir, Arrears *arrears) MUST_CHECK;

// The second, once no frame of the isolate returns into those ranges. It frees them.
void remnants_end_catching_up(Isolate *isolate, Arrears *arrears);

// ---- For an inspection ----

// Takes LOCK_REMNANTS, puts idle isolates asleep and begins `era`. If that has begun already, it
// does nothing and returns false.
bool remnants_begin_inspection(Era era) MUST_CHECK;

// Empties the feedback of a function that has bytecode, and takes its machine code away. The caller
// holds its script, and LOCK_SCRIPTS too. That code stays whole until the inspection ends. False if
// there is no memory for a remnant, the remnants are at their limit, or the system allows no new
// machine code; then nothing has changed.
bool remnants_take_from(FunctionInfo *info) MUST_CHECK;

// Asks the holders to catch up, and gives up the lock.
void remnants_end_inspection(void);

// How many isolates and frames have been looked at for the sake of remnants since the last call.
size_t remnants_take_steps(void);
void remnants_count_steps(size_t count);

// Every isolate that was reading on another thread is gone, and will not answer.
void remnants_continue_in_child(void);
