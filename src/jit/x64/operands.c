// Gets values from where the allocator has them to where an instruction wants them. A value is in a
// register, in its spill slot, or rematerialised. x86-64 can often use the last two as they are, as
// a memory operand or an immediate; when it cannot, the value goes through a scratch register.
#include "jit/x64/instructions.h"

static X64Operand place_of(Located value) {
  if (value.place >= 0) return in_register((Register)value.place);
  assert(value.node->allocation->is_spilled);
  return frame_word(value.node->allocation->spill_slot);
}

static X64Operand float_constant(Emitter *e, uint64_t bits) {
  return at_label(&emitter_share_literal(e, bits, (Symbol){SYMBOL_NONE, 0})->label);
}

void load_into(Emitter *e, Register which, Located value) {
  const Node *node = value.node;
  if (value.place == (Place)which) return;
  if (value.place != PLACE_NONE) return x64_move(e->a, in_register(which), place_of(value));
  switch (node->op) {
    case IR_CONSTANT:
      if (which < XMM0) return x64_load_immediate(e->a, which, node->integer);
      if (node->integer == 0) return x64(e->a, X64_FLOAT_XOR, which, in_register(which));
      return x64(e->a, X64_FLOAT_LOAD, which, float_constant(e, (uint64_t)node->integer));
    case IR_SYMBOL: return x64_load_symbol(e->a, which, node->symbol);
    case IR_BASE: return x64_move(e->a, in_register(which), in_register(FRAME_BASE));
    case IR_ISOLATE_FIELD:
      return x64(e->a, X64_ADDRESS, which, isolate_field((IsolateFieldId)node->field));
    default: assert(node->op == IR_UNDEFINED);
  }
}

X64Operand operand_of(Emitter *e, Located value, Register scratch) {
  if (value.place != PLACE_NONE) return place_of(value);
  if (scratch >= XMM0) return float_constant(e, (uint64_t)value.node->integer);
  return in_register(register_of(e, value, scratch));
}

X64Operand address_of(Emitter *e, const Node *node, int index_input) {
  Located base = input_of(node, 0), index = input_of(node, index_input);
  X64Operand address = base.node->op == IR_ISOLATE_FIELD
                           ? isolate_field((IsolateFieldId)base.node->field)
                           : at(register_of(e, base, SCRATCH), 0);
  address.offset += node->offset;
  if (!index.node) return address;
  address.index = register_of(e, index, OTHER_SCRATCH);
  address.scale = node->scale;
  if (address.index != OTHER_SCRATCH) return address;
  // The caller may need OTHER_SCRATCH for the value that it stores or compares.
  x64(e->a, X64_ADDRESS, SCRATCH, address);
  return at(SCRATCH, 0);
}

void store_value(Emitter *e, X64Operand to, int width, Located value) {
  const Node *node = value.node;
  if (is_immediate(value)) return x64_immediate(e->a, X64_STORE, width, to, (int32_t)node->integer);
  if (value.place >= XMM0 && width == 4) return x64(e->a, X64_SINGLE_STORE, value.place, to);
  if (value.place >= XMM0) return x64_move(e->a, to, place_of(value));
  x64_sized(e->a, X64_STORE, width, register_of(e, value, OTHER_SCRATCH), to);
}

void apply_to(Emitter *e, X64Instruction instruction, Register which, Located value) {
  if (is_immediate(value)) {
    x64_immediate(e->a, instruction, 8, in_register(which), (int32_t)value.node->integer);
  } else {
    x64(e->a, instruction, which, operand_of(e, value, OTHER_SCRATCH));
  }
}

void take_result(Emitter *e, const Node *node, Register from) {
  if (node->allocation->result < 0) return;
  x64_move(e->a, in_register(result_of(node)), in_register(from));
}

void x64_emit_move(Emitter *e, Move move) {
  if (move.from.node->type == TYPE_VECTOR)
    return x64_copy_vector(e, (Register)move.to.place, (Register)move.from.place);
  if (move.to.place >= 0) return load_into(e, (Register)move.to.place, move.from);
  store_value(e, place_of(move.to), 8, move.from);
}
