// Time that only goes forward.
#pragma once

#include <time.h>

#include "base/attributes.h"

enum { NANOSECONDS_PER_SECOND = 1000 * 1000 * 1000 };

static inline int64_t clock_nanoseconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * NANOSECONDS_PER_SECOND + now.tv_nsec;
}

// Any span of over thirty years is that long, so that adding one to the time cannot overflow.
static inline int64_t nanoseconds_of(double seconds) {
  return (int64_t)(MINIMUM(seconds, 1e9) * NANOSECONDS_PER_SECOND);
}

static inline struct timespec timespec_of(int64_t nanoseconds) {
  return (struct timespec){nanoseconds / NANOSECONDS_PER_SECOND,
                           nanoseconds % NANOSECONDS_PER_SECOND};
}
