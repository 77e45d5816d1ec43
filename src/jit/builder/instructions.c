// Hands each opcode to its builder, builds the simplest ones here, and decides whether an
// instruction needs a fallback.
#include "jit/builder/instructions.h"

#include "jit/builder/allocations.h"
#include "jit/builder/arithmetic.h"
#include "jit/builder/c_data.h"
#include "jit/builder/calls.h"
#include "jit/builder/comparisons.h"
#include "jit/builder/countdown.h"
#include "jit/builder/events.h"
#include "jit/builder/foreign_operators.h"
#include "jit/builder/iteration.h"
#include "jit/builder/metamethods.h"
#include "jit/builder/observing.h"
#include "jit/builder/operands.h"
#include "jit/builder/operations.h"
#include "jit/builder/returns.h"
#include "jit/builder/table_reads.h"
#include "jit/builder/table_writes.h"
#include "jit/builder/upvalues.h"
#include "jit/builder/varargs.h"

static void build_test_set(const Context *c) {
  Outcomes outcomes = test_outcomes(c);
  Test truthy = test_truthy(c, register_get(c, c->instruction.b));
  bool expected = c->instruction.flags & FLAG_EXPECTED;
  path_branch(c, expected ? test_negated(truthy) : truthy,
              expected ? outcomes.if_false : outcomes.if_true);
  result_set(c, register_get(c, c->instruction.b));
  path_jump(c, expected ? outcomes.if_true : outcomes.if_false);
}

static Operand immediate(const Context *c, uint16_t operand) {
  return operand_integer(c, operand_immediate(operand));
}

static void build_by_opcode(const Context *c) {
  Instruction instruction = c->instruction;
  Opcode opcode = instruction.opcode;
#define A register_get(c, instruction.a)
#define B register_get(c, instruction.b)
#define C register_get(c, instruction.c)
#define CONSTANT(operand) constant_get(c, instruction.operand)
#define IMMEDIATE(operand) immediate(c, instruction.operand)
#define OPERATOR opcode_arithmetic(opcode)
  switch (opcode) {
    case OP_MOVE: return slot_move(c, slot_of(c, instruction.a), slot_of(c, instruction.b));
    case OP_LOAD_INTEGER: return result_set(c, operand_integer(c, instruction.wide));
    case OP_LOAD_FLOAT:
      return result_set(c, operand_tagged(c, TAG_FLOAT, node_float(c, instruction.wide)));
    case OP_LOAD_CONSTANT: return result_set(c, operand_constant(c, instruction.wide));
    case OP_LOAD_FALSE: return result_set(c, operand_bare(c, TAG_FALSE));
    case OP_LOAD_TRUE: return result_set(c, operand_bare(c, TAG_TRUE));
    case OP_LOAD_FALSE_SKIP:
      result_set(c, operand_bare(c, TAG_FALSE));
      return path_jump(c, way_out(c, WAY_JUMP, c->pc + 2));
    case OP_LOAD_NIL:
      for (int i = 0; i < instruction.b; i++) {
        slot_set(c, slot_of(c, instruction.a) + i, operand_bare(c, TAG_NIL));
      }
      return;
    case OP_GET_UPVALUE: return build_get_upvalue(c);
    case OP_SET_UPVALUE: return build_set_upvalue(c);

    case OP_GET_GLOBAL: return build_read(c, indexed_upvalue(c, instruction.b), CONSTANT(c));
    case OP_GET_TABLE: return build_read(c, B, C);
    case OP_GET_INDEX: return build_read(c, B, operand_integer(c, instruction.c));
    case OP_GET_FIELD: return build_read(c, B, CONSTANT(c));
    case OP_GET_METHOD: return build_read(c, B, operand_x(c));
    case OP_SET_GLOBAL:
      return build_write(c, indexed_upvalue(c, instruction.a), CONSTANT(b), operand_x(c));
    case OP_SET_TABLE: return build_write(c, A, B, operand_x(c));
    case OP_SET_INDEX: return build_write(c, A, operand_integer(c, instruction.b), operand_x(c));
    case OP_SET_FIELD: return build_write(c, A, CONSTANT(b), operand_x(c));
    case OP_LENGTH: return build_length(c, B);
    case OP_NEW_TABLE: return build_new_table(c);
    case OP_SET_LIST: return build_set_list(c);
    case OP_CLOSURE: return build_closure(c);
    case OP_CONCAT: return build_concatenation(c);

    case OP_ADD_IMMEDIATE:
    case OP_SHIFT_RIGHT_IMMEDIATE: return build_arithmetic(c, OPERATOR, B, IMMEDIATE(c));
    case OP_SHIFT_LEFT_OF_IMMEDIATE: return build_arithmetic(c, OPERATOR, IMMEDIATE(c), B);
    case OP_ADD_CONSTANT:
    case OP_SUBTRACT_CONSTANT:
    case OP_MULTIPLY_CONSTANT:
    case OP_MODULO_CONSTANT:
    case OP_POWER_CONSTANT:
    case OP_DIVIDE_CONSTANT:
    case OP_FLOOR_DIVIDE_CONSTANT:
    case OP_AND_CONSTANT:
    case OP_OR_CONSTANT:
    case OP_XOR_CONSTANT: return build_arithmetic(c, OPERATOR, B, CONSTANT(c));
    case OP_ADD:
    case OP_SUBTRACT:
    case OP_MULTIPLY:
    case OP_MODULO:
    case OP_POWER:
    case OP_DIVIDE:
    case OP_FLOOR_DIVIDE:
    case OP_AND:
    case OP_OR:
    case OP_XOR:
    case OP_SHIFT_LEFT:
    case OP_SHIFT_RIGHT: return build_arithmetic(c, OPERATOR, B, C);
    case OP_NEGATE: return build_negation(c, B);
    case OP_COMPLEMENT: return build_arithmetic(c, ARITHMETIC_XOR, B, operand_integer(c, -1));
    case OP_NOT:
      return result_set(c, operand_boolean(c, test_value(c, test_negated(test_truthy(c, B)))));

    case OP_JUMP: return path_jump(c, jump_arrival(c));
    case OP_EQUAL: return build_equal(c, A, B, test_outcomes(c));
    case OP_EQUAL_CONSTANT: return build_equal(c, A, CONSTANT(b), test_outcomes(c));
    case OP_EQUAL_IMMEDIATE: return build_equal(c, A, IMMEDIATE(b), test_outcomes(c));
    case OP_LESS: return build_order(c, IF_LESS, A, B, test_outcomes(c));
    case OP_LESS_EQUAL: return build_order(c, IF_LESS_EQUAL, A, B, test_outcomes(c));
    case OP_LESS_IMMEDIATE: return build_order(c, IF_LESS, A, IMMEDIATE(b), test_outcomes(c));
    case OP_LESS_EQUAL_IMMEDIATE:
      return build_order(c, IF_LESS_EQUAL, A, IMMEDIATE(b), test_outcomes(c));
    case OP_GREATER_IMMEDIATE: return build_order(c, IF_GREATER, A, IMMEDIATE(b), test_outcomes(c));
    case OP_GREATER_EQUAL_IMMEDIATE:
      return build_order(c, IF_GREATER_EQUAL, A, IMMEDIATE(b), test_outcomes(c));
    case OP_TEST: return decide(c, test_truthy(c, A), test_outcomes(c));
    case OP_TEST_SET: return build_test_set(c);

    case OP_CALL: return build_call(c);
    case OP_TAIL_CALL: poll_before_leaving(c); return build_call(c);
    case OP_RETURN:
    case OP_RETURN_NONE:
    case OP_RETURN_ONE: poll_before_leaving(c); return build_return(c);
    case OP_CLOSE: return close_scope(c, slot_of(c, instruction.a));
    case OP_MARK_TO_CLOSE: return (void)build_operation(c);
    case OP_FOR_PREPARE: return build_for_prepare(c);
    case OP_FOR_LOOP: return build_for_loop(c);
    case OP_ITERATE_PREPARE: return build_iterate_prepare(c);
    case OP_ITERATE_CALL: return build_iterate_call(c);
    case OP_ITERATE_LOOP: return build_iterate_loop(c);
    case OP_VARARG: return build_vararg(c);
    case OP_VARARG_PREPARE: return build_vararg_table(c);  // the rest is part of entering
    case OP_GET_VARARG: return build_get_vararg(c, C);
    case OP_VARARG_UNPACK: return build_vararg_unpack(c, B);
    case OP_CHECK_UNDEFINED: return (void)require_tag(c, A, TAG_NIL);
    case OPCODE_COUNT: return;
  }
#undef A
#undef B
#undef C
#undef CONSTANT
#undef IMMEDIATE
#undef OPERATOR
}

// ---- How far to trust the feedback ----

// The flags to build an instruction with if it has never run: those of its likeliest case.
static uint16_t guess_flags(FeedbackKind kind) {
  switch (kind) {
    case FEEDBACK_FIELD: return SEEN_OWN | SEEN_METATABLE | SEEN_NO_VALUE | SEEN_MANY_SHAPES;
    case FEEDBACK_KEY: return SEEN_OWN | SEEN_ARRAY;
    case FEEDBACK_OPERATOR:
    case FEEDBACK_FOR: return SEEN_INTEGERS;
    case FEEDBACK_CALL: return SEEN_MANY_CALLEES;
    case FEEDBACK_NONE:
    case FEEDBACK_LENGTH:
    case FEEDBACK_CONCAT:
    case FEEDBACK_UPVALUE:
    case FEEDBACK_TABLE: return 0;
  }
  UNREACHABLE();
}

// Reading an upvalue needs no guess, so it does not matter whether that has run. Plans that cannot
// be built say nothing either.
static bool has_never_run(const Context *c) {
  FeedbackKind kind = opcode_feedback(c->instruction.opcode);
  bool is_only_planned = c->site->plan_count && !has_plans(c) && !has_unplanned_cases(c);
  return (!job_site_has_run(c->site) || is_only_planned) && kind != FEEDBACK_NONE &&
         kind != FEEDBACK_UPVALUE;
}

// For --stress=deopt: leaves at every so many of these that the isolate passes.
static void exit_now_and_then(const Context *c) {
  enum { PERIOD = 64 };
  Address counter = {node_isolate_field(c, ISOLATE_STRESS_POINTS), NULL, 0, 0, sizeof(uint32_t)};
  Node *count = node_with(c, IR_ADD, node_read(c, counter, TYPE_WORD), 1);
  node_write(c, counter, count);
  require(c, test_word(c, count, IF_ANY_BIT, PERIOD - 1), EXIT_STRESS);
}

// Builds the cases that the feedback has, and general code for where their requirements fail.
static void build_with_fallback(const Context *c) {
  Join fallback = {0};
  Context guessing = context_with_fallback(c, &fallback);
  bool is_cold = c->builder->state->block->is_cold;
  build_by_opcode(&guessing);
  if (!fallback.paths) return;
  path_jump(c, next_instruction(c));
  // Nothing says that a metamethod which has been called is the rarer case.
  for (State *path = fallback.paths; path && has_called_metamethod(c); path = path->next) {
    if (path->block->index < 0) path->block->is_cold = is_cold;
  }
  path_resume(c, &fallback);
  if (has_seen(c, SEEN_GENERIC) && allows(c, MAY_KEEP_VALUES)) build_metamethod(c);
  if (is_reachable(c)) build_general_case(c);
}

// With no feedback, the likeliest case is built, and the fallback does the others.
static void build_unrun(const Context *c) {
  if (allows(c, MAY_SKIP_UNRUN)) return give_up(c, EXIT_NEVER_RAN);
  JobSite guess = *c->site;
  guess.flags = guess_flags(opcode_feedback(c->instruction.opcode));
  Context guessing = *c;
  guessing.site = &guess;
  guessing.liberties &= caution_info(CAUTION_DOUBT_FEEDBACK)->liberties;
  build_with_fallback(&guessing);
}

static bool has_breakpoint(const Context *c) {
  const Job *job = c->builder->job;
  return job->breakpoints && c->frame->function == job->functions.items[0] &&
         job->breakpoints[c->pc];
}

void build_counted_instruction(const Context *c) {
  c->builder->state->is_committed = false;
  if (has_breakpoint(c)) return give_up(c, EXIT_BREAKPOINT);
  if (c->builder->job->stresses_exits && c->pc % 3 == 1) exit_now_and_then(c);

  if (has_plans(c) && opcode_feedback(c->instruction.opcode) != FEEDBACK_CALL) {
    build_foreign_operator(c);
    if (!is_reachable(c)) return;
  }
  if (has_never_run(c)) {
    build_unrun(c);
  } else if (allows(c, MAY_TRUST_FEEDBACK)) {
    build_by_opcode(c);
  } else {
    build_with_fallback(c);
  }
}

void build_instruction(const Context *c) {
  if (!allows(c, MAY_KEEP_VALUES)) {
    slots_drop_dead(c, c->builder->state);
    slots_write(c, -1, SLOT_LIMIT);
    slots_forget_registers(c);
  }
  c->builder->state->is_committed = false;
  countdown_start_instruction(c);
  Context counted = *c;
  counted.is_announced = announce_line(c);
  if (is_observed(c)) return observe_instruction(&counted, build_counted_instruction);
  build_counted_instruction(&counted);
}
