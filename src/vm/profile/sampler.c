// The sampling thread, and the list of isolates that it interrupts. An isolate that answers adds
// its stack to the process's profile.
#include "vm/profile/sampler.h"

#include <stdlib.h>

#include "base/memory.h"
#include "model/runtime.h"
#include "platform/cancellation.h"
#include "platform/clock.h"
#include "vm/profile/report.h"

// Without the thread every poll reads the clock, which soon costs more than starting it would.
enum { TICK_NANOSECONDS = 1000 * 1000, RESTART_DELAY_NANOSECONDS = 100 * 1000 };

// A process-wide pointer to an isolate. It is withdrawn before the isolate is freed.
typedef struct Sampled {
  struct Sampled *next;
  struct Sampled **link;
  Isolate *isolate;
  int64_t last_tick;  // of the clock, up to which its time has been charged; the isolate's own
} Sampled;

// All under LOCK_PROFILE.
typedef struct Sampler {
  Service service;
  Sampled *isolates;
  bool was_wanted;      // some isolate has answered since the last tick
  uint32_t fork_depth;  // of the process that the profile is of
  Profile profile;
} Sampler;

static int64_t current_tick(void) { return clock_nanoseconds() / TICK_NANOSECONDS; }

// An isolate that is running answers by asking for the thread again. So when all are idle, the
// thread stops ticking.
static void interrupt_all(Service *service) {
  Sampler *sampler = CONTAINER_OF(service, Sampler, service);
  for (Sampled *each = sampler->isolates; each; each = each->next) {
    isolate_interrupt(each->isolate, INTERRUPT_SAMPLE);
  }
  sampler->was_wanted = false;
}

static void tick(Service *service) {
  const Sampler *sampler = CONTAINER_OF(service, Sampler, service);
  while (service_sleep(service, TICK_NANOSECONDS)) {
    if (sampler->was_wanted) {
      interrupt_all(service);
    } else if (!service_wait_for_call(service)) {
      return;
    }
  }
}

static const ServiceKind sampler_kind = {&runtime.locks[LOCK_PROFILE], RESTART_DELAY_NANOSECONDS,
                                         tick, interrupt_all};

// The child of a fork() has a profile of its own.
static Profile *profile_of_this_process(void) {
  Sampler *sampler = runtime.sampler;
  if (sampler->fork_depth != runtime.fork_depth) profile_clear(&sampler->profile);
  sampler->fork_depth = runtime.fork_depth;
  return &sampler->profile;
}

static void report_at_exit(void) {
  WITHOUT_CANCELLATION;
  runtime_lock(LOCK_PROFILE);
  profile_report(profile_of_this_process());
  runtime_unlock(LOCK_PROFILE);
}

static Sampler *open_sampler(void) {
  if (runtime.sampler) return runtime.sampler;
  runtime.sampler = memory_allocate(MEMORY_SCRATCH, sizeof(Sampler));
  if (!runtime.sampler) return NULL;
  runtime.sampler->service.kind = &sampler_kind;
  atexit(report_at_exit);
  return runtime.sampler;
}

bool sampler_add_isolate(Isolate *isolate) {
  if (!runtime.options.profile) return true;
  runtime_lock(LOCK_PROFILE);
  Sampler *sampler = open_sampler();
  Sampled *added = sampler ? memory_allocate(MEMORY_SCRATCH, sizeof *added) : NULL;
  if (added) {
    *added = (Sampled){sampler->isolates, &sampler->isolates, isolate, current_tick()};
    if (added->next) added->next->link = &added->next;
    isolate->sampled = sampler->isolates = added;
    isolate_interrupt(isolate, INTERRUPT_SAMPLE);
  }
  runtime_unlock(LOCK_PROFILE);
  return added != NULL;
}

void sampler_remove_isolate(Isolate *isolate) {
  Sampled *removed = isolate->sampled;
  if (!removed) return;
  runtime_lock(LOCK_PROFILE);
  *removed->link = removed->next;
  if (removed->next) removed->next->link = removed->link;
  runtime_unlock(LOCK_PROFILE);
  memory_free(MEMORY_SCRATCH, removed, sizeof *removed);
}

static void charge(lua_State *L, SamplePoint point, uint64_t ticks) {
  Frame frame = frame_innermost(L);
  bool is_compiled = point == SAMPLE_COMPILED;
  // The frame that made a tail call has gone, and its callee is the nearest thing to it.
  if (point == SAMPLE_CALLER && !(frame_link(frame.base) & LINK_TAIL_CALLED)) {
    is_compiled = frame_link(frame.base) & LINK_MACHINE;
    frame_step_out(L, &frame);
  }
  profile_add(profile_of_this_process(), L, frame, ticks, is_compiled);
}

// With no thread to raise it again the interrupt stays raised, and every poll comes here.
void sampler_take(lua_State *L, SamplePoint point) {
  Sampled *sampled = L->isolate->sampled;
  int64_t ticks = current_tick() - sampled->last_tick;
  if (!ticks && runtime.options.no_threads) return;
  sampled->last_tick += ticks;
  runtime_lock(LOCK_PROFILE);
  runtime.sampler->was_wanted = true;
  if (service_call(&runtime.sampler->service) == SERVICE_HAS_THREAD) {
    AND_RELAXED(L->isolate->interrupts, ~(uint32_t)INTERRUPT_SAMPLE);
  }
  if (ticks) charge(L, point, (uint64_t)ticks);
  runtime_unlock(LOCK_PROFILE);
}
