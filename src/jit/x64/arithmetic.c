// The pure nodes: arithmetic on integers and floats, and conversions.
//
// Most instructions of x86-64 overwrite their left operand. So the left operand is first copied to
// the result's register, unless the allocator has managed to put it there. Each float operation is
// one SSE2 instruction with its own rounding; none is ever fused with another.
#include "jit/x64/instructions.h"

static bool is_in_register(Located value) { return value.place >= 0 || value.node->op == IR_BASE; }

// LEA adds into a third register, which saves the copy. Returns whether it could be used.
static bool add_by_address(Emitter *e, Register result, Located left, Located right) {
  if (!is_in_register(left) || left.place == (Place)result) return false;
  Register base = register_of(e, left, SCRATCH);
  if (is_immediate(right)) {
    x64(e->a, X64_ADDRESS, result, at(base, (int32_t)right.node->integer));
  } else if (right.place >= 0) {
    x64(e->a, X64_ADDRESS, result, at_index(base, (Register)right.place, 0, 0));
  }
  return is_immediate(right) || right.place >= 0;
}

static void binary(Emitter *e, const Node *node, X64Instruction instruction) {
  Located left = input_of(node, 0), right = input_of(node, 1);
  Register result = result_of(node), scratch = result >= XMM0 ? FLOAT_SCRATCH : SCRATCH;
  if (right.place == (Place)result && ir_properties(node) & IR_COMMUTES) {
    right = left;
    left = input_of(node, 1);
  }
  if (node->op == IR_ADD && add_by_address(e, result, left, right)) return;
  if (node->op == IR_MULTIPLY && is_immediate(right)) {
    return x64_multiply_immediate(e->a, result, operand_of(e, left, SCRATCH),
                                  (int32_t)right.node->integer);
  }
  if (node->op == IR_SUBTRACT && right.place == (Place)result && left.place != right.place) {
    x64_unary(e->a, X64_NEGATE, 8, in_register(result));
    return apply_to(e, X64_ADD, result, left);
  }
  // Copying the left operand must not destroy the right one.
  Register work = right.place == (Place)result && left.place != right.place ? scratch : result;
  load_into(e, work, left);
  if (instruction == X64_FLOAT_AND || instruction == X64_FLOAT_XOR) {
    // From memory these would read 16 bytes.
    x64(e->a, instruction, work, in_register(register_of(e, right, FLOAT_SCRATCH)));
  } else if (result >= XMM0 || node->op == IR_MULTIPLY) {
    x64(e->a, instruction, work,
        operand_of(e, right, result >= XMM0 ? FLOAT_SCRATCH : OTHER_SCRATCH));
  } else if (node->op == IR_AND && is_narrow_symbol(right.node)) {
    // Writing the low half of a register clears the high half, as the symbol's zeros would.
    x64_immediate_symbol(e->a, X64_AND, in_register(work), right.node->symbol);
  } else {
    apply_to(e, instruction, work, right);
  }
  take_result(e, node, work);
}

static void shift(Emitter *e, const Node *node, X64Unary instruction) {
  Located bits = input_of(node, 0), distance = input_of(node, 1);
  Register result = result_of(node);
  if (ir_is_constant(distance.node)) {
    load_into(e, result, bits);
    return x64_shift_immediate(e->a, instruction, result, (int)(distance.node->integer & 63));
  }
  load_into(e, SCRATCH, bits);
  load_into(e, RCX, distance);
  x64_unary(e->a, instruction, 8, in_register(SCRATCH));
  take_result(e, node, SCRATCH);
}

// Leaves the right operand in OTHER_SCRATCH and the left one in RAX.
static void load_wide_operands(Emitter *e, const Node *node) {
  load_into(e, OTHER_SCRATCH, input_of(node, 1));
  load_into(e, RAX, input_of(node, 0));
}

// The division of operands that are negative or need more than 32 bits.
static void divide_long(Emitter *e, SlowPath *slow_path) {
  Assembler *a = e->a;
  X64Operand divisor = in_register(OTHER_SCRATCH);
  x64_sized(a, X64_XOR, 4, RDX, in_register(RDX));
  if (slow_path->node->op == IR_DIVIDE_UNSIGNED) return x64_unary(a, X64_DIVIDE, 8, divisor);

  // The processor traps on INT64_MIN / -1.
  x64_immediate(a, X64_COMPARE, 8, divisor, -1);
  uint32_t is_ordinary = x64_skip(a, ON_NOT_EQUAL);
  x64_unary(a, X64_NEGATE, 8, in_register(RAX));
  x64_jump(a, ALWAYS_TAKEN, &slow_path->resume);
  x64_land(a, is_ordinary);
  x64_extend_sign(a);
  x64_unary(a, X64_DIVIDE_SIGNED, 8, divisor);

  // It rounds toward zero, which is up if there is a remainder whose sign is not the divisor's.
  x64(a, X64_TEST, RDX, in_register(RDX));
  x64_jump(a, ON_EQUAL, &slow_path->resume);
  x64(a, X64_LOAD, SCRATCH, in_register(RDX));
  x64(a, X64_XOR, SCRATCH, divisor);
  x64_jump(a, ON_NO_SIGN, &slow_path->resume);
  x64_immediate(a, X64_SUBTRACT, 8, in_register(RAX), 1);
  x64(a, X64_ADD, RDX, divisor);
}

// Dividing 32 bits takes a third of the time, so that is done whenever both operands fit. It leaves
// the quotient in RAX and the remainder in RDX.
static void divide(Emitter *e, const Node *node) {
  SlowPath *slow_path = emitter_add_slow_path(e, node, divide_long);
  load_wide_operands(e, node);
  x64(e->a, X64_LOAD, RDX, in_register(RAX));
  x64(e->a, X64_OR, RDX, in_register(OTHER_SCRATCH));
  x64_shift_immediate(e->a, X64_SHIFT_RIGHT, RDX, 32);
  x64_jump(e->a, ON_NOT_EQUAL, &slow_path->start);
  x64_unary(e->a, X64_DIVIDE, 4, in_register(OTHER_SCRATCH));
  x64_bind(e->a, &slow_path->resume);
  take_result(e, node, node->op == IR_MODULO ? RDX : RAX);
}

// With SSE2 alone the float is truncated, which is one too high if that has made it greater.
static void round_down(Emitter *e, const Node *node) {
  Assembler *a = e->a;
  Register result = result_of(node);
  if (e->job->features & FEATURE_SSE4_1) {
    a->output->features |= FEATURE_SSE4_1;
    load_into(e, result, input_of(node, 0));
    return x64_round_down(a, result);
  }
  load_into(e, FLOAT_SCRATCH, input_of(node, 0));
  x64(a, X64_TRUNCATE, SCRATCH, in_register(FLOAT_SCRATCH));
  x64(a, X64_FLOAT_XOR, result, in_register(result));
  x64(a, X64_TO_FLOAT, result, in_register(SCRATCH));
  x64(a, X64_FLOAT_COMPARE, result, in_register(FLOAT_SCRATCH));
  uint32_t is_floor = x64_skip(a, ON_BELOW_EQUAL);
  x64_immediate(a, X64_SUBTRACT, 8, in_register(SCRATCH), 1);
  x64(a, X64_TO_FLOAT, result, in_register(SCRATCH));
  x64_land(a, is_floor);
}

void x64_emit_arithmetic(Emitter *e, const Node *node) {
  Assembler *a = e->a;
  Register result = result_of(node);
  switch (node->op) {
    case IR_ADD: return binary(e, node, X64_ADD);
    case IR_SUBTRACT: return binary(e, node, X64_SUBTRACT);
    case IR_MULTIPLY: return binary(e, node, X64_MULTIPLY);
    case IR_AND: return binary(e, node, X64_AND);
    case IR_OR: return binary(e, node, X64_OR);
    case IR_XOR: return binary(e, node, X64_XOR);
    case IR_FLOAT_ADD: return binary(e, node, X64_FLOAT_ADD);
    case IR_FLOAT_SUBTRACT: return binary(e, node, X64_FLOAT_SUBTRACT);
    case IR_FLOAT_MULTIPLY: return binary(e, node, X64_FLOAT_MULTIPLY);
    case IR_FLOAT_DIVIDE: return binary(e, node, X64_FLOAT_DIVIDE);
    case IR_FLOAT_AND: return binary(e, node, X64_FLOAT_AND);
    case IR_FLOAT_XOR: return binary(e, node, X64_FLOAT_XOR);
    case IR_SHIFT_LEFT: return shift(e, node, X64_SHIFT_LEFT);
    case IR_SHIFT_RIGHT: return shift(e, node, X64_SHIFT_RIGHT);
    case IR_SHIFT_SIGNED: return shift(e, node, X64_SHIFT_SIGNED);
    case IR_FLOOR_DIVIDE:
    case IR_MODULO:
    case IR_DIVIDE_UNSIGNED: return divide(e, node);
    case IR_MULTIPLY_HIGH:
      load_wide_operands(e, node);
      x64_unary(a, X64_MULTIPLY_WIDE, 8, in_register(OTHER_SCRATCH));
      return take_result(e, node, RDX);
    case IR_SWAP_BYTES: load_into(e, result, input_of(node, 0)); return x64_swap_bytes(a, result);
    case IR_COMPARE: return x64_emit_compare(e, node);
    case IR_SELECT: return x64_emit_select(e, node);
    // These four write only half of a register, so they would wait for whatever made the other
    // half. Writing all of it first spares them that.
    case IR_FLOAT_ROOT:
      load_into(e, result, input_of(node, 0));
      return x64(a, X64_FLOAT_ROOT, result, in_register(result));
    case IR_TO_SINGLE:
      load_into(e, result, input_of(node, 0));
      return x64(a, X64_TO_SINGLE, result, in_register(result));
    case IR_FROM_SINGLE:
      load_into(e, result, input_of(node, 0));
      return x64(a, X64_FROM_SINGLE, result, in_register(result));
    case IR_TO_FLOAT:
      x64(a, X64_FLOAT_XOR, result, in_register(result));
      return x64(a, X64_TO_FLOAT, result, operand_of(e, input_of(node, 0), SCRATCH));
    case IR_ROUND_DOWN: return round_down(e, node);
    case IR_TRUNCATE:
      return x64(a, X64_TRUNCATE, result, operand_of(e, input_of(node, 0), FLOAT_SCRATCH));
    case IR_FLOAT_FROM_BITS:
    case IR_FLOAT_TO_BITS:
      return x64_move(a, in_register(result), operand_of(e, input_of(node, 0), SCRATCH));
    default: assert(!"this target has no instructions for a pure operation");
  }
}
