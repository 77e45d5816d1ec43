// Surveys a loop's instructions, and those of the functions that it will probably inline.
#include "jit/builder/forecasts.h"

#include "jit/builder/events.h"
#include "jit/builder/inlining.h"
#include "jit/builder/loops.h"

enum {
  // Past either of these, callees are not looked into.
  SURVEY_DEPTH_LIMIT = 3,
  SURVEYED_SITE_LIMIT = 200,
  // A graph of this size is cheap to build again, so its loops assume the best.
  SMALL_GRAPH_NODES = 1000,
};

typedef struct Survey {
  const Context *c;
  int site_count;  // that have run
  bool runs_lua;
  bool has_inner_loop;
} Survey;

static void survey_range(Survey *survey, const JobFunction *function, uint32_t first_pc,
                         uint32_t last_pc, int depth);

static void survey_callee(Survey *survey, CalleeId callee_id, int depth) {
  if (callee_id_is_builtin(callee_id)) {
    Effects effects = builtin_rows[callee_id_builtin(callee_id)].prototype.effects;
    survey->runs_lua |= (effects & CHANGES_ANYTHING) != 0;
  } else if (callee_id >= CALLEE_FIRST_FUNCTION) {
    uint32_t index = callee_id - CALLEE_FIRST_FUNCTION;
    const JobFunction *callee = survey->c->builder->job->functions.items[index];
    if (!callee->code || !is_worth_inlining(survey->c, index)) {
      survey->runs_lua = true;
    } else if (depth < SURVEY_DEPTH_LIMIT && survey->site_count < SURVEYED_SITE_LIMIT) {
      survey_range(survey, callee, 0, callee->length - 1, depth + 1);
    }
  } else if (!callee_id_is_typed(callee_id)) {
    survey->runs_lua = true;
  }
}

static void survey_callees(Survey *survey, const JobSite *site, int depth) {
  survey->runs_lua |= (site->flags & (SEEN_MANY_CALLEES | SEEN_INDIRECT)) != 0;
  for (int i = 0; i < site->count && !survey->runs_lua; i++) {
    survey_callee(survey, site->callees[i], depth);
  }
}

static void survey_site(Survey *survey, const JobFunction *function, uint32_t pc, int depth) {
  const JobSite *site = &function->sites[pc];
  if (function->metamethod_sites && function->metamethod_sites[pc].count) {
    survey_callees(survey, &function->metamethod_sites[pc], depth);
  } else {
    survey->runs_lua |= (site->flags & SEEN_GENERIC) != 0;
  }
  if (opcode_feedback(function->code[pc].opcode) == FEEDBACK_CALL) {
    survey_callees(survey, site, depth);
  }
}

// Whether the code from `pc` on goes straight to a return, an exit or a jump out of the loop. What
// such a path does is no part of an iteration.
static bool leaves_loop(const JobFunction *function, uint32_t pc, uint32_t last_pc) {
  enum { LOOKAHEAD = 8 };
  for (int step = 0; step < LOOKAHEAD && pc <= last_pc; step++) {
    Opcode opcode = function->code[pc].opcode;
    if (opcode_feedback(opcode) != FEEDBACK_NONE && !job_site_has_run(&function->sites[pc])) {
      return true;
    }
    Successors next = instruction_successors(function->code, pc);
    if (next.count != 1) return next.count == 0;
    pc = next.pcs[0];
  }
  return pc > last_pc;
}

static void survey_range(Survey *survey, const JobFunction *function, uint32_t first_pc,
                         uint32_t last_pc, int depth) {
  for (uint32_t pc = first_pc; pc <= last_pc && !survey->runs_lua; pc++) {
    Instruction instruction = function->code[pc];
    if (opcode_jumps(instruction.opcode) && instruction.wide < 0) {
      survey->has_inner_loop |= depth > 0 || jump_target(function->code, pc) != first_pc;
    }
    if (!job_site_has_run(&function->sites[pc])) continue;
    survey->site_count++;
    survey_site(survey, function, pc, depth);
    if (survey->runs_lua && depth == 0) survey->runs_lua = !leaves_loop(function, pc, last_pc);
  }
}

// The registers that the loop gives a value of any type, as opposed to one that it has computed.
static RegisterSet freely_assigned(const JobFunction *function, uint32_t first_pc,
                                   uint32_t last_pc) {
  RegisterSet assigned = {{0}};
  for (uint32_t pc = first_pc; pc <= last_pc; pc++) {
    Instruction instruction = function->code[pc];
    bool is_computed = opcode_arithmetic(instruction.opcode) != ARITHMETIC_NONE;
    if (!is_computed && opcode_info[instruction.opcode].writes == SPAN_A) {
      register_set_add(&assigned, operand_index(instruction.a));
    }
  }
  return assigned;
}

LoopSummary forecast_loop(const Context *c) {
  const JobFunction *function = c->frame->function;
  uint32_t last_pc = c->frame->analysis->loops[c->pc]->last_pc;
  Survey survey = {c, .runs_lua = !allows(c, MAY_SKIP_UNRUN) && !allows(c, MAY_GUARD)};
  survey.runs_lua |= announces_events(c);
  survey_range(&survey, function, c->pc, last_pc, 0);
  // Beside a call, checking a tag once more costs next to nothing.
  if (survey.runs_lua) {
    return (LoopSummary){.expects_calls = true,
                         .unstable = freely_assigned(function, c->pc, last_pc)};
  }
  if (!survey.has_inner_loop && survey.site_count * NODES_PER_SITE < PEELED_NODE_LIMIT &&
      allows(c, MAY_PEEL)) {
    return (LoopSummary){.is_surveyed = true, .is_peeled = true};
  }
  // An iteration of this loop is long, so it loses little by loading again what was known before.
  bool is_costly = expected_node_count(c) > SMALL_GRAPH_NODES;
  return (LoopSummary){.changed = is_costly ? ALIAS_EVERYTHING & ~ALIAS_RUNS_LUA : 0};
}
