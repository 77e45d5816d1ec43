// Gets values from where the allocator has them to where an instruction wants them. A value is in a
// register, in its spill slot, or rematerialised. An instruction can hold only a small constant, so
// any other operand that has no register goes through a scratch one.
#include "jit/arm64/instructions.h"

static Arm64Address spill_slot_of(const Node *node) {
  assert(node->allocation->is_spilled);
  return frame_word(node->allocation->spill_slot);
}

// ---- Constants ----

// Far code cannot reach the literals at its end, so it has each beside its load.
void load_literal(Emitter *e, Register which, Literal *literal) {
  Assembler *a = e->a;
  if (!a->is_far) return arm64_load_literal(a, which, &literal->label);
  Label after = {0};
  arm64_jump(a, &after);
  arm64_align(a, sizeof(uint64_t));
  arm64_bind(a, &literal->label);
  arm64_data(a, literal->bits, literal->symbol);
  arm64_bind(a, &after);
  arm64_load_literal(a, which, &literal->label);
}

static void load_data(Emitter *e, Register which, uint64_t bits, Symbol symbol) {
  load_literal(e, which,
               (e->a->is_far ? emitter_add_literal : emitter_share_literal)(e, bits, symbol));
}

void load_constant(Emitter *e, Register which, uint64_t bits) {
  if (is_float_register(which)) {
    if (arm64_try_load_float(e->a, which, bits)) return;
  } else if (arm64_immediate_cost(bits) <= 2) {
    return arm64_load_immediate(e->a, which, bits);
  }
  load_data(e, which, bits, (Symbol){SYMBOL_NONE, 0});
}

// ---- Values ----

void load_into(Emitter *e, Register which, Located value) {
  const Node *node = value.node;
  if (value.place >= 0) return arm64_move(e->a, which, (Register)value.place);
  if (value.place == PLACE_SPILLED) {
    Arm64Access load = is_float_register(which) ? ARM64_FLOAT_LOAD : ARM64_LOAD;
    return arm64_access(e->a, load, which, spill_slot_of(node));
  }
  switch (node->op) {
    case IR_CONSTANT: return load_constant(e, which, (uint64_t)node->integer);
    case IR_SYMBOL: return load_data(e, which, 0, node->symbol);
    case IR_BASE: return arm64_move(e->a, which, FRAME_BASE);
    case IR_ISOLATE_FIELD:
      return arm64_add_offset(e->a, which, ROOT, isolate_field_offset((IsolateFieldId)node->field));
    default: assert(node->op == IR_UNDEFINED);
  }
}

Register register_or_zero(Emitter *e, Located value, Register scratch) {
  const Node *node = value.node;
  if (ir_is_integer(node, TAG_INTEGER)) return INTEGER_TAG;
  if (ir_is_integer(node, TAG_TABLE)) return TABLE_TAG;
  bool is_zero = node->op == IR_UNDEFINED || (ir_is_constant(node) && node->integer == 0);
  return is_zero ? ZERO : register_of(e, value, scratch);
}

void apply(Emitter *e, Arm64Binary instruction, Register result, Register left, Located right) {
  if (ir_is_constant(right.node) && arm64_can_hold(instruction, right.node->integer)) {
    arm64_immediate(e->a, instruction, result, left, right.node->integer);
  } else {
    arm64(e->a, instruction, result, left, register_or_zero(e, right, OTHER_SCRATCH));
  }
}

void take_result(Emitter *e, const Node *node, Register from) {
  if (node->allocation->result >= 0) arm64_move(e->a, result_of(node), from);
}

// SCRATCH and FLOAT_SCRATCH may have a value that is waiting for other moves.
void arm64_emit_move(Emitter *e, Move move) {
  if (move.from.node->type == TYPE_VECTOR) {
    Register from = (Register)move.from.place;
    return arm64(e->a, ARM64_VECTOR_OR, (Register)move.to.place, from, from);
  }
  if (move.to.place >= 0) return load_into(e, (Register)move.to.place, move.from);
  Register from = register_or_zero(e, move.from, OTHER_SCRATCH);
  arm64_access(e->a, is_float_register(from) ? ARM64_FLOAT_STORE : ARM64_STORE, from,
               spill_slot_of(move.to.node));
}

// ---- Addresses ----

void add_offset(Emitter *e, Register result, Register from, int64_t offset) {
  if (arm64_can_add_offset(offset)) return arm64_add_offset(e->a, result, from, (int32_t)offset);
  load_constant(e, THIRD_SCRATCH, (uint64_t)offset);
  arm64(e->a, ARM64_ADD, result, from, THIRD_SCRATCH);
}

static Arm64Address reachable(Emitter *e, Arm64Access access, Arm64Address address) {
  if (arm64_can_reach(access, address)) return address;
  load_constant(e, THIRD_SCRATCH, (uint64_t)(int64_t)address.offset);
  return at_index(address.base, THIRD_SCRATCH, 0);
}

// A node's address without its index.
static Arm64Address base_of(Emitter *e, const Node *node) {
  Located base = input_of(node, 0);
  Arm64Address address = base.node->op == IR_ISOLATE_FIELD
                             ? isolate_field((IsolateFieldId)base.node->field)
                             : at(register_of(e, base, SCRATCH), 0);
  address.offset += node->offset;
  return address;
}

// No instruction takes both an index and an offset, so an index is mostly added first.
Arm64Address address_of(Emitter *e, const Node *node, Arm64Access access) {
  Arm64Address address = base_of(e, node);
  if (!node->inputs[1]) return reachable(e, access, address);
  Register index = register_of(e, input_of(node, 1), THIRD_SCRATCH);
  Arm64Address indexed = at_index(address.base, index, node->scale);
  if (!address.offset && arm64_can_reach(access, indexed)) return indexed;
  arm64_shifted(e->a, ARM64_ADD, SCRATCH, address.base, index, SHIFT_LEFT, node->scale);
  return reachable(e, access, at(SCRATCH, address.offset));
}

Register compute_address(Emitter *e, const Node *node, Register preferred) {
  Arm64Address address = base_of(e, node);
  if (node->inputs[1]) {
    Register index = register_of(e, input_of(node, 1), THIRD_SCRATCH);
    arm64_shifted(e->a, ARM64_ADD, preferred, address.base, index, SHIFT_LEFT, node->scale);
    address.base = preferred;
  }
  if (!address.offset) return address.base;
  add_offset(e, preferred, address.base, address.offset);
  return preferred;
}
