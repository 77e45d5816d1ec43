#include "vm/profile/sampler.h"

#include <stdlib.h>
#include <time.h>

#include "base/detached_thread.h"
#include "base/memory.h"
#include "model/runtime.h"
#include "vm/profile/report.h"

enum { TICK_NANOSECONDS = 1000 * 1000 };

// The one process-wide pointer to an isolate. It is withdrawn before the isolate is freed.
typedef struct Sampled {
  struct Sampled *next;
  struct Sampled **link;
  Isolate *isolate;
  uint64_t ticks;  // since its last sample
} Sampled;

// All under LOCK_PROFILE.
typedef struct Sampler {
  Sampled *isolates;
  bool has_thread;
  Profile profile;
} Sampler;

// The thread ends with the last isolate.
static void *tick(void *argument) {
  Sampler *sampler = argument;
  for (bool goes_on = true; goes_on;) {
    nanosleep(&(struct timespec){.tv_nsec = TICK_NANOSECONDS}, NULL);
    runtime_lock(LOCK_PROFILE);
    for (Sampled *each = sampler->isolates; each; each = each->next) {
      each->ticks++;
      isolate_interrupt(each->isolate, INTERRUPT_SAMPLE);
    }
    goes_on = sampler->has_thread = sampler->isolates != NULL;
    runtime_unlock(LOCK_PROFILE);
  }
  return NULL;
}

static void ensure_thread(Sampler *sampler) {
  if (!sampler->has_thread) sampler->has_thread = detached_thread_start(tick, sampler);
}

// The child of a fork() has its own profile, and starts its own thread if it runs Lua.
static void start_again_in_child(void) {
  Sampler *sampler = runtime.sampler;
  sampler->has_thread = false;
  profile_clear(&sampler->profile);
  for (Sampled *each = sampler->isolates; each; each = each->next) {
    each->ticks = 0;
    isolate_interrupt(each->isolate, INTERRUPT_SAMPLE);
  }
}

static void report_at_exit(void) {
  runtime_lock(LOCK_PROFILE);
  profile_report(&runtime.sampler->profile);
  runtime_unlock(LOCK_PROFILE);
}

static Sampler *open_sampler(void) {
  if (runtime.sampler) return runtime.sampler;
  runtime.sampler = memory_allocate(MEMORY_SCRATCH, sizeof(Sampler));
  if (!runtime.sampler) return NULL;
  runtime.restart_sampler = start_again_in_child;
  atexit(report_at_exit);
  return runtime.sampler;
}

bool sampler_add_isolate(Isolate *isolate) {
  if (!runtime.options.profile) return true;
  runtime_lock(LOCK_PROFILE);
  Sampler *sampler = open_sampler();
  Sampled *added = sampler ? memory_allocate(MEMORY_SCRATCH, sizeof *added) : NULL;
  if (added) {
    *added = (Sampled){sampler->isolates, &sampler->isolates, isolate, 0};
    if (added->next) added->next->link = &added->next;
    isolate->sampled = sampler->isolates = added;
    ensure_thread(sampler);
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

void sampler_take(lua_State *L, SamplePoint point) {
  Frame frame = frame_innermost(L);
  bool is_compiled = point == SAMPLE_COMPILED;
  // The frame that made a tail call has gone, and its callee is the nearest thing to it.
  if (point == SAMPLE_CALLER && !(frame_link(frame.base) & LINK_TAIL_CALLED)) {
    is_compiled = frame_link(frame.base) & LINK_MACHINE;
    frame_step_out(L, &frame);
  }
  Sampled *sampled = L->isolate->sampled;
  runtime_lock(LOCK_PROFILE);
  AND_RELAXED(L->isolate->interrupts, ~(uint32_t)INTERRUPT_SAMPLE);
  ensure_thread(runtime.sampler);
  if (sampled->ticks) profile_add(&runtime.sampler->profile, L, frame, sampled->ticks, is_compiled);
  sampled->ticks = 0;
  runtime_unlock(LOCK_PROFILE);
}
