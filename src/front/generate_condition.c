// Generates comparisons, `and`, `or` and `not`. These become tests and jumps, and make a value only
// where one is wanted: `if a and b then` jumps straight from each operand to the right branch.
//
// Where the value is wanted, as in `x = a or b`, the jump out of each operand carries that operand
// with it, by TEST_SET. A comparison has no value to carry, so it jumps to a pair of instructions
// that load false or true.
#include "front/generator.h"

// Where control goes once a condition is known to be true, or to be false.
typedef struct BranchDestination {
  JumpList *plain;
  // If the value is wanted: the jumps that have put it in `target`. The others then lead to an
  // instruction that loads a boolean.
  JumpList *with_value;
  int target;
} BranchDestination;

static void branch(Generator *generator, Expression *condition, bool when,
                   BranchDestination destination);

// Emits every operand of nested `and` and `or` that can leave early, and returns the last one,
// which is reached if none does. `destinations` is indexed by truth.
static Expression *generate_leading(Generator *generator, Expression *condition,
                                    BranchDestination destinations[2]) {
  for (; expression_is_logical(condition); condition = condition->right) {
    if (condition->yields_booleans)
      destinations[false].with_value = destinations[true].with_value = NULL;
    bool leaves_when = condition->kind == EXPRESSION_OR;
    for (Expression *operand = condition->left; operand->next; operand = operand->next) {
      branch(generator, operand, leaves_when, destinations[leaves_when != condition->is_negated]);
    }
    condition->right->use = condition->use;
  }
  return condition;
}

static void test(Generator *generator, Expression *tested, bool when,
                 BranchDestination destination) {
  int32_t line = tested->use.line;
  if (tested->kind == EXPRESSION_CONSTANT && tag_is_truthy(tested->value.tag) != when) return;
  if (tested->kind == EXPRESSION_COMPARISON) {
    generate_comparison(generator, tested, when);
    emit_jump(generator, tested->line, destination.plain);
    return;
  }
  bool is_negation = tested->kind == EXPRESSION_UNARY && tested->operation == OP_NOT;
  int operand = generate_operand(generator, is_negation ? tested->left : tested);
  bool keeps_value = destination.with_value && !is_negation;
  int flags = when != is_negation ? FLAG_EXPECTED : 0;
  if (keeps_value && operand != destination.target) {
    emit(generator, line, OP_TEST_SET, flags, destination.target, operand, 0);
  } else {
    emit(generator, line, OP_TEST, flags, operand, 0, 0);
  }
  emit_jump(generator, line, keeps_value ? destination.with_value : destination.plain);
}

static void branch(Generator *generator, Expression *condition, bool when,
                   BranchDestination destination) {
  int base = generator->top;
  JumpList onward = 0;
  BranchDestination destinations[2];
  destinations[when] = destination;
  destinations[!when] = (BranchDestination){.plain = &onward};
  Expression *last = generate_leading(generator, condition, destinations);
  test(generator, last, when, destinations[when]);
  generator_land(generator, onward);
  generator->top = base;
}

void generate_branch(Generator *generator, Expression *condition, bool when, JumpList *list) {
  branch(generator, condition, when, (BranchDestination){.plain = list});
}

void generate_condition_value(Generator *generator, Expression *condition, int target) {
  int32_t line = condition->use.line;
  JumpList if_false = 0;
  JumpList if_true = 0;
  JumpList done = 0;
  BranchDestination destinations[2] = {{&if_false, &done, target}, {&if_true, &done, target}};
  Expression *last = generate_leading(generator, condition, destinations);
  if (last->kind == EXPRESSION_COMPARISON) {
    generate_comparison(generator, last, true);
    emit_jump(generator, last->line, &if_true);
  } else {
    generate_into(generator, last, target);
    if (if_false || if_true) emit_jump(generator, line, &done);
  }
  if (if_false || if_true) {
    generator_land(generator, if_false);
    emit(generator, line, OP_LOAD_FALSE_SKIP, 0, target, 0, 0);
    generator_land(generator, if_true);
    emit(generator, line, OP_LOAD_TRUE, 0, target, 0, 0);
  }
  generator_land(generator, done);
}
