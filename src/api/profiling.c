// The C API: starting and stopping the profiler.
#include "apolune.h"
#include "model/runtime.h"
#include "vm/profile/report.h"
#include "vm/profile/sampler.h"

static_assert(APOLUNE_PROFILE_WALL == PROFILE_WALL && APOLUNE_PROFILE_CPU == PROFILE_CPU &&
                  APOLUNE_PROFILE_ALLOCATIONS == PROFILE_ALLOCATIONS,
              "the header's numbers are the option's");

const char *apolune_startprofile(int kind) {
  if (kind < PROFILE_WALL || kind > PROFILE_ALLOCATIONS) return "unknown kind of profile";
  return runtime_start() ? sampler_start((ProfileKind)kind) : "not enough memory";
}

// The streams may block, so they are written with no lock held.
int apolune_stopprofile(FILE *stacks, FILE *summary) {
  Profile profile;
  if (!LOAD_ACQUIRE(runtime.is_started) || !sampler_stop(&profile)) return 0;
  if (stacks) profile_print_stacks(&profile, stacks);
  if (summary) profile_print_summary(&profile, summary);
  profile_clear(&profile);
  return 1;
}
