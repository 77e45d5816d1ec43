// Sampling of allocations, for the profiler. Imagine all the bytes that an isolate allocates laid
// end to end, with marks at random distances. An allocation is *sampled* once for each mark that it
// covers, so a site's samples are in proportion to its bytes, whatever their sizes and order.
//
// A sample raises INTERRUPT_SAMPLE, and the profiler finds out where the program is.
#pragma once

#include "model/isolate.h"

// The mean distance between two marks, and so what one sample stands for.
enum { ALLOCATION_SAMPLE_BYTES = 32 << 10 };

// While this is on, every object is allocated by the slow path.
void heap_sample_allocations(Isolate *isolate, bool is_on);

// How many samples there have been since this was last asked.
uint64_t heap_take_allocation_samples(Isolate *isolate);
