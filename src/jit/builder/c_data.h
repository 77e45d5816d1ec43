// C data and C types, as a plan (model/plans.h) describes them. Building a plan has two steps.
// *Matching* requires that the operands are what the plan expects, and finds the types that it
// needs. Where that fails, the site's next plan is tried. The rest may only exit.
#pragma once

#include "jit/builder/c_memory.h"

// A plan whose operands have been found.
typedef struct Match {
  const ForeignPlan *plan;
  Operand values[PLAN_OPERAND_LIMIT];
  Node *type;  // that the plan's route leads to
} Match;

// Fills in the values of a match, and returns false if the plan is not for this instruction as it
// is being built.
typedef bool OperandFinder(const Context *c, Match *match, const void *data);

// Builds the rest of a plan that has matched, and ends the path.
typedef void PlanBuilder(const Context *c, const Match *match, const void *data);

// Builds each plan of the instruction. If it `has_other_cases`, the path goes on where none
// matches. Otherwise that fails a requirement.
void build_plans(const Context *c, OperandFinder *find, PlanBuilder *build, const void *data,
                 bool has_other_cases);

// Whether the instruction has plans, and may have the guards that they need.
static inline bool has_plans(const Context *c) {
  return c->site->plan_count && allows(c, MAY_GUARD);
}

// Whether its feedback shows anything that no plan describes.
static inline bool has_unplanned_cases(const Context *c) {
  FeedbackKind kind = opcode_feedback(c->instruction.opcode);
  // These say what the instruction is like, and not what it has met.
  int traits = kind == FEEDBACK_FIELD  ? SEEN_UNSETTLED
               : kind == FEEDBACK_CALL ? SEEN_OTHER_COUNT
                                       : 0;
  return c->site->flags & ~(SEEN_FAILURE | traits) || (kind == FEEDBACK_LENGTH && c->site->types);
}

// The C value of an operand, as its plan's `scalar`. An index gives an integer.
Node *match_operand(const Context *c, const Match *match, int index);

// The metatable of the type that the route leads to. Matching has required that it has one.
Node *match_metatable(const Context *c, const Match *match);

// Makes C data of the route's type and the plan's `result_form`, whose bytes are yet to be written.
// Making it is the last requirement.
Node *c_data_allocate(const Context *c, const Match *match, uint32_t size_bytes);

// The same for a scalar or a reference, which the program has not asked for in so many words.
Operand c_data_box(const Context *c, const Match *match, ForeignScalar scalar, Node *value);

static inline Node *c_data_bytes(const Context *c, Node *data) {
  return node_with(c, IR_ADD, data, offsetof(Userdata, user_values));
}
