// Decides when a function is compiled, and when it is compiled again.
//
// There is no counter in each function, since every isolate would be writing to it all the time.
// Instead an isolate has one *budget*, on which each interpreted call and loop iteration draws.
// When it runs out, the running function is given a *sample*, and a function with enough samples is
// *hot*.
//
// Machine code that fails its guards too often is replaced. Each replacement must know more than
// the last, or recompiling would never end; blame() sees to that.
#include "vm/tiering.h"

#include "base/counters.h"
#include "model/function_registry.h"
#include "model/runtime.h"
#include "vm/jit/compile_queue.h"
#include "vm/jit/install.h"

enum {
  SAMPLE_PERIOD = 64,  // calls and loop iterations, on average
  HOT_SAMPLES = 12,
  FAILURES_TOLERATED = 48,  // by a function's first code; each replacement tolerates twice as many
  EAGER_FAILURES_TOLERATED = 1,
  DOUBLINGS_LIMIT = 12,
};

static bool is_eager(void) { return runtime.options.jit == JIT_EAGER; }

// The period varies, so that it cannot fall in step with a program and miss one of its functions.
static void refill_budget(Isolate *isolate) {
  isolate->tiering.seed = isolate->tiering.seed * 1664525 + 1013904223;
  int32_t period = SAMPLE_PERIOD / 2 + (int32_t)((isolate->tiering.seed >> 16) % SAMPLE_PERIOD);
  bool compiles = APOLUNE_HAS_JIT && runtime.options.jit != JIT_OFF;
  isolate->tiering.budget = is_eager() && compiles ? 0 : compiles ? period : period * SAMPLE_PERIOD;
}

void tiering_open(Isolate *isolate) { refill_budget(isolate); }

// Whether the function has now been sampled often enough to ask for something.
static bool take_sample(Isolate *isolate, FunctionInfo *info) {
  refill_budget(isolate);
  if (!APOLUNE_HAS_JIT || runtime.options.jit == JIT_OFF) return false;
#if APOLUNE_HAS_JIT
  if (LOAD_RELAXED(runtime.remote.offers_need) == OFFERS_WITH_NEXT_SAMPLE && install_prepare()) {
    compile_queue_add_offers();
  }
#endif
  if (LOAD_RELAXED(info->tiering.is_queued)) return false;
  // Two threads may count at once and lose a sample, which does no harm. A hot function starts
  // again from 1, because 0 means that it was never sampled.
  int hotness = LOAD_RELAXED(info->tiering.hotness);
  bool is_hot = hotness >= (is_eager() ? 1 : HOT_SAMPLES);
  STORE_RELAXED(info->tiering.hotness, (int16_t)(is_hot ? 1 : hotness + 1));
  return is_hot;
}

static void request(const Isolate *isolate, FunctionInfo *info, int32_t loop_pc) {
#if APOLUNE_HAS_JIT
  if (install_prepare()) compile_queue_add(isolate, info, loop_pc);
#else
  (void)isolate, (void)info, (void)loop_pc;
#endif
}

static uint32_t find_entry(const FunctionInfo *info, int32_t loop_pc) {
  for (const Code *code = LOAD_ACQUIRE(info->tiering.code); code; code = code->older) {
    if (code->loop_pc == loop_pc) return LOAD_RELAXED(code->is_stale) ? 0 : code->offset;
  }
  return 0;
}

void tiering_sample_call(Isolate *isolate, FunctionInfo *info) {
  if (take_sample(isolate, info)) request(isolate, info, CODE_WHOLE_FUNCTION);
}

uint32_t tiering_sample_loop(Isolate *isolate, FunctionInfo *info, uint32_t pc) {
  uint32_t entry = find_entry(info, (int32_t)pc);
  if (entry) {
    refill_budget(isolate);
    return entry;
  }
  if (!take_sample(isolate, info)) return 0;
  // Most loops end soon, so the whole function is compiled first, for its next call. Only a loop
  // that is still sampled after that gets an entry of its own. A main chunk has no next call, so
  // its loops get one at once.
  bool waits_for_call = !is_eager() && info->first_line && !LOAD_RELAXED(info->tiering.code);
  request(isolate, info, waits_for_call ? CODE_WHOLE_FUNCTION : (int32_t)pc);
  return find_entry(info, (int32_t)pc);
}

// Makes sure that the next compilation sees something new at the instruction whose guard failed.
// Usually the interpreter has recorded what it met there. If not, the failure itself is recorded,
// and the compiler is more cautious at that site.
static void blame(const Code *code, const Exit *exit) {
  CalleeId id = exit_guard_function(code, exit);
  FunctionInfo *inlined = id == code->info->id ? NULL : function_registry_retain(id);
  FunctionInfo *info = id == code->info->id ? code->info : inlined;
  if (!info) return;
  Feedback *site = &LOAD_ACQUIRE(info->bytecode)->feedback[exit->guard_pc];
  uint16_t flags = LOAD_RELAXED(site->flags);
  if (exit_reason_consequence(exit->reason) == EXIT_GIVES_UP) {
    OR_RELAXED(site->flags, SEEN_BAD_GUESS);
  } else if (feedback_growth(site) == exit->guard_growth && exit->reason != EXIT_NEVER_RAN) {
    OR_RELAXED(site->flags, flags & SEEN_FAILURE ? SEEN_BAD_GUESS : SEEN_FAILURE);
  }
  if (inlined) owner_release(&inlined->script->owner);
}

void tiering_note_failure(const Isolate *isolate, Code *code, const Exit *exit) {
  FunctionInfo *info = code->info;
  uint8_t compiles = LOAD_RELAXED(info->tiering.compiles);
  uint32_t tolerated = (is_eager() ? EAGER_FAILURES_TOLERATED : FAILURES_TOLERATED)
                       << MINIMUM(compiles, DOUBLINGS_LIMIT);
  if (LOAD_RELAXED(code->is_stale) || ADD_RELAXED(code->failure_count, 1) <= tolerated) return;
  if (LOAD_RELAXED(info->tiering.is_queued)) return;
  STORE_RELAXED(code->is_stale, true);
  STORE_RELAXED(info->tiering.compiles, MINIMUM(compiles + 1, UINT8_MAX));
  counter_increment(COUNTER_JIT_REPLACED);
  blame(code, exit);
  // Calls go on using the old code meanwhile. A loop asks again if it is still hot.
  if (code->loop_pc == CODE_WHOLE_FUNCTION) request(isolate, info, CODE_WHOLE_FUNCTION);
}
