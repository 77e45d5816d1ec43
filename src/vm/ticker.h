// The *ticker* is a thread that lets time limits cost almost nothing. Running code reads no clock.
// Instead its isolate asks the ticker for an interrupt, and looks at the clock when that comes
// (limits.h).
#pragma once

#include "model/isolate.h"
#include "model/runtime.h"

// A call is seen to start up to one tick late, and to overrun likewise. Each tick costs two
// switches of thread, so they are long while every isolate is patient.
enum { TICK_NANOSECONDS = 2 * 1000 * 1000, LONG_TICK_NANOSECONDS = 10 * 1000 * 1000 };

// Raises INTERRUPT_LIMITS once, within a tick, or a long one for REMINDER_PATIENT. So an isolate
// that has gone idle costs nothing more. While there is no thread it is raised now, and so every
// poll reads the clock.
void ticker_remind(Isolate *isolate, Reminder reminder);

// Before the isolate is freed.
void ticker_forget(Isolate *isolate);
