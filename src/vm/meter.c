// Each system thread has a ThreadClock, which estimates the processor time that the thread has used
// and hands it out. All up to the clock's *mark* has been handed out already. *Settling* gives the
// rest to one isolate, and moves the mark. A stint sets aside what its outer stint has not yet
// settled, and puts that back when it ends.
#include "vm/meter.h"

#include <stdlib.h>

#include "base/counters.h"
#include "platform/clock.h"

// A stint that was off the processor for less than this is taken to have run throughout.
enum { NEGLIGIBLE_NANOSECONDS = 20 * 1000 };

// Besides its own cost, a system call for the time lets the kernel switch threads sooner than it
// would have. So the longer a thread is found to run without sleeping, the less often it is asked
// about. One that was off the processor for more than a small share of the time starts again.
enum { MOST_PATIENCE_NANOSECONDS = 16 * 1000 * 1000, TOLERATED_SHARE = 16 };

static Meters *const meters = &runtime.meters;

// ---- The calling thread's clock ----

// The destructor is the C library's own, so a thread may end after this library has been unloaded.
static COLD bool make_key(void) {
  runtime_lock(LOCK_START);
  bool has_key = meters->has_key || pthread_key_create(&meters->key, free) == 0;
  STORE_RELEASE(meters->has_key, has_key);
  runtime_unlock(LOCK_START);
  return has_key;
}

static COLD ThreadClock *make_clock(void) {
  ThreadClock *clock =
      LOAD_ACQUIRE(meters->has_key) || make_key() ? calloc(1, sizeof *clock) : NULL;
  if (!clock || pthread_setspecific(meters->key, clock) == 0) return clock;
  free(clock);
  return NULL;
}

static ThreadClock *find_clock(void) {
  return LOAD_ACQUIRE(meters->has_key) ? pthread_getspecific(meters->key) : NULL;
}

// A limit must hold even if the thread can have no clock. The isolate's spare one then serves,
// which other isolates cannot find, so that their time is not told from its own.
static ThreadClock *clock_for(Isolate *isolate) {
  ThreadClock *clock = find_clock();
  if (LIKELY(clock != NULL) || !isolate->meter.is_on) return clock;
  clock = make_clock();
  return clock ? clock : &isolate->meter.spare_clock;
}

// ---- Reading it ----

static void ask_kernel(ThreadClock *clock, int64_t now) {
  // The kernel's count starts again from zero in the child of a fork().
  if (clock->fork_depth != runtime.fork_depth) {
    clock->fork_depth = runtime.fork_depth;
    clock->mark -= clock->answer;
    clock->answer = 0;
  }
  int64_t answer = clock_thread_nanoseconds();
  int64_t used = answer - clock->answer + NEGLIGIBLE_NANOSECONDS;
  if (clock->guessed > used) clock->is_wary = true;
  int64_t earned = MINIMUM(2 * clock->presumed, MOST_PATIENCE_NANOSECONDS);
  bool has_slept = clock->presumed - clock->presumed / TOLERATED_SHARE > used;
  clock->patience = has_slept ? 0 : MAXIMUM(clock->patience, earned);
  clock->guessed = clock->presumed = 0;
  clock->answer = answer;
  clock->asked_at = now;
  counter_increment(COUNTER_LIMITS_CPU_READINGS);
}

static int64_t estimate(const ThreadClock *clock, int64_t now) {
  return clock->answer + (now - clock->asked_at);
}

// An estimate that was too high when the outermost stint began only makes that stint
// seem shorter. So what has to be bounded is the guessing since then.
static int64_t read_clock(ThreadClock *clock, int64_t now, bool must_ask) {
  if (must_ask || now - MAXIMUM(clock->asked_at, clock->turned_at) >= METER_TRUST_NANOSECONDS) {
    ask_kernel(clock, now);
  }
  return estimate(clock, now);
}

// Notes that the thread enters or leaves an outermost stint. Returns whether what it has been doing
// since the last such turn was too long to presume that it ran throughout.
static bool note_turn(ThreadClock *clock, int64_t now) {
  int64_t length = now - MAXIMUM(clock->asked_at, clock->turned_at);
  clock->turned_at = now;
  if (length < METER_TRUST_NANOSECONDS) clock->presumed += length;
  return length >= METER_TRUST_NANOSECONDS;
}

// An estimate may have been too high. The mark then waits for the clock to catch up, so that errors
// do not add up in a long stint. A thread that is in no stint has been doing the host's own work.
static int64_t take_unsettled(ThreadClock *clock, int64_t reading) {
  if (!clock->running) clock->mark = reading;
  int64_t taken = MAXIMUM(reading - clock->mark, 0);
  clock->mark += taken;
  return taken;
}

// ---- Settling ----

// If the stint on top is another isolate's, the host has switched fibers, and nobody knows when.
// Whoever settles first takes it all, which on average gives each its share.
void meter_settle(Isolate *isolate, int64_t now) {
  ThreadClock *clock = clock_for(isolate);
  isolate->meter.cpu_nanoseconds += take_unsettled(clock, read_clock(clock, now, false));
  clock->running = isolate;
}

bool meter_is_paused(const Isolate *isolate) {
  const ThreadClock *clock = isolate->meter.is_on ? find_clock() : NULL;
  return clock && clock->running && clock->running != isolate && clock->running != clock;
}

void meter_refresh(Isolate *isolate) {
  const lua_State *L = isolate->current_thread;
  if (isolate->meter.is_on && L && L->c_depth && !meter_is_paused(isolate))
    meter_settle(isolate, clock_nanoseconds());
}

void meter_start(Isolate *isolate) {
  entries_watch();
  isolate->meter.is_on = true;
  meter_refresh(isolate);
}

// ---- Stints ----

Stint meter_enter(Isolate *isolate, bool continues_call) {
  ThreadClock *clock = clock_for(isolate);
  if (!clock || (continues_call && clock->running == isolate) ||
      (!isolate->meter.is_on && !clock->running)) {
    return (Stint){NULL};
  }
  // The spare clock may last have been read on another thread.
  bool must_ask = clock->is_wary || clock == &isolate->meter.spare_clock;
  int64_t now = clock_nanoseconds();
  if (!clock->running) {
    must_ask |= note_turn(clock, now) ||
                now - clock->asked_at >= MAXIMUM(clock->patience, METER_TRUST_NANOSECONDS);
  }
  int64_t reading = read_clock(clock, now, must_ask);
  Stint stint = {clock, clock->running, reading - clock->mark, now, reading};
  clock->running = isolate;
  clock->mark = reading;
  return stint;
}

// A short stint is timed by the monotonic clock alone. That is wrong for one that sleeps, and a
// long one can lose time to a sleep just before it. So a clock that has met either becomes *wary*,
// and asks the kernel at both ends of each stint, until one is short and runs throughout.
static int64_t end_stint(Isolate *isolate, const Stint *stint) {
  ThreadClock *clock = clock_for(isolate);
  if (!clock) return 0;
  int64_t now = clock_nanoseconds(), length = now - stint->began_at;
  bool is_long = length >= METER_TRUST_NANOSECONDS, has_moved = clock != stint->clock;
  bool must_ask = is_long || has_moved || clock->is_wary;
  if (!stint->outer) must_ask |= note_turn(clock, now);
  if (must_ask) ask_kernel(clock, now);
  int64_t reading = estimate(clock, now), taken = take_unsettled(clock, reading);
  if (must_ask) {
    clock->is_wary = is_long || length - (reading - stint->first_reading) > NEGLIGIBLE_NANOSECONDS;
  } else {
    clock->guessed += taken;
  }
  // A fiber that has moved to another thread has left its outer stint behind.
  clock->running = has_moved ? NULL : stint->outer;
  clock->mark = reading - stint->outer_unsettled;
  return taken;
}

void meter_leave(Isolate *isolate, const Stint *stint) {
  if (stint->clock) isolate->meter.cpu_nanoseconds += end_stint(isolate, stint);
}

void meter_leave_compiler(Isolate *isolate, const Stint *stint) {
  if (stint->clock) ADD_RELAXED(isolate->meter.compile_nanoseconds, end_stint(isolate, stint));
}

// The clock's own address stands for a stint whose isolate is not known.
void meter_doubt_stint(Isolate *isolate) {
  ThreadClock *clock = clock_for(isolate);
  if (clock && clock->running == isolate) clock->running = clock;
}
