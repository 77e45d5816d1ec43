// The nodes that compare: GUARD, BRANCH, COMPARE and SELECT. One instruction sets the flags, and a
// second jumps on them, turns them into a number or moves a word.
#include "jit/x64/instructions.h"

// Floats are compared right to left. A NaN sets the flags as "below and equal" does, so "above" is
// false for it, as "less" must be. It also sets the parity, which equality has to look at.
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
    [IF_FLOAT_LESS] = ON_ABOVE,
    [IF_FLOAT_NOT_LESS] = ON_BELOW_EQUAL,
    [IF_FLOAT_LESS_EQUAL] = ON_ABOVE_EQUAL,
    [IF_FLOAT_NOT_LESS_EQUAL] = ON_BELOW,
};

// A symbol of 32 bits is an id or a hash, and is only ever compared with another such.
static void compare_words(Emitter *e, X64Operand left, int width, Located right, bool tests_bits) {
  const Node *node = right.node;
  X64Instruction instruction = tests_bits ? X64_TEST : X64_COMPARE_MEMORY;
  if (ir_is_integer(node, 0) && !left.is_memory && !tests_bits) {
    x64(e->a, X64_TEST, left.base, left);
  } else if (is_immediate(right) || (ir_is_constant(node) && width < 8)) {
    x64_immediate(e->a, instruction, width, left, (int32_t)node->integer);
  } else if (is_narrow_symbol(node)) {
    x64_immediate_symbol(e->a, instruction, left, node->symbol);
  } else if (right.place == PLACE_SPILLED && !left.is_memory && !tests_bits) {
    x64(e->a, X64_COMPARE, left.base, operand_of(e, right, OTHER_SCRATCH));
  } else {
    x64_sized(e->a, instruction, width, register_of(e, right, OTHER_SCRATCH), left);
  }
}

static void set_flags(Emitter *e, const Node *node) {
  Located left = input_of(node, 0), right = input_of(node, 1);
  bool tests_bits = node->condition == IF_ANY_BIT || node->condition == IF_NO_BIT;
  if (node->form == FORM_COMPARES_MEMORY) {
    compare_words(e, address_of(e, node, 2), node->width, right, tests_bits);
  } else if (node->form == FORM_ADDS_TO_MEMORY) {
    // The signed flags are those of the exact sum, even if it overflows the width.
    x64_immediate(e->a, X64_ADD, node->width, address_of(e, node, 2), (int32_t)right.node->integer);
  } else if (condition_is_float(node->condition)) {
    Register first = register_of(e, right, FLOAT_SCRATCH);
    x64(e->a, X64_FLOAT_COMPARE, first, operand_of(e, left, FLOAT_SCRATCH));
  } else {
    compare_words(e, operand_of(e, left, SCRATCH), 8, right, tests_bits);
  }
}

void x64_emit_compare(Emitter *e, const Node *node) {
  Register result = result_of(node);
  set_flags(e, node);
  x64_set(e->a, flags_of_conditions[node->condition], result);
  x64(e->a, X64_LOAD_BYTE, result, in_register(result));
}

// Loading a word leaves the flags alone.
void x64_emit_select(Emitter *e, const Node *node) {
  Register result = result_of(node);
  bool is_inverted = input_of(node, 2).place == (Place)result;
  Condition condition = is_inverted ? condition_negated(node->condition) : node->condition;
  set_flags(e, node);
  load_into(e, result, input_of(node, is_inverted ? 2 : 3));
  X64Operand other = operand_of(e, input_of(node, is_inverted ? 3 : 2), SCRATCH);
  x64_move_if(e->a, flags_of_conditions[condition], result, other);
}

void x64_emit_branch(Emitter *e, const Node *node, bool outcome, Label *label) {
  Condition condition = outcome ? node->condition : condition_negated(node->condition);
  Flags flags = flags_of_conditions[condition];
  set_flags(e, node);
  if (condition == IF_FLOAT_EQUAL) {
    uint32_t is_unordered = x64_skip(e->a, ON_PARITY);
    x64_jump(e->a, flags, label);
    return x64_land(e->a, is_unordered);
  }
  if (condition == IF_FLOAT_NOT_EQUAL) x64_jump(e->a, ON_PARITY, label);
  x64_jump(e->a, flags, label);
}
