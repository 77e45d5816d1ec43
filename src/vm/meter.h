// The *meter* gives each isolate that asks its own share of the processor time of the system's
// threads. CPU limits and accounting both read it.
//
// A *stint* is one stay of a system thread in an isolate, from the host's entry to the return.
// Stints nest when one isolate calls another, and the inner one's time is not the outer one's. An
// isolate with no meter has stints too, but only inside another's, so as to stop that one's meter.
//
// An error, an exception or a switch of fibers may skip the end of a stint, or end stints in any
// order. So nothing here follows a pointer that an earlier stint has left.
#pragma once

#include "model/runtime.h"

// Asking the kernel for a thread's time takes a system call. So for up to this long at a stretch,
// the thread is taken to have run all the time, and the monotonic clock serves. This is therefore
// the most by which a stint can be overcharged.
enum { METER_TRUST_NANOSECONDS = 500 * 1000 };

// Whether entries from C must take their slow path, since some isolate of the process has asked for
// a meter or for time slices. Any isolate may be called from that one, so all must test this.
static ALWAYS_INLINE bool entries_are_watched(void) {
  return UNLIKELY(LOAD_RELAXED(runtime.meters.watches_entries));
}

static inline void entries_watch(void) {
  if (!entries_are_watched()) STORE_RELAXED(runtime.meters.watches_entries, true);
}

// Gives the isolate a meter, for good, and brings it up to date.
void meter_start(Isolate *isolate);

// Whether the isolate has a meter, and this system thread is in another isolate's stint. A C
// function of that one may use this one's API, which must not settle the other's time as its own.
bool meter_is_paused(const Isolate *isolate);

// Brings a meter up to date, unless it is paused. If the isolate has no call under way, it already
// is.
void meter_refresh(Isolate *isolate);

// The same for an isolate that is running. `now` is the time of the monotonic clock.
void meter_settle(Isolate *isolate, int64_t now);

typedef struct Stint {
  ThreadClock *clock;  // NULL if there is nothing to measure
  const void *outer;   // whose stint this one is inside, or NULL
  int64_t outer_unsettled;
  int64_t began_at;
  int64_t first_reading;
} Stint;

// These go around an entry from C. One that `continues_call` needs no stint of its own, unless
// another isolate lies between.
Stint meter_enter(Isolate *isolate, bool continues_call);
void meter_leave(Isolate *isolate, const Stint *stint);

// Ends a stint in which the isolate's own thread has done the compiler's work.
void meter_leave_compiler(Isolate *isolate, const Stint *stint);

// Makes the isolate's next entry begin a stint, even if that claims to continue a call.
void meter_doubt_stint(Isolate *isolate);
