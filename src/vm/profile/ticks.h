// The profiler's clock. There is one *tick* in each millisecond, at a point that looks random, so
// that the samples cannot fall in step with a program. That point depends only on the time. So
// anyone can count the ticks that have passed, whether or not a thread was there to announce them.
#pragma once

#include "model/isolate.h"

// The number of the latest tick at a time of the monotonic clock, and the reverse.
int64_t tick_at(int64_t nanoseconds);
int64_t tick_time(int64_t tick);

// ---- Processor time ----
// With no signal, a thread that was waiting when a tick came answers only afterwards. It must not
// then be charged for the work that it did before it began to wait.

// What a sample that the calling thread is taking is worth, in ticks of processor time.
// `first_tick` is the earliest that it answers.
uint64_t cpu_ticks_take(CpuTicks *ticks, int64_t first_tick, bool is_in_c);

// For one that is dropped, since the time was not the isolate's.
void cpu_ticks_skip(CpuTicks *ticks);
