// Takes over a job from an archive. Once it fits, its feedback is written back into the bytecode,
// as though this process had seen all that the training run saw. So if a guard of the stored code
// fails, the next compilation starts from the same knowledge.
#include "vm/jit/stored_job.h"

#include "front/compile.h"
#include "jit/job_fit.h"
#include "vm/record.h"

static CalleeId bind_callee_id(const JobBindings *bindings, CalleeId callee_id) {
  if (callee_id < CALLEE_FIRST_FUNCTION) return callee_id;
  FunctionInfo *callee = bindings->functions.items[callee_id - CALLEE_FIRST_FUNCTION];
  function_registry_add(callee);
  return callee->id;
}

static void restore_callee_id(Feedback *feedback, CalleeId callee_id) {
  for (int i = 0; i < FEEDBACK_CALLEE_COUNT; i++) {
    COMPARE_EXCHANGE(feedback->callees[i], 0, callee_id);
    if (LOAD_RELAXED(feedback->callees[i]) == callee_id) return;
  }
  record_flags(feedback, SEEN_MANY_CALLEES);
}

static void restore_callees(Feedback *feedback, const JobSite *site, const JobBindings *bindings) {
  for (int i = 0; i < site->count; i++) {
    restore_callee_id(feedback, bind_callee_id(bindings, site->callees[i]));
  }
}

static void restore_flags(Feedback *feedback, const JobSite *site) {
  record_flags(feedback, site->flags);
  if (site->types) OR_RELAXED(feedback->types, site->types);
}

static void restore_metamethods(const Bytecode *bytecode, const JobSite *sites,
                                const JobBindings *bindings) {
  Feedback *feedback = bytecode_add_metamethod_feedback(bytecode);
  for (uint32_t pc = 0; feedback && pc < bytecode->length; pc++) {
    restore_callees(&feedback[pc], &sites[pc], bindings);
    restore_flags(&feedback[pc], &sites[pc]);
  }
}

static void restore_field(Feedback *feedback, const JobSite *site, const JobBindings *bindings,
                          const Value *name) {
  COMPARE_EXCHANGE(feedback->field.dictionary_slot, 0, site->dictionary_slot);
  for (int i = 0; i < site->count; i++) {
    const Shape *shape = bindings->shapes.items[site->shapes[i]];
    int32_t slot = shape_find_string(shape, LOAD_ACQUIRE(name->as.string));
    uint32_t action = slot == SLOT_ABSENT ? FIELD_ABSENT : (uint32_t)slot;
    if (site->transitions[i] != JOB_EMPTY_SHAPE) {
      action = bindings->shapes.items[site->transitions[i]]->id;
    }
    record_new_shape(feedback, shape, action);
  }
}

static void restore_site(const Bytecode *bytecode, uint32_t pc, const JobSite *site,
                         const JobBindings *bindings) {
  Feedback *feedback = &bytecode->feedback[pc];
  Instruction instruction = bytecode->code[pc];
  switch (opcode_feedback(instruction.opcode)) {
    case FEEDBACK_FIELD: {
      DecodedOperand name = instruction_key(instruction);
      if (name.kind != OPERAND_K) break;
      restore_field(feedback, site, bindings, &bytecode->constants[name.number]);
      break;
    }
    case FEEDBACK_KEY:
      if (site->count) record_keyed_shape(feedback, bindings->shapes.items[site->shapes[0]]);
      break;
    case FEEDBACK_TABLE:
      if (feedback_growth(feedback)) break;
      STORE_RELAXED(feedback->constructor.slot_count, site->slot_count);
      STORE_RELAXED(feedback->constructor.array_count, site->array_count);
      break;
    case FEEDBACK_CALL: restore_callees(feedback, site, bindings); break;
    case FEEDBACK_UPVALUE:
      if (site->content == TAG_CLOSURE) break;
      COMPARE_EXCHANGE(feedback->content, 0, bind_callee_id(bindings, site->content));
      break;
    case FEEDBACK_OPERATOR:
    case FEEDBACK_LENGTH:
    case FEEDBACK_NONE:
    case FEEDBACK_CONCAT:
    case FEEDBACK_FOR: break;
  }
  restore_flags(feedback, site);
}

// Other threads may be recording at the same time, so this only adds, as an interpreter does.
static void restore_feedback(const Job *job, const JobBindings *bindings) {
  for (int i = 0; i < job->functions.count; i++) {
    const JobFunction *function = job->functions.items[i];
    if (!function->code) continue;
    FunctionInfo *info = bindings->functions.items[i];
    const Bytecode *bytecode = LOAD_ACQUIRE(info->bytecode);
    for (uint32_t pc = 0; pc < function->length; pc++) {
      const JobSite *site = &function->sites[pc];
      restore_site(bytecode, pc, site, bindings);
      for (int k = 0; k < site->plan_count; k++) {
        plans_add(bytecode, pc, &function->plans[site->first_plan + k]);
      }
    }
    if (function->metamethod_sites) {
      restore_metamethods(bytecode, function->metamethod_sites, bindings);
    }
    if (function->is_hot) COMPARE_EXCHANGE(info->tiering.hotness, 0, 1);
  }
}

bool stored_job_adopt(Arena *arena, const Job *job, JobBindings *bindings) {
  for (int i = 0; i < MINIMUM(job->functions.count, bindings->functions.count); i++) {
    if (job->functions.items[i]->code && !function_ensure_bytecode(bindings->functions.items[i])) {
      return false;
    }
  }
  if (!job_fit(arena, job, bindings)) return false;
  restore_feedback(job, bindings);
  return true;
}
