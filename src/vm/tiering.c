// Decides when a function is compiled, and when it is compiled again.
//
// There is no counter in each function, since every isolate would be writing to it all the time.
// Instead an isolate has one *budget*, on which each interpreted call and loop iteration draws.
// When it runs out, the running function is given a *sample*. A sample has a *weight*, which is a
// guess at how long the call or iteration takes the interpreter. A function's *hotness* is the sum
// of those weights, and with enough it is *hot*.
//
// Machine code that fails its guards too often is replaced. Each replacement must know more than
// the last, or recompiling would never end; blame() sees to that.
#include "vm/tiering.h"

#include "base/counters.h"
#include "jit/job.h"
#include "model/debugged_scripts.h"
#include "model/function_registry.h"
#include "model/retirement.h"
#include "model/runtime.h"
#include "vm/hooks.h"
#include "vm/jit/compile_queue.h"
#include "vm/jit/install.h"

enum {
  SAMPLE_PERIOD = 64,  // calls and loop iterations, on average
  // An iteration of a short loop weighs 1. A call costs more, and both more the longer they are.
  // Only a small part of a long function runs in one call, hence the limit.
  LOOP_WEIGHT = 1,
  CALL_WEIGHT = 3,
  INSTRUCTIONS_PER_WEIGHT = 16,
  MOST_WEIGHED_INSTRUCTIONS = 64,
  // A function is compiled once interpreting it has cost about what compiling it will. That has a
  // fixed part, for waking a thread and writing the code space, and a part for each site.
  LEAST_HOTNESS_NEEDED = 48,
  SITES_PER_HOTNESS = 4,
  // Code that the function has already is a better measure of the cost, with all that it inlines.
  CODE_BYTES_PER_HOTNESS = 64,
  MOST_HOTNESS_NEEDED = 8192,
  FAILURES_TOLERATED = 48,  // by a function's first code; each replacement tolerates twice as many
  CODE_BYTES_PER_FAILURE = 32,
  EAGER_FAILURES_TOLERATED = 1,
  DOUBLINGS_LIMIT = 12,
  // Code that cannot be replaced may have most of the function's time for all its failures, so it
  // is given up only after many.
  FAILURES_OF_LAST_CODE = 1 << 16,
  // Fewer than these are not taken for the reason why a loop is being interpreted.
  FAILURES_BEHIND_HOT_LOOP = 16,
};

static bool is_eager(void) { return runtime.options.jit == JIT_EAGER; }

// The period varies, so that it cannot fall in step with a program and miss one of its functions.
static void refill_budget(Isolate *isolate) {
  isolate->tiering.seed = isolate->tiering.seed * 1664525 + 1013904223;
  int32_t period = SAMPLE_PERIOD / 2 + (int32_t)((isolate->tiering.seed >> 16) % SAMPLE_PERIOD);
  bool compiles = APOLUNE_HAS_JIT && runtime.options.jit != JIT_OFF;
  isolate->tiering.budget = is_eager() && compiles ? 0 : compiles ? period : period * SAMPLE_PERIOD;
}

// A host may give each request an isolate that makes only a few calls. If all of those began alike,
// their samples would fall on the same calls, or on none. So each has its own sequence of periods,
// and begins partway through the first, as if it were going on with another's work.
void tiering_open(Isolate *isolate) {
  static uint32_t next_seed;                 // atomic
  const uint32_t golden_ratio = 0x9e3779b9;  // its multiples are spread evenly
  uint32_t seed = isolate->tiering.seed = ADD_RELAXED(next_seed, golden_ratio) - golden_ratio;
  refill_budget(isolate);
  isolate->tiering.budget -= (int32_t)((uint64_t)isolate->tiering.budget * seed >> 32);
}

void tiering_close(Isolate *isolate) {
#if APOLUNE_HAS_JIT
  if (isolate->meter.has_queued_compiling) compile_queue_forget(isolate);
#else
  (void)isolate;
#endif
}

// The hotness that pays for compiling the function from `first_pc` on. Only what has run is
// compiled.
static int hotness_needed(const FunctionInfo *info, uint32_t first_pc) {
  const Bytecode *bytecode = LOAD_ACQUIRE(info->bytecode);
  if (bytecode->length > JOB_LENGTH_LIMIT) return 0;  // it is only to be refused
  int site_count = 0;
  for (uint32_t pc = first_pc; pc < bytecode->length; pc++) {
    site_count +=
        LOAD_RELAXED(bytecode->feedback[pc].flags) || LOAD_RELAXED(bytecode->feedback[pc].types);
  }
  int needed = LEAST_HOTNESS_NEEDED + site_count / SITES_PER_HOTNESS;
  const Code *newest = LOAD_ACQUIRE(info->tiering.code);
  if (newest) needed += (int)newest->size_bytes / CODE_BYTES_PER_HOTNESS;
  return MINIMUM(needed, MOST_HOTNESS_NEEDED);
}

// Counting the sites takes a while, so it is done only when a sample of this weight is about to
// change one of the three highest bits of the hotness.
static bool is_hot(const FunctionInfo *info, uint32_t first_pc, int hotness, int weight) {
  if (is_eager() || hotness == HOTNESS_WARM) return hotness > 0;
  if (hotness < LEAST_HOTNESS_NEEDED) return false;
  bool has_grown = (hotness ^ (hotness + weight)) > hotness / 4;
  return has_grown && hotness >= hotness_needed(info, first_pc);
}

static int weight_of_call(const Bytecode *bytecode) {
  int length = MINIMUM((int)bytecode->length, MOST_WEIGHED_INSTRUCTIONS);
  return CALL_WEIGHT + length / INSTRUCTIONS_PER_WEIGHT;
}

// The body of the loop ends with the first jump back to its header.
static int weight_of_iteration(const Bytecode *bytecode, uint32_t header_pc) {
  const Instruction *code = bytecode->code;
  uint32_t pc = header_pc, end = MINIMUM(bytecode->length, header_pc + MOST_WEIGHED_INSTRUCTIONS);
  while (pc < end && !(opcode_jumps(code[pc].opcode) && jump_target(code, pc) == header_pc)) pc++;
  return LOOP_WEIGHT + (int)(pc - header_pc) / INSTRUCTIONS_PER_WEIGHT;
}

// Whether the function has now been sampled often enough to ask for something.
static bool take_sample(Isolate *isolate, FunctionInfo *info, uint32_t first_pc, int weight,
                        Variant variant) {
  refill_budget(isolate);
  if (!APOLUNE_HAS_JIT || runtime.options.jit == JIT_OFF) return false;
#if APOLUNE_HAS_JIT
  if (LOAD_RELAXED(runtime.remote.offers_need) == OFFERS_WITH_NEXT_SAMPLE && install_prepare()) {
    compile_queue_add_offers();
  }
#endif
  // Two threads may count at once and lose a sample, which does no harm. A hot function starts
  // again from 1, because 0 means that it was never sampled. What it gains while it is queued shows
  // that it is still wanted.
  int hotness = LOAD_RELAXED(info->tiering.hotness);
  if (LOAD_RELAXED(info->tiering.is_queued)) {
    if (hotness == 1) STORE_RELAXED(info->tiering.hotness, 2);
    return false;
  }
  // Any other code than an archive's is made from feedback, which must be gathered first.
  if (hotness == HOTNESS_WARM && !tiering_takes_stored_code(variant)) hotness = 0;
  // One whose compilation was postponed waits for a number of samples, whatever they weigh.
  if (hotness < 0) weight = 1;
  bool asks = is_hot(info, first_pc, hotness, weight);
  STORE_RELAXED(info->tiering.hotness, (int16_t)(asks ? 1 : hotness + weight));
  return asks;
}

bool tiering_is_still_wanted(const FunctionInfo *info) {
  return LOAD_RELAXED(info->tiering.hotness) != 1 || LOAD_RELAXED(info->tiering.code);
}

static void request(Isolate *isolate, FunctionInfo *info, int32_t loop_pc, Variant variant) {
#if APOLUNE_HAS_JIT
  if (install_prepare()) compile_queue_add(isolate, info, loop_pc, variant);
#else
  (void)isolate, (void)info, (void)loop_pc, (void)variant;
#endif
}

// The newest code of this variant that is entered there, or NULL.
static const Code *find_code(const FunctionInfo *info, int32_t loop_pc, Variant variant) {
  const Code *code = LOAD_ACQUIRE(info->tiering.code);
  while (code && (code->loop_pc != loop_pc || !code_serves(code, variant))) code = code->older;
  return code;
}

static uint32_t find_entry(const FunctionInfo *info, int32_t loop_pc, Variant variant) {
  const Code *code = find_code(info, loop_pc, variant);
  return code && !LOAD_RELAXED(code->is_stale) ? code->offset : 0;
}

static bool has_code(const FunctionInfo *info, Variant variant) {
  const Code *code = LOAD_ACQUIRE(info->tiering.code);
  while (code && !code_serves(code, variant)) code = code->older;
  return code != NULL;
}

// A thread whose hook is nearly due can run no machine code just now, and leaves the sample for the
// next call or iteration. One whose count is too short ever to run any has no use for samples.
static bool skips_sample(Isolate *isolate, Variant variant) {
  if (variant != VARIANT_NONE) return false;
  isolate->tiering.budget = 0;
  if (hook_count_is_short(isolate->current_thread)) refill_budget(isolate);
  return true;
}

void tiering_note_countdown(Isolate *isolate, const Code *code) {
  for (const Code *other = LOAD_ACQUIRE(code->info->tiering.code); other; other = other->older) {
    if (other->variant == code->variant && other->loop_pc != CODE_WHOLE_FUNCTION) {
      isolate->tiering.budget = 0;
    }
  }
}

void tiering_sample_call(Isolate *isolate, FunctionInfo *info, Variant variant) {
  if (skips_sample(isolate, variant)) return;
  int weight = weight_of_call(LOAD_ACQUIRE(info->bytecode));
  if (take_sample(isolate, info, 0, weight, variant))
    request(isolate, info, CODE_WHOLE_FUNCTION, variant);
}

// Compiling again costs in proportion to the code's size, so larger code must fail more to deserve
// it. Meanwhile the interpreter records more of what the replacement should know.
static uint32_t failures_tolerated(const Code *code, int replacement_count) {
  int doublings = MINIMUM(replacement_count, DOUBLINGS_LIMIT);
  if (is_eager()) return EAGER_FAILURES_TOLERATED << doublings;
  return (FAILURES_TOLERATED << doublings) + code->size_bytes / CODE_BYTES_PER_FAILURE;
}

// A loop is also interpreted when machine code has left it by an exit. Where that has happened
// often, an entry for the loop would only treat the symptom, and each of the function's loops would
// come to need one. So the failing code is to be replaced at its next failure instead. Returns
// whether there was any that had not been told so already.
static bool hasten_replacement(const FunctionInfo *info, Variant variant) {
  bool has_hastened = false;
  for (Code *code = LOAD_ACQUIRE(info->tiering.code); code; code = code->older) {
    uint32_t count = LOAD_RELAXED(code->failure_count);
    uint32_t tolerated = failures_tolerated(code, LOAD_RELAXED(info->tiering.compiles));
    if (!code_serves(code, variant) || LOAD_RELAXED(code->is_stale) ||
        count < FAILURES_BEHIND_HOT_LOOP || count >= tolerated) {
      continue;
    }
    (void)ADD_RELAXED(code->failure_count, tolerated - count);
    has_hastened = true;
  }
  return has_hastened;
}

uint32_t tiering_sample_loop(Isolate *isolate, FunctionInfo *info, uint32_t pc, Variant variant) {
  if (skips_sample(isolate, variant)) return 0;
  uint32_t entry = find_entry(info, (int32_t)pc, variant);
  if (entry) {
    // Machine code draws nothing from the budget, so whatever is interpreted next stands for its
    // time. Otherwise every sample could fall in this loop, and none on the calls of its function.
    // A function that is queued or refused needs no samples, and its code cannot be replaced. If
    // that fails in each iteration, entering it again at once would cost an exit for each.
    isolate->tiering.budget = 0;
    if (LOAD_RELAXED(info->tiering.is_queued)) refill_budget(isolate);
    return entry;
  }
  int weight = weight_of_iteration(LOAD_ACQUIRE(info->bytecode), pc);
  if (!take_sample(isolate, info, pc, weight, variant)) return 0;
  if (hasten_replacement(info, variant)) return 0;
  // Most loops end soon, so the whole function is compiled first, for its next call. Only a loop
  // that is still sampled after that gets an entry of its own. A main chunk has no next call, so
  // its loops get one at once, as do those of a trapped function, whose calls are interpreted.
  bool waits_for_call =
      !is_eager() && info->first_line && !has_code(info, variant) && !function_is_trapped(info);
  request(isolate, info, waits_for_call ? CODE_WHOLE_FUNCTION : (int32_t)pc, variant);
  return find_entry(info, (int32_t)pc, variant);
}

// Makes sure that the next compilation sees something new at the instruction whose guard failed.
// Usually the interpreter has recorded what it met there. If not, the failure itself is recorded,
// and the compiler is more cautious at that site.
static void blame(const Code *code, const Exit *exit) {
  CalleeId id = exit_guard_function(code, exit);
  FunctionInfo *inlined = id == code->info->id ? NULL : function_registry_retain(id);
  FunctionInfo *info = id == code->info->id ? code->info : inlined;
  if (!info) return;
  const Bytecode *bytecode = LOAD_ACQUIRE(info->bytecode);
  Feedback *site = &bytecode->feedback[exit->guard_pc];
  uint8_t growth = feedback_growth(site) + plans_growth(bytecode, exit->guard_pc);
  uint16_t flags = LOAD_RELAXED(site->flags);
  if (exit_reason_consequence(exit->reason) == EXIT_GIVES_UP) {
    OR_RELAXED(site->flags, SEEN_BAD_GUESS);
  } else if (growth == exit->guard_growth && exit->reason != EXIT_NEVER_RAN) {
    OR_RELAXED(site->flags, flags & SEEN_FAILURE ? SEEN_BAD_GUESS : SEEN_FAILURE);
  }
  if (inlined) owner_release(&inlined->script->owner);
}

// Code that fails seldom is still faster than the interpreter while its replacement is made. Code
// that goes on failing is not, so calls stop entering it. That is tried again and again, since a
// function that is retired at the moment has no entry to drop.
static void note_stale_failure(Code *code) {
  if (ADD_RELAXED(code->failure_count, 1) % FAILURES_TOLERATED) return;
  FunctionInfo *info = code->info;
  runtime_lock(LOCK_SCRIPTS);
  if (info->tiering.entries[code->variant] == code->offset) {
    function_drop_entry(info, code->variant);
    counter_increment(COUNTER_JIT_SHUNNED);
  }
  runtime_unlock(LOCK_SCRIPTS);
}

void tiering_note_failure(Isolate *isolate, Code *code, const Exit *exit) {
  if (LOAD_RELAXED(code->is_stale)) return note_stale_failure(code);
  FunctionInfo *info = code->info;
  uint8_t compiles = LOAD_RELAXED(info->tiering.compiles);
  uint32_t failure_count = ADD_RELAXED(code->failure_count, 1);
  if (failure_count <= failures_tolerated(code, compiles)) return;
  // A function that is queued cannot ask for other code yet, and one that was refused never can.
  // Its code goes stale all the same in the end, and is then entered no more.
  if (LOAD_RELAXED(info->tiering.is_queued) && failure_count <= FAILURES_OF_LAST_CODE) return;
  (void)EXCHANGE_RELAXED(code->failure_count, 0);
  STORE_RELAXED(code->is_stale, true);
  STORE_RELAXED(info->tiering.compiles, MINIMUM(compiles + 1, UINT8_MAX));
  counter_increment(COUNTER_JIT_REPLACED);
  blame(code, exit);
  // A loop asks again if it is still hot.
  if (code->loop_pc == CODE_WHOLE_FUNCTION)
    request(isolate, info, CODE_WHOLE_FUNCTION, code->variant);
}
