// The nodes on vectors. With AVX2 a vector is a whole YMM register, of four lanes; otherwise it is
// an XMM register, of two, and only SSE2 is used. A vector is always in a register.
//
// Some processors are slow to run an SSE instruction while the upper half of any YMM register is in
// use. So from the first vector to VECTORS_END, code for AVX2 has only instructions in VEX form.
#include "jit/x64/instructions.h"

enum { SSE2_LANE_COUNT = 2, AVX2_LANE_COUNT = 4 };

int x64_lane_count(ProcessorFeatures features) {
  return features & FEATURE_AVX2 ? AVX2_LANE_COUNT : SSE2_LANE_COUNT;
}

// The form for an instruction on a whole vector. Asking for it notes what the code then needs.
static VectorForm whole_form(Emitter *e) {
  if (e->graph->lane_count == SSE2_LANE_COUNT) return VECTOR_SSE2;
  e->a->output->features |= FEATURE_AVX2;
  return VECTOR_VEX_256;
}

static VectorForm lower_half_form(Emitter *e) {
  return whole_form(e) == VECTOR_SSE2 ? VECTOR_SSE2 : VECTOR_VEX_128;
}

static Register vector_input(const Node *node, int index) {
  assert(input_of(node, index).place >= XMM0);
  return (Register)input_of(node, index).place;
}

void x64_copy_vector(Emitter *e, Register to, Register from) {
  if (to != from) x64_vector(e->a, X64_VECTOR_COPY, whole_form(e), to, to, in_register(from));
}

static void spread(Emitter *e, const Node *node) {
  Located value = input_of(node, 0);
  Register result = result_of(node);
  VectorForm half = lower_half_form(e);
  if (ir_is_constant(value.node) && value.node->integer == 0)
    return x64_vector(e->a, X64_VECTOR_XOR, half, result, result, in_register(result));
  X64Operand from = in_register(result);
  if (value.place >= XMM0) {
    from = in_register((Register)value.place);
  } else {
    x64_vector(e->a, X64_VECTOR_FROM_WORD, half, result, result, operand_of(e, value, SCRATCH));
  }
  if (half != VECTOR_SSE2)
    return x64_vector(e->a, X64_VECTOR_SPREAD, VECTOR_VEX_256, result, result, from);
  x64_vector_shuffle(e->a, half, result, (Register)from.base, SHUFFLE_LOW_WORD);
}

static X64Vector instruction_for(IrOp lane_op) {
  switch (lane_op) {
    case IR_ADD: return X64_VECTOR_ADD;
    case IR_SUBTRACT: return X64_VECTOR_SUBTRACT;
    case IR_AND:
    case IR_FLOAT_AND: return X64_VECTOR_AND;
    case IR_OR: return X64_VECTOR_OR;
    case IR_XOR:
    case IR_FLOAT_XOR: return X64_VECTOR_XOR;
    case IR_FLOAT_ADD: return X64_VECTOR_FLOAT_ADD;
    case IR_FLOAT_SUBTRACT: return X64_VECTOR_FLOAT_SUBTRACT;
    case IR_FLOAT_MULTIPLY: return X64_VECTOR_FLOAT_MULTIPLY;
    default: assert(lane_op == IR_FLOAT_DIVIDE); return X64_VECTOR_FLOAT_DIVIDE;
  }
}

// An SSE2 instruction overwrites its left operand, so that is first copied to the result's
// register.
static void lanewise(Emitter *e, const Node *node) {
  Register result = result_of(node), left = vector_input(node, 0), right = vector_input(node, 1);
  VectorForm form = whole_form(e);
  if (form == VECTOR_SSE2 && left != result) {
    if (right == result) {
      x64_copy_vector(e, FLOAT_SCRATCH, right);
      right = FLOAT_SCRATCH;
    }
    x64_copy_vector(e, result, left);
    left = result;
  }
  x64_vector(e->a, instruction_for((IrOp)node->lane_op), form, result, left, in_register(right));
}

static void lanewise_shift(Emitter *e, const Node *node) {
  Register result = result_of(node), from = vector_input(node, 0);
  VectorForm form = whole_form(e);
  if (form == VECTOR_SSE2) {
    x64_copy_vector(e, result, from);
    from = result;
  }
  x64_vector_shift(e->a, form, node->lane_op == IR_SHIFT_LEFT, result, from,
                   (int)node->inputs[1]->integer);
}

static void lane(Emitter *e, const Node *node) {
  Register from = vector_input(node, 0);
  int64_t index = node->inputs[1]->integer;
  VectorForm half = lower_half_form(e);
  if (index >= SSE2_LANE_COUNT) {
    x64_vector_upper_half(e->a, FLOAT_SCRATCH, from);
    from = FLOAT_SCRATCH;
  }
  if (index % SSE2_LANE_COUNT) {
    x64_vector_shuffle(e->a, half, FLOAT_SCRATCH, from, SHUFFLE_HIGH_WORD);
    from = FLOAT_SCRATCH;
  }
  x64_vector(e->a, X64_VECTOR_TO_WORD, half, from, from, in_register(result_of(node)));
}

void x64_emit_vector_node(Emitter *e, const Node *node) {
  Register result = result_of(node);
  switch (node->op) {
    case IR_VECTOR_LOAD:
      return x64_vector(e->a, X64_VECTOR_LOAD, whole_form(e), result, result,
                        address_of(e, node, 1));
    case IR_VECTOR_STORE: {
      Register value = vector_input(node, 2);
      return x64_vector(e->a, X64_VECTOR_STORE, whole_form(e), value, value,
                        address_of(e, node, 1));
    }
    case IR_SPREAD: return spread(e, node);
    case IR_LANEWISE: return lanewise(e, node);
    case IR_LANEWISE_SHIFT: return lanewise_shift(e, node);
    case IR_LANEWISE_ROOT:
      return x64_vector(e->a, X64_VECTOR_FLOAT_ROOT, whole_form(e), result, result,
                        in_register(vector_input(node, 0)));
    case IR_LANE: return lane(e, node);
    default:
      assert(node->op == IR_VECTORS_END);
      if (whole_form(e) != VECTOR_SSE2) x64_clear_upper_halves(e->a);
  }
}
