// What the benchmarks that are hosts measure.
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

// The whole process's CPU time, so that compiler threads are paid for too.
static inline double cpu_ns(void) {
  struct timespec now;
  clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now);
  return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

static inline double resident_bytes(void) {
  long size, resident;
  FILE *file = fopen("/proc/self/statm", "r");
  if (!file || fscanf(file, "%ld %ld", &size, &resident) != 2) exit(2);
  fclose(file);
  return (double)resident * (double)sysconf(_SC_PAGESIZE);
}
