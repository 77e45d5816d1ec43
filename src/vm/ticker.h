// The *ticker* is a thread that lets time limits cost almost nothing. Running code reads no clock.
// Instead its isolate asks the ticker for an interrupt, and looks at the clock when that comes
// (limits.h).
#pragma once

#include "model/isolate.h"

// A call is seen to start up to one tick late, and to overrun likewise.
enum { TICKER_NANOSECONDS = 2 * 1000 * 1000 };

// Raises INTERRUPT_LIMITS once, within a tick. So an isolate that has gone idle costs nothing more.
// While there is no thread it is raised now, and so every poll reads the clock.
void ticker_remind(Isolate *isolate);

// Before the isolate is freed.
void ticker_forget(Isolate *isolate);
