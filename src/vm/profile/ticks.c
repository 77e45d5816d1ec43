#include "vm/profile/ticks.h"

#include "base/hash.h"
#include "platform/clock.h"
#include "platform/system_thread.h"

enum { TICK_NANOSECONDS = 1000 * 1000 };

int64_t tick_time(int64_t tick) {
  return tick * TICK_NANOSECONDS + (int64_t)(hash_bytes(&tick, sizeof tick, 0) % TICK_NANOSECONDS);
}

int64_t tick_at(int64_t nanoseconds) {
  int64_t tick = nanoseconds / TICK_NANOSECONDS;
  return tick - (nanoseconds < tick_time(tick));
}

// ---- Processor time ----

static ThreadReading read_thread(void) {
  return (ThreadReading){pthread_self(), clock_nanoseconds(), clock_thread_nanoseconds(),
                         system_thread_wait_count()};
}

// A sample is worth the processor time that its thread has used since the previous one, provided
// that both found it running and it has not waited in between. Any other gets only what was surely
// used after its first tick. If the thread was running at that tick it gets the whole tick too. So
// a service that works for a tenth of a tick at a time is found once in ten times, and charged in
// full.
uint64_t cpu_ticks_take(CpuTicks *ticks, int64_t first_tick, bool is_in_c) {
  ThreadReading before = ticks->reading, now = ticks->reading = read_thread();
  // The isolate may have come from another thread, and then nothing is known of the interval.
  bool is_known = before.taken_at && pthread_equal(before.thread, now.thread);
  int64_t used = is_known ? MAXIMUM(now.used_nanoseconds - before.used_nanoseconds, 0) : 0;
  bool has_waited = !is_known || now.wait_count != before.wait_count;
  // Machine code calls some C functions with no frame, and a late answer is the only sign of those.
  int64_t asked_at = tick_time(first_tick);
  bool is_running = !has_waited || (!is_in_c && now.taken_at - asked_at < TICK_NANOSECONDS);
  if (has_waited || !ticks->was_running) {
    used = MAXIMUM(used - MAXIMUM(asked_at - before.taken_at, 0), 0);
    if (is_running) used += TICK_NANOSECONDS;
  }
  ticks->was_running = is_running;
  used += ticks->spare_nanoseconds;
  ticks->spare_nanoseconds = used % TICK_NANOSECONDS;
  return (uint64_t)(used / TICK_NANOSECONDS);
}

void cpu_ticks_skip(CpuTicks *ticks) {
  ticks->reading = read_thread();
  ticks->was_running = false;
}
