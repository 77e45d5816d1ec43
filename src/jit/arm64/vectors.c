// The nodes on vectors. A vector is a whole register of NEON, which every arm64 processor has, and
// it has two lanes. It is always in a register.
#include "jit/arm64/instructions.h"

int arm64_lane_count(ProcessorFeatures features) {
  (void)features;
  return 2;
}

static Register vector_input(const Node *node, int index) {
  assert(input_of(node, index).place >= D0);
  return (Register)input_of(node, index).place;
}

static Arm64Binary instruction_for(IrOp lane_op) {
  switch (lane_op) {
    case IR_ADD: return ARM64_VECTOR_ADD;
    case IR_SUBTRACT: return ARM64_VECTOR_SUBTRACT;
    case IR_AND:
    case IR_FLOAT_AND: return ARM64_VECTOR_AND;
    case IR_OR: return ARM64_VECTOR_OR;
    case IR_XOR:
    case IR_FLOAT_XOR: return ARM64_VECTOR_XOR;
    case IR_FLOAT_ADD: return ARM64_VECTOR_FLOAT_ADD;
    case IR_FLOAT_SUBTRACT: return ARM64_VECTOR_FLOAT_SUBTRACT;
    case IR_FLOAT_MULTIPLY: return ARM64_VECTOR_FLOAT_MULTIPLY;
    default: assert(lane_op == IR_FLOAT_DIVIDE); return ARM64_VECTOR_FLOAT_DIVIDE;
  }
}

void arm64_emit_vector_node(Emitter *e, const Node *node) {
  Assembler *a = e->a;
  Register result = result_of(node);
  switch (node->op) {
    case IR_SPREAD: {
      Register from = register_or_zero(e, input_of(node, 0), SCRATCH);
      return arm64_unary(a, is_float_register(from) ? ARM64_SPREAD_FLOAT : ARM64_SPREAD_WORD,
                         result, from);
    }
    case IR_LANEWISE:
      return arm64(a, instruction_for((IrOp)node->lane_op), result, vector_input(node, 0),
                   vector_input(node, 1));
    case IR_LANEWISE_SHIFT:
      return arm64_vector_shift(a, node->lane_op == IR_SHIFT_LEFT ? SHIFT_LEFT : SHIFT_RIGHT,
                                result, vector_input(node, 0), (int)node->inputs[1]->integer);
    case IR_LANEWISE_ROOT:
      return arm64_unary(a, ARM64_VECTOR_FLOAT_ROOT, result, vector_input(node, 0));
    case IR_LANE:
      return arm64_unary(a, node->inputs[1]->integer ? ARM64_SECOND_LANE : ARM64_FIRST_LANE, result,
                         vector_input(node, 0));
    default: assert(node->op == IR_VECTORS_END);
  }
}
