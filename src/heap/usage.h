// What accounting knows of a heap: the most that it has been charged, and all that it has
// allocated. Neither is kept until it is asked for.
#pragma once

#include "model/isolate.h"

// Counts from now on, whether or not it was counting already.
void heap_start_usage(Isolate *isolate);

// The highest value of heap_charged_bytes() since then.
size_t heap_peak_bytes(Isolate *isolate);

// The bytes of the objects and blocks made since then, as rounded up to their cells. A block that
// is resized counts again in full.
uint64_t heap_allocated_bytes(const Isolate *isolate);
