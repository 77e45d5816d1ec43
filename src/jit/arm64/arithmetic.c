// The pure nodes: arithmetic on integers and floats, and conversions.
//
// An instruction reads its operands before it writes its result, so they may share a register. Each
// float operation is one instruction with its own rounding; none is ever fused with another.
#include "jit/arm64/instructions.h"

static Register word_input(Emitter *e, const Node *node, int index) {
  static const Register scratches[] = {SCRATCH, OTHER_SCRATCH, THIRD_SCRATCH};
  return register_of(e, input_of(node, index), scratches[index]);
}

static Register float_input(Emitter *e, const Node *node, int index) {
  return register_of(e, input_of(node, index), index ? OTHER_FLOAT_SCRATCH : FLOAT_SCRATCH);
}

// ---- Integers ----

static void binary(Emitter *e, const Node *node, Arm64Binary instruction) {
  Located left = input_of(node, 0), right = input_of(node, 1);
  if (node->form == FORM_SHIFTS_OPERAND) {
    Register first = register_or_zero(e, left, SCRATCH);
    return arm64_shifted(e->a, instruction, result_of(node), first, word_input(e, node, 1),
                         (Shift)node->scale, node->offset);
  }
  if (ir_is_constant(left.node) && ir_properties(node) & IR_COMMUTES) {
    left = right;
    right = input_of(node, 0);
  }
  Register first = ir_is_constant(right.node) ? register_of(e, left, SCRATCH)
                                              : register_or_zero(e, left, SCRATCH);
  apply(e, instruction, result_of(node), first, right);
}

static void subtract_product(Emitter *e, const Node *node) {
  Register minuend = word_input(e, node, 0), left = word_input(e, node, 1);
  arm64_multiply_subtract(e->a, result_of(node), minuend, left, word_input(e, node, 2));
}

static void shift(Emitter *e, const Node *node, Arm64Binary by_register, Shift by_constant) {
  if (!ir_is_constant(node->inputs[1])) return binary(e, node, by_register);
  arm64_shift(e->a, by_constant, result_of(node), word_input(e, node, 0),
              (int)(node->inputs[1]->integer & 63));
}

// The processor rounds toward zero, which is up if there is a remainder whose sign is not the
// divisor's. It lets the least integer divided by -1 wrap around.
static void divide(Emitter *e, const Node *node) {
  Assembler *a = e->a;
  Register dividend = word_input(e, node, 0), divisor = word_input(e, node, 1);
  Register quotient = THIRD_SCRATCH, remainder = SCRATCH;
  arm64(a, ARM64_DIVIDE_SIGNED, quotient, dividend, divisor);
  arm64_multiply_subtract(a, remainder, dividend, quotient, divisor);
  // This becomes negative if it has rounded up. It takes the place of what is no longer needed.
  Register is_high = node->op == IR_MODULO ? quotient : OTHER_SCRATCH;
  arm64(a, ARM64_XOR, is_high, remainder, divisor);
  arm64_immediate(a, ARM64_SUBTRACT_WITH_FLAGS, ZERO, remainder, 0);
  arm64_select(a, ON_NOT_EQUAL, is_high, is_high, ZERO);
  if (node->op == IR_MODULO) {
    arm64_shifted(a, ARM64_AND, is_high, divisor, is_high, SHIFT_SIGNED, 63);
    arm64(a, ARM64_ADD, result_of(node), remainder, is_high);
  } else {
    arm64_shifted(a, ARM64_ADD, result_of(node), quotient, is_high, SHIFT_SIGNED, 63);
  }
}

// ---- Floats ----

static void float_unary(Emitter *e, const Node *node, Arm64Unary instruction) {
  arm64_unary(e->a, instruction, result_of(node), float_input(e, node, 0));
}

static void float_binary(Emitter *e, const Node *node, Arm64Binary instruction) {
  Register left = float_input(e, node, 0);
  arm64(e->a, instruction, result_of(node), left, float_input(e, node, 1));
}

// With this mask the operation is about the sign, and has an instruction of its own.
static void on_bits(Emitter *e, const Node *node, Arm64Binary instruction, int64_t mask,
                    Arm64Unary on_sign) {
  const Node *right = node->inputs[1];
  if (ir_is_constant(right) && right->integer == mask) return float_unary(e, node, on_sign);
  float_binary(e, node, instruction);
}

void arm64_emit_arithmetic(Emitter *e, const Node *node) {
  Register result = result_of(node);
  if (node->form == FORM_SUBTRACTS_PRODUCT) return subtract_product(e, node);
  switch (node->op) {
    case IR_ADD: return binary(e, node, ARM64_ADD);
    case IR_SUBTRACT: return binary(e, node, ARM64_SUBTRACT);
    case IR_MULTIPLY: return binary(e, node, ARM64_MULTIPLY);
    case IR_MULTIPLY_HIGH: return binary(e, node, ARM64_MULTIPLY_HIGH);
    case IR_DIVIDE_UNSIGNED: return binary(e, node, ARM64_DIVIDE_UNSIGNED);
    case IR_FLOOR_DIVIDE:
    case IR_MODULO: return divide(e, node);
    case IR_AND: return binary(e, node, ARM64_AND);
    case IR_OR: return binary(e, node, ARM64_OR);
    case IR_XOR: return binary(e, node, ARM64_XOR);
    case IR_SHIFT_LEFT: return shift(e, node, ARM64_SHIFT_LEFT, SHIFT_LEFT);
    case IR_SHIFT_RIGHT: return shift(e, node, ARM64_SHIFT_RIGHT, SHIFT_RIGHT);
    case IR_SHIFT_SIGNED: return shift(e, node, ARM64_SHIFT_SIGNED, SHIFT_SIGNED);
    case IR_SWAP_BYTES: return arm64_unary(e->a, ARM64_SWAP_BYTES, result, word_input(e, node, 0));
    case IR_COMPARE: return arm64_emit_compare(e, node);
    case IR_SELECT: return arm64_emit_select(e, node);
    case IR_FLOAT_ADD: return float_binary(e, node, ARM64_FLOAT_ADD);
    case IR_FLOAT_SUBTRACT: return float_binary(e, node, ARM64_FLOAT_SUBTRACT);
    case IR_FLOAT_MULTIPLY: return float_binary(e, node, ARM64_FLOAT_MULTIPLY);
    case IR_FLOAT_DIVIDE: return float_binary(e, node, ARM64_FLOAT_DIVIDE);
    case IR_FLOAT_AND: return on_bits(e, node, ARM64_VECTOR_AND, INT64_MAX, ARM64_FLOAT_MAGNITUDE);
    case IR_FLOAT_XOR: return on_bits(e, node, ARM64_VECTOR_XOR, INT64_MIN, ARM64_FLOAT_NEGATE);
    case IR_FLOAT_ROOT: return float_unary(e, node, ARM64_FLOAT_ROOT);
    case IR_ROUND_DOWN: return float_unary(e, node, ARM64_ROUND_DOWN);
    case IR_TRUNCATE: return float_unary(e, node, ARM64_TRUNCATE);
    case IR_TO_SINGLE: return float_unary(e, node, ARM64_TO_SINGLE);
    case IR_FROM_SINGLE: return float_unary(e, node, ARM64_FROM_SINGLE);
    case IR_TO_FLOAT: return arm64_unary(e->a, ARM64_TO_FLOAT, result, word_input(e, node, 0));
    case IR_FLOAT_FROM_BITS:
      if (input_of(node, 0).place != PLACE_NONE) return load_into(e, result, input_of(node, 0));
      return arm64_move(e->a, result, word_input(e, node, 0));
    case IR_FLOAT_TO_BITS: return load_into(e, result, input_of(node, 0));
    default: assert(!"this target has no instructions for a pure operation");
  }
}
