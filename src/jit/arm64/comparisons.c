// The nodes that compare: GUARD, BRANCH, COMPARE, SELECT and POLL. One instruction sets the flags,
// and a second branches on them, turns them into a number or chooses a word. A branch on whether a
// word is zero needs no flags.
#include "jit/arm64/instructions.h"

// A NaN sets only the carry and the overflow. So "sign" and "below or equal" are false for it, as
// "less" and "less or equal" must be.
static const uint8_t flags_of_conditions[CONDITION_COUNT] = {
    [IF_EQUAL] = ON_EQUAL,
    [IF_NOT_EQUAL] = ON_NOT_EQUAL,
    [IF_LESS] = ON_LESS,
    [IF_GREATER_EQUAL] = ON_GREATER_EQUAL,
    [IF_GREATER] = ON_GREATER,
    [IF_LESS_EQUAL] = ON_LESS_EQUAL,
    [IF_BELOW] = ON_BELOW,
    [IF_ABOVE_EQUAL] = ON_ABOVE_EQUAL,
    [IF_ABOVE] = ON_ABOVE,
    [IF_BELOW_EQUAL] = ON_BELOW_EQUAL,
    [IF_ANY_BIT] = ON_NOT_EQUAL,
    [IF_NO_BIT] = ON_EQUAL,
    [IF_FLOAT_EQUAL] = ON_EQUAL,
    [IF_FLOAT_NOT_EQUAL] = ON_NOT_EQUAL,
    [IF_FLOAT_LESS] = ON_SIGN,
    [IF_FLOAT_NOT_LESS] = ON_NO_SIGN,
    [IF_FLOAT_LESS_EQUAL] = ON_BELOW_EQUAL,
    [IF_FLOAT_NOT_LESS_EQUAL] = ON_ABOVE,
};

static void set_flags(Emitter *e, const Node *node) {
  Located left = input_of(node, 0), right = input_of(node, 1);
  if (!condition_is_float(node->condition)) {
    bool tests_bits = condition_pair(node->condition) == condition_pair(IF_ANY_BIT);
    Register word = node->form == FORM_COMPARES_SCRATCH ? SCRATCH : register_of(e, left, SCRATCH);
    return apply(e, tests_bits ? ARM64_AND_WITH_FLAGS : ARM64_SUBTRACT_WITH_FLAGS, ZERO, word,
                 right);
  }
  Register first = register_of(e, left, FLOAT_SCRATCH);
  if (ir_is_constant(right.node) && right.node->number == 0) {
    return arm64_unary(e->a, ARM64_FLOAT_COMPARE_ZERO, D0, first);
  }
  arm64(e->a, ARM64_FLOAT_COMPARE, D0, first, register_of(e, right, OTHER_FLOAT_SCRATCH));
}

void arm64_emit_compare(Emitter *e, const Node *node) {
  set_flags(e, node);
  arm64_set(e->a, flags_of_conditions[node->condition], result_of(node));
}

void arm64_emit_select(Emitter *e, const Node *node) {
  set_flags(e, node);
  Register if_so = register_or_zero(e, input_of(node, 2), SCRATCH);
  arm64_select(e->a, flags_of_conditions[node->condition], result_of(node), if_so,
               register_or_zero(e, input_of(node, 3), OTHER_SCRATCH));
}

void arm64_emit_branch(Emitter *e, const Node *node, bool outcome, Label *label) {
  Condition condition = outcome ? node->condition : condition_negated(node->condition);
  bool holds_for_zero = condition == IF_EQUAL || condition == IF_BELOW_EQUAL;
  if (ir_is_integer(node->inputs[1], 0) &&
      (holds_for_zero || condition == IF_NOT_EQUAL || condition == IF_ABOVE)) {
    Register word = register_of(e, input_of(node, 0), SCRATCH);
    return arm64_branch_on_zero(e->a, holds_for_zero, word, label);
  }
  set_flags(e, node);
  arm64_branch(e->a, flags_of_conditions[condition], label);
}

void arm64_emit_poll(Emitter *e, bool is_pending, Label *label) {
  arm64_access(e->a, ARM64_LOAD_32, SCRATCH, isolate_field(ISOLATE_INTERRUPTS));
  arm64_branch_on_zero(e->a, !is_pending, SCRATCH, label);
}
