// The sampling thread, and what an isolate does to answer it. Ticks are counted by the clock, so a
// thread that is late or missing changes only the cost.
#include "vm/profile/sampler.h"

#include <errno.h>
#include <stdlib.h>

#include "base/memory.h"
#include "heap/allocation_samples.h"
#include "model/remnants.h"
#include "model/runtime.h"
#include "platform/cancellation.h"
#include "platform/clock.h"
#include "vm/coroutine.h"
#include "vm/profile/code_switch.h"
#include "vm/profile/report.h"
#include "vm/profile/ticks.h"

// Without the thread every poll reads the clock, which soon costs more than starting it would.
enum { RESTART_DELAY_NANOSECONDS = 100 * 1000 };

// All under LOCK_PROFILE.
typedef struct Sampler {
  Service service;
  Profile profile;      // its kind is PROFILE_NONE while none is running
  uint32_t serial;      // changes whenever one starts or stops
  int64_t first_tick;   // of the one that is running
  uint32_t fork_depth;  // of the process that the profile is of
  bool was_wanted;      // some isolate has answered since the last tick
  bool has_heeded_option;
} Sampler;

static int64_t current_tick(void) { return tick_at(clock_nanoseconds()); }

static bool measures_time(ProfileKind kind) { return kind == PROFILE_WALL || kind == PROFILE_CPU; }

// ---- The thread ----

// An isolate that is running answers by asking for the thread again. So when all are idle, the
// thread stops ticking.
static void interrupt_all(Service *service) {
  Sampler *sampler = CONTAINER_OF(service, Sampler, service);
  if (measures_time(sampler->profile.kind)) remnants_interrupt_all(INTERRUPT_SAMPLE);
  sampler->was_wanted = false;
}

static int64_t time_to_next_tick(void) {
  int64_t now = clock_nanoseconds();
  return tick_time(tick_at(now) + 1) - now;
}

static void tick(Service *service) {
  const Sampler *sampler = CONTAINER_OF(service, Sampler, service);
  while (service_sleep(service, time_to_next_tick())) {
    if (sampler->was_wanted) {
      interrupt_all(service);
    } else if (!service_wait_for_call(service)) {
      return;
    }
  }
}

static const ServiceKind sampler_kind = {&runtime.locks[LOCK_PROFILE], RESTART_DELAY_NANOSECONDS,
                                         tick, interrupt_all};

// ---- Starting and stopping. The static functions need the lock. ----

// The child of a fork() has a profile of its own.
static Profile *profile_of_this_process(void) {
  Sampler *sampler = runtime.sampler;
  if (sampler->fork_depth != runtime.fork_depth) profile_clear(&sampler->profile);
  sampler->fork_depth = runtime.fork_depth;
  return &sampler->profile;
}

// NULL out of memory.
static Sampler *open_sampler(void) {
  if (runtime.sampler) return runtime.sampler;
  runtime.sampler = memory_allocate(MEMORY_SCRATCH, sizeof(Sampler));
  if (runtime.sampler) runtime.sampler->service.kind = &sampler_kind;
  return runtime.sampler;
}

static void change_kind(Sampler *sampler, ProfileKind kind) {
  sampler->profile = (Profile){kind};
  sampler->serial++;
  sampler->first_tick = current_tick();
  code_switch(kind != PROFILE_NONE);
  remnants_interrupt_all(INTERRUPT_SAMPLE | INTERRUPT_PROFILE);
}

// Brings the isolate's own record up to date with a start or a stop.
static void follow(Isolate *isolate, const Sampler *sampler, int64_t first_tick) {
  ProfileKind kind = sampler->profile.kind;
  isolate->sampled = (Sampled){sampler->serial, measures_time(kind), first_tick};
  heap_sample_allocations(isolate, kind == PROFILE_ALLOCATIONS);
}

const char *sampler_start(ProfileKind kind) {
  runtime_lock(LOCK_PROFILE);
  Sampler *sampler = open_sampler();
  const char *refusal = !sampler                ? "not enough memory"
                        : sampler->profile.kind ? "a profile is running already"
                                                : NULL;
  if (!refusal) change_kind(sampler, kind);
  runtime_unlock(LOCK_PROFILE);
  return refusal;
}

bool sampler_stop(Profile *profile) {
  runtime_lock(LOCK_PROFILE);
  Sampler *sampler = runtime.sampler;
  bool is_running = sampler && sampler->profile.kind;
  if (is_running) {
    *profile = *profile_of_this_process();
    change_kind(sampler, PROFILE_NONE);
  }
  runtime_unlock(LOCK_PROFILE);
  return is_running;
}

static void report_at_exit(void) {
  WITHOUT_CANCELLATION;
  runtime_lock(LOCK_PROFILE);
  if (runtime.sampler->profile.kind) profile_report(profile_of_this_process());
  runtime_unlock(LOCK_PROFILE);
}

bool sampler_heed_option(void) {
  if (!runtime.options.profile) return true;
  runtime_lock(LOCK_PROFILE);
  Sampler *sampler = open_sampler();
  if (sampler && !sampler->has_heeded_option) {
    sampler->has_heeded_option = true;
    if (!sampler->profile.kind) change_kind(sampler, runtime.options.profile);
    atexit(report_at_exit);
  }
  runtime_unlock(LOCK_PROFILE);
  return sampler != NULL;
}

// A profile that starts after the test here finds the isolate in the list, and interrupts it.
void sampler_add_isolate(Isolate *isolate) {
  if (!runtime_is_profiling()) return;
  runtime_lock(LOCK_PROFILE);
  follow(isolate, runtime.sampler, current_tick());
  isolate_interrupt(isolate, INTERRUPT_SAMPLE);
  runtime_unlock(LOCK_PROFILE);
}

// ---- Samples ----

static bool is_of_host(const Sample *sample) {
  return !sample->code && sample->frame.base == stack_bottom(sample->L) &&
         !coroutine_resumer(sample->L);
}

static Weight weigh(const Sample *sample, ProfileKind kind) {
  Isolate *isolate = sample->L->isolate;
  Sampled *sampled = &isolate->sampled;
  if (!measures_time(kind)) return heap_take_allocation_samples(isolate) * ALLOCATION_SAMPLE_BYTES;
  int64_t first_tick = sampled->last_tick + 1, ticks = current_tick() - sampled->last_tick;
  sampled->last_tick += ticks;
  if (kind == PROFILE_WALL || !ticks) return (Weight)ticks;
  if (is_of_host(sample)) {
    cpu_ticks_skip(&sampled->cpu);
    return 0;
  }
  bool is_in_c = !sample->code && !sample->is_collecting && frame_is_c(sample->frame.base);
  return cpu_ticks_take(&sampled->cpu, first_tick, is_in_c);
}

// Returns false if there is no thread to raise the interrupt again. It then stays raised, and every
// poll reads the clock.
static bool ask_for_next_tick(Sampler *sampler) {
  sampler->was_wanted = true;
  return service_call(&sampler->service) == SERVICE_HAS_THREAD;
}

static void take(const Sample *sample) {
  Isolate *isolate = sample->L->isolate;
  const Sampled *sampled = &isolate->sampled;
  if (runtime.options.no_threads && sampled->measures_time && current_tick() == sampled->last_tick)
    return;
  int host_errno = errno;
  runtime_lock(LOCK_PROFILE);
  Sampler *sampler = runtime.sampler;
  if (sampled->serial != sampler->serial) follow(isolate, sampler, sampler->first_tick);
  Weight weight = weigh(sample, sampler->profile.kind);
  if (weight) profile_add(profile_of_this_process(), sample, weight);
  if (!sampled->measures_time || ask_for_next_tick(sampler)) {
    AND_RELAXED(isolate->interrupts, ~(uint32_t)INTERRUPT_SAMPLE);
  }
  runtime_unlock(LOCK_PROFILE);
  errno = host_errno;
}

void sampler_take(lua_State *L, SampleSubject subject) {
  Sample sample = {L, frame_innermost(L), .is_compiled = subject == SAMPLE_COMPILED,
                   .is_collecting = subject == SAMPLE_COLLECTOR};
  // The frame that made a tail call has gone, and its callee is the nearest thing to it.
  if (subject == SAMPLE_CALLER && !(frame_link(L->base) & LINK_TAIL_CALLED)) {
    sample.is_compiled = frame_link(L->base) & LINK_MACHINE;
    frame_step_out(L, &sample.frame);
  }
  take(&sample);
}

void sampler_take_in_code(lua_State *L, Value *base, void *code, uint32_t position) {
  Sample sample = {L,
                   {base, base, sample_position_pc(position)},
                   code,
                   sample_position_inlining(position),
                   .is_compiled = true};
  (void)LOAD_ACQUIRE(sample.code->failure_count);  // see exit_take()
  take(&sample);
}
