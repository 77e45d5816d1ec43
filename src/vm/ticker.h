// Isolates with a time limit read no clock on their fast paths. One thread reminds them to.
#pragma once

#include "model/isolate.h"

// A call is seen to start up to one tick late, and to overrun likewise.
enum { TICKER_NANOSECONDS = 2 * 1000 * 1000 };

// Raises INTERRUPT_LIMITS once, within a tick. So an isolate that has gone idle costs nothing more.
// While there is no thread it is raised now, and so every poll reads the clock.
void ticker_remind(Isolate *isolate);

// Before the isolate is freed.
void ticker_forget(Isolate *isolate);
