// The monotonic clock, in nanoseconds. It only goes forward, whatever happens to the time of day.
// Every deadline in the library is a time of this clock.
#pragma once

#include <time.h>

#include "platform/hints.h"

enum { NANOSECONDS_PER_SECOND = 1000 * 1000 * 1000 };

static inline int64_t clock_nanoseconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * NANOSECONDS_PER_SECOND + now.tv_nsec;
}

// The CPU time that all the process's threads have used. Asking takes a system call.
static inline int64_t clock_process_nanoseconds(void) {
  struct timespec used = {0};
  clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &used);
  return used.tv_sec * NANOSECONDS_PER_SECOND + used.tv_nsec;
}

// The same for the calling thread alone.
static inline int64_t clock_thread_nanoseconds(void) {
  struct timespec used = {0};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
  return used.tv_sec * NANOSECONDS_PER_SECOND + used.tv_nsec;
}

static inline double seconds_of(int64_t nanoseconds) {
  return (double)nanoseconds / NANOSECONDS_PER_SECOND;
}

// A span of more than about thirty years is cut to that, so that adding it to the time cannot
// overflow.
static inline int64_t nanoseconds_of(double seconds) {
  return (int64_t)((seconds < 1e9 ? seconds : 1e9) * NANOSECONDS_PER_SECOND);
}

static inline struct timespec timespec_of(int64_t nanoseconds) {
  return (struct timespec){nanoseconds / NANOSECONDS_PER_SECOND,
                           nanoseconds % NANOSECONDS_PER_SECOND};
}
