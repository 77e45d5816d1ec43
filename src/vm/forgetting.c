// Which functions are forgotten, and when. forgetting.h gives the reasons.
#include "vm/forgetting.h"

#include "base/counters.h"
#include "model/candidates.h"
#include "model/function_registry.h"
#include "model/remnants.h"
#include "model/runtime.h"
#include "platform/clock.h"

enum {
  FIRST_WAIT_ERAS = 3,
  DOUBLINGS_LIMIT = 7,  // which makes the longest wait 38 seconds
  LOOKS_PER_INSPECTION = 256,
  STRESS_PERIOD = 3,  // compilations
};

// The credit, and what is taken from it, in nanoseconds of CPU time. Warming up again is taken to
// cost what it did the last time: the compiler's work, which follows the size of all the code that
// it made, and as much again for the interpreter.
enum {
  CREDIT_SHARE = 100,
  CREDIT_LIMIT = 20 * 1000 * 1000,
  COST_OF_FUNCTION = 50 * 1000,
  COST_OF_CODE_BYTE = 250,
  COST_OF_STEP = 50,  // see remnants_take_steps()
};

static Forgetting *const forgetting = &runtime.forgetting;

static bool is_stressed(void) { return runtime.options.stress & STRESS_FORGET; }

// Under stress each inspection begins the next era, whatever the clock says.
static Era era_now(void) {
  if (is_stressed()) return LOAD_RELAXED(runtime.remnants.era) + 1;
  return clock_nanoseconds() / ERA_NANOSECONDS;
}

// ---- Nominating ----

// An eager run is repeatable, and a run that trains an archive must keep all that it has learnt.
static bool keeps_feedback(void) {
  const Options *options = &runtime.options;
  return options->keeps_feedback || *options->archive_record_code ||
         (options->jit == JIT_EAGER && !is_stressed());
}

static bool site_is_general(const JobSite *site, Opcode opcode) {
  FeedbackKind kind = opcode_feedback(opcode);
  if (kind == FEEDBACK_UPVALUE) return site->flags & SEEN_OTHER_FUNCTION;
  // An indexing site has one flag for where the value was. It has another for the kind of key, and
  // a global has one for being in a dictionary.
  bool is_global = opcode == OP_GET_GLOBAL || opcode == OP_SET_GLOBAL;
  int usual_flag_count = kind == FEEDBACK_KEY || is_global ? 2 : 1;
  // These two say what the instruction is like, and not that it has met several cases.
  uint16_t traits = is_global ? SEEN_UNSETTLED : kind == FEEDBACK_CALL ? SEEN_OTHER_COUNT : 0;
  TagSet types = site->types & TAG_BIT(TAG_TRUE) ? site->types & ~TAG_BIT(TAG_FALSE) : site->types;
  return site->count > 1 || site->flags & SEEN_GENERIC ||
         __builtin_popcount(site->flags & ~traits) > usual_flag_count ||
         (kind != FEEDBACK_CONCAT && __builtin_popcount(types) > 1);
}

static bool function_is_general(const JobFunction *function) {
  for (uint32_t pc = 0; pc < function->length; pc++) {
    if (site_is_general(&function->sites[pc], function->code[pc].opcode)) return true;
    if (function->metamethod_sites && function->metamethod_sites[pc].count > 1) return true;
  }
  return false;
}

// The last bit stands for all the later ones too.
static uint64_t callee_bit(uint32_t pinned_index) { return 1ULL << MINIMUM(pinned_index, 63); }

static uint64_t find_general_callees(const Job *job) {
  uint64_t bits = 0;
  uint32_t pinned_index = 0;
  for (int i = 1; i < job->functions.count; i++) {
    const JobFunction *callee = job->functions.items[i];
    if (!callee->code) continue;
    if (function_is_general(callee)) bits |= callee_bit(pinned_index);
    pinned_index++;
  }
  return bits;
}

static bool replaces_failed_code(const Code *code) {
  const Code *older = code->older;
  while (older && !LOAD_RELAXED(older->is_stale)) older = older->older;
  return older != NULL;
}

// A function that has stayed specific for longer than it had waited was not forgotten in vain.
static Era begin_wait(FeedbackAge *age, Era now) {
  if (now - age->first_era > FIRST_WAIT_ERAS << age->doublings) age->doublings = 0;
  return FIRST_WAIT_ERAS << age->doublings;
}

// The job is judged and not the live feedback, which may have been forgotten since it was copied.
void forgetting_nominate(Code *code, const Job *job) {
  if (keeps_feedback()) return;
  uint64_t general_callees = find_general_callees(job);
  if (!general_callees && !function_is_general(job->functions.items[0]) &&
      !replaces_failed_code(code) && !is_stressed()) {
    return;
  }
  Era now = era_now();
  Era wait = is_stressed() ? 0 : begin_wait(&code->info->bytecode->feedback_age, now);
  code->candidacy =
      (Candidacy){.compiled_era = now, .due_era = now + wait, .general_callees = general_callees};
  candidates_add(code);
}

// ---- Inspections. Each of these is called in one. ----

static void earn_credit(void) {
  int64_t used = clock_process_nanoseconds();
  // The clock starts again in the child of a fork().
  forgetting->credit += MAXIMUM(used - forgetting->paid_for_nanoseconds, 0) / CREDIT_SHARE;
  forgetting->paid_for_nanoseconds = used;
  forgetting->credit -= (int64_t)remnants_take_steps() * COST_OF_STEP;
  forgetting->credit = is_stressed() ? CREDIT_LIMIT : MINIMUM(forgetting->credit, CREDIT_LIMIT);
}

// The caller holds LOCK_SCRIPTS for these two.

static int64_t cost_of(const FunctionInfo *info) {
  int64_t cost = COST_OF_FUNCTION;
  for (const Code *code = info->tiering.code; code; code = code->older) {
    cost += (int64_t)code->size_bytes * COST_OF_CODE_BYTE;
  }
  return cost;
}

static bool forget(FunctionInfo *info) {
  int64_t cost = cost_of(info);
  if (!remnants_take_from(info)) {
    counter_increment(COUNTER_JIT_NOT_FORGOTTEN);
    return false;
  }
  forgetting->credit -= cost;
  FeedbackAge *age = &info->bytecode->feedback_age;
  if (age->doublings < DOUBLINGS_LIMIT) age->doublings++;
  counter_increment(COUNTER_JIT_FORGOTTEN);
  return true;
}

// The function would inline its callees again, with whatever their own feedback says. One that has
// been forgotten since the code was compiled is spared, or a callee with many callers would be
// forgotten once for each.
static void forget_callees(const Code *code) {
  for (uint32_t i = 0; i < code->pinned_count; i++) {
    if (!(code->candidacy.general_callees & callee_bit(i))) continue;
    FunctionInfo *callee = function_registry_retain(code->pinned[i]);
    if (!callee) continue;
    runtime_lock(LOCK_SCRIPTS);
    if (callee->bytecode->feedback_age.first_era <= code->candidacy.compiled_era) forget(callee);
    runtime_unlock(LOCK_SCRIPTS);
    owner_release(&callee->script->owner);
  }
}

// Returns false if the function must wait for a later inspection. One that costs more than the
// credit can ever hold waits until that is full, and leaves a debt.
static bool forget_with_callees(FunctionInfo *info) {
  runtime_lock(LOCK_SCRIPTS);
  const Code *code = info->tiering.code;
  bool is_done =
      !code || (forgetting->credit >= MINIMUM(cost_of(info), CREDIT_LIMIT) && forget(info));
  runtime_unlock(LOCK_SCRIPTS);
  for (; is_done && code; code = code->older) forget_callees(code);
  return is_done;
}

static void hold_inspection(Era era, int looks_left) {
  if (!remnants_begin_inspection(era)) return;
  earn_credit();
  bool goes_on = true;
  for (FunctionInfo *info; goes_on && (info = candidates_find_due(era, &looks_left));) {
    goes_on = forget_with_callees(info);
    owner_release(&info->script->owner);
  }
  remnants_end_inspection();
}

bool forgetting_has_work(void) {
  return LOAD_RELAXED(runtime.next_candidate) || LOAD_RELAXED(runtime.remnants.is_awaiting);
}

void forgetting_poll(void) {
  if (!forgetting_has_work() || is_stressed()) return;
  Era era = era_now();
  if (era > LOAD_RELAXED(runtime.remnants.era)) hold_inspection(era, LOOKS_PER_INSPECTION);
}

// Less is forgotten than is compiled, so that a program still gets to be hot.
void forgetting_stress(void) {
  if (is_stressed() && ADD_RELAXED(forgetting->stress_count, 1) % STRESS_PERIOD == 0) {
    hold_inspection(era_now(), 1);
  }
}
