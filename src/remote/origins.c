#include "remote/origins.h"

#include "base/hash.h"

// Threads that race store the same words. The low one is never 0, and is stored last.
ScriptDigest script_digest(Script *script) {
  uint64_t *words = script->offers.digest;
  if (!LOAD_ACQUIRE(words[0])) {
    XXH128_hash_t hash = XXH3_128bits(script->source.bytes, script->source.length);
    STORE_RELAXED(words[1], hash.high64);
    STORE_RELEASE(words[0], hash.low64 | 1);
  }
  return (ScriptDigest){LOAD_RELAXED(words[0]), LOAD_RELAXED(words[1])};
}

Origin *origins_of(Arena *arena, const Job *job, const JobBindings *bindings) {
  // What has origins is offered to other processes, which are taken to want the ordinary code.
  if (job->stresses_exits || job->keeps_frame_pointer || job->variant != VARIANT_PLAIN ||
      job_is_observed(job)) {
    return NULL;
  }
  Origin *origins = ARENA_NEW(arena, Origin, job->functions.count);
  for (int i = 0; i < job->functions.count; i++) {
    const FunctionInfo *info = bindings->functions.items[i];
    if (!script_is_notable(info->script)) return NULL;
    origins[i] = (Origin){script_digest(info->script), info->index};
  }
  return origins;
}
