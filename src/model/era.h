// Feedback is forgotten in inspections (vm/forgetting.h), and an *era* is the time from one
// inspection to the next. Eras are numbered by the clock, in tenths of a second, so their numbers
// rise but may skip.
#pragma once

#include <stdint.h>

typedef int64_t Era;

enum { ERA_NANOSECONDS = 100 * 1000 * 1000 };

// The end of something that has not ended.
#define ERA_NEVER INT64_MAX
