// Keeps a list of plans for each instruction that has any, and checks those that come from outside.
#include "model/plans.h"

#include "base/memory.h"

// ---- Lists ----

typedef struct ListedPlan {
  struct ListedPlan *next;
  ForeignPlan plan;
} ListedPlan;

static ListedPlan *first_plan(const Bytecode *bytecode, uint32_t pc) {
  ListedPlan **lists = LOAD_ACQUIRE(bytecode->plans);
  return lists ? LOAD_ACQUIRE(lists[pc]) : NULL;
}

// NULL out of memory.
static ListedPlan **ensure_lists(const Bytecode *bytecode) {
  ListedPlan ***place = &((Bytecode *)bytecode)->plans;
  size_t size_bytes = bytecode->length * sizeof(ListedPlan *);
  ListedPlan **made = LOAD_ACQUIRE(*place) ? NULL : memory_allocate(MEMORY_SCRIPTS, size_bytes);
  if (made && !COMPARE_EXCHANGE(*place, NULL, made)) memory_free(MEMORY_SCRIPTS, made, size_bytes);
  return LOAD_ACQUIRE(*place);
}

// Compares all but the tags, which lie between the two parts of an operand.
static bool is_alike(const ForeignPlan *plan, const ForeignPlan *other) {
  if (memcmp(plan, other, offsetof(ForeignPlan, operands)) != 0) return false;
  for (int i = 0; i < plan->operand_count; i++) {
    const PlannedOperand *a = &plan->operands[i], *b = &other->operands[i];
    size_t rest_bytes = sizeof *a - offsetof(PlannedOperand, has_target);
    if (memcmp(a, b, offsetof(PlannedOperand, tags)) != 0 ||
        memcmp(&a->has_target, &b->has_target, rest_bytes) != 0) {
      return false;
    }
  }
  return true;
}

static void add_tags(ForeignPlan *listed, const ForeignPlan *plan) {
  for (int i = 0; i < plan->operand_count; i++) {
    TagSet tags = plan->operands[i].tags;
    if (~LOAD_RELAXED(listed->operands[i].tags) & tags) OR_RELAXED(listed->operands[i].tags, tags);
  }
}

// Two threads may add at once. The loser of a place compares its plan with the winner's.
bool plans_add(const Bytecode *bytecode, uint32_t pc, const ForeignPlan *plan) {
  assert(plan_is_valid(plan, bytecode->code[pc].opcode));
  ListedPlan **lists = ensure_lists(bytecode);
  if (!lists) return false;
  ListedPlan **place = &lists[pc];
  for (int i = 0; i < PLANS_PER_SITE; i++) {
    if (!LOAD_ACQUIRE(*place)) {
      ListedPlan *made = memory_allocate(MEMORY_SCRIPTS, sizeof *made);
      if (!made) return false;
      made->plan = *plan;
      if (COMPARE_EXCHANGE(*place, NULL, made)) return true;
      memory_free(MEMORY_SCRIPTS, made, sizeof *made);
    }
    ListedPlan *listed = LOAD_ACQUIRE(*place);
    if (is_alike(&listed->plan, plan)) {
      add_tags(&listed->plan, plan);
      return true;
    }
    place = &listed->next;
  }
  return false;
}

static void copy_operand(PlannedOperand *to, const PlannedOperand *from) {
  memcpy(to, from, offsetof(PlannedOperand, tags));
  to->tags = LOAD_RELAXED(from->tags);
  memcpy(&to->has_target, &from->has_target, sizeof *to - offsetof(PlannedOperand, has_target));
}

int plans_copy(const Bytecode *bytecode, uint32_t pc, ForeignPlan plans[static PLANS_PER_SITE]) {
  int count = 0;
  for (ListedPlan *each = first_plan(bytecode, pc); each; each = LOAD_ACQUIRE(each->next)) {
    ForeignPlan *copy = memcpy(&plans[count++], &each->plan, offsetof(ForeignPlan, operands));
    for (int i = 0; i < PLAN_OPERAND_LIMIT; i++) {
      copy_operand(&copy->operands[i], &each->plan.operands[i]);
    }
  }
  return count;
}

uint8_t plans_growth(const Bytecode *bytecode, uint32_t pc) {
  int growth = 0;
  for (ListedPlan *each = first_plan(bytecode, pc); each; each = LOAD_ACQUIRE(each->next)) {
    for (int i = 0; i < each->plan.operand_count; i++) {
      growth += __builtin_popcount(LOAD_RELAXED(each->plan.operands[i].tags));
    }
  }
  return (uint8_t)growth;
}

void plans_free(Bytecode *bytecode) {
  if (!bytecode->plans) return;
  for (uint32_t pc = 0; pc < bytecode->length; pc++) {
    for (ListedPlan *each = bytecode->plans[pc], *next; each; each = next) {
      next = each->next;
      memory_free(MEMORY_SCRIPTS, each, sizeof *each);
    }
  }
  memory_free(MEMORY_SCRIPTS, bytecode->plans, bytecode->length * sizeof(ListedPlan *));
}

// ---- Checking ----

static bool suits_instruction(PlanKind kind, Opcode opcode) {
  if (kind >= PLAN_CALLABLE) return opcode == OP_CALL || opcode == OP_TAIL_CALL;
  bool is_operator = opcode_feedback(opcode) == FEEDBACK_OPERATOR;
  switch (kind) {
    case PLAN_LOAD: return opcode_reads_table(opcode);
    case PLAN_STORE:
    case PLAN_ASSIGN: return opcode_writes_table(opcode);
    case PLAN_COMPARE: return is_operator && opcode_is_test(opcode);
    case PLAN_METAMETHOD:
      return is_operator || opcode == OP_LENGTH || opcode_reads_table(opcode) ||
             opcode_writes_table(opcode);
    default: return is_operator && !opcode_is_test(opcode);
  }
}

static bool has_operands_for(const ForeignPlan *plan) {
  int count = plan->operand_count;
  switch ((PlanKind)plan->kind) {
    case PLAN_STORE: return count == 3;
    case PLAN_ASSIGN: return count >= 3;
    case PLAN_CALLABLE:
    case PLAN_CUSTOM_NEW:
    case PLAN_SIZEOF: return count == 1;
    case PLAN_CONSTRUCT:
    case PLAN_CALL:
    case PLAN_NEW: return count >= 1;
    case PLAN_STRING: return count == 1 || count == 2;
    case PLAN_COPY:
    case PLAN_FILL: return count == 2 || count == 3;
    default: return count == 2;
  }
}

static bool fits_registers(const ForeignPlan *plan) {
  int float_count = 0;
  for (int i = 1; i < plan->operand_count; i++)
    float_count += scalar_is_float(plan->operands[i].scalar);
  return float_count <= PLAN_FLOAT_ARGUMENT_LIMIT &&
         plan->operand_count - 1 - float_count <= PLAN_WORD_ARGUMENT_LIMIT;
}

static bool is_valid_operand(const ForeignPlan *plan, int index) {
  const PlannedOperand *operand = &plan->operands[index];
  bool is_field = plan->kind == PLAN_ASSIGN && index >= 3;
  bool initialises = index && (plan->kind == PLAN_NEW || plan->kind == PLAN_CONSTRUCT);
  bool is_stored = is_field || initialises || (plan->kind == PLAN_STORE && index == 2);
  bool may_be_float = is_stored || (index && (plan->kind == PLAN_CALL || plan->kind == PLAN_CAST));
  if (operand->source >= SOURCE_COUNT || (operand->source == SOURCE_FIELD) != is_field ||
      operand->scalar >= SCALAR_COUNT || operand->boxed >= SCALAR_COUNT ||
      (is_stored && !operand->scalar) || (scalar_is_float(operand->scalar) && !may_be_float) ||
      (operand->source == SOURCE_BOXED && !operand->boxed)) {
    return false;
  }
  uint32_t end = operand->offset_bytes + (uint32_t)scalar_size_bytes(operand->scalar);
  return !initialises || end <= plan->size_bytes;
}

bool plan_is_valid(const ForeignPlan *plan, Opcode opcode) {
  if (plan->kind >= PLAN_KIND_COUNT || plan->operand_count > PLAN_OPERAND_LIMIT ||
      plan->subject >= MINIMUM(plan->operand_count, 2) || plan->scalar >= SCALAR_COUNT ||
      plan->result_form > FOREIGN_REFERENCE || plan->first_bit + plan->bit_count > 64 ||
      !suits_instruction(plan->kind, opcode) || !has_operands_for(plan)) {
    return false;
  }
  for (int i = 0; i < plan->operand_count; i++) {
    if (!is_valid_operand(plan, i)) return false;
  }
  switch (plan->kind) {
    case PLAN_LOAD: return plan->scalar || plan->result_form == FOREIGN_REFERENCE;
    case PLAN_STORE: return plan->scalar == plan->operands[2].scalar;
    case PLAN_INTEGERS: return plan->scalar == SCALAR_INT64 || plan->scalar == SCALAR_UINT64;
    case PLAN_CAST: return plan->scalar && plan->scalar == plan->operands[1].scalar;
    case PLAN_DISTANCE: return plan->size_bytes != 0;
    case PLAN_CONSTRUCT:
    case PLAN_NEW: return plan->size_bytes <= PLAN_OBJECT_LIMIT_BYTES;
    case PLAN_CALL: return fits_registers(plan);
    default: return true;
  }
}
