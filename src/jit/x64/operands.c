// Getting values from where the allocator has them to where an instruction wants them.
#include "jit/x64/emitter.h"

static X64Operand place_of(Located value) {
  if (value.place >= 0) return in_register((Register)value.place);
  assert(value.node->allocation->is_spilled);
  return frame_word(value.node->allocation->spill_slot);
}

static X64Operand float_constant(Emitter *e, uint64_t bits) {
  uintptr_t *place = word_map_place(e->arena, &e->float_indexes, bits, 0);
  if (!*place) {
    VECTOR_PUSH(e->arena, e->floats, ARENA_NEW(e->arena, FloatConstant, 1));
    e->floats.items[e->floats.count - 1]->bits = bits;
    *place = (uintptr_t)e->floats.count;
  }
  return at_label(&e->floats.items[*place - 1]->label);
}

bool is_immediate(Located value) {
  const Node *node = value.node;
  return node->op == IR_UNDEFINED || (ir_is_constant(node) && fits_in_32_bits(node->integer));
}

void load_into(Emitter *e, Register which, Located value) {
  const Node *node = value.node;
  if (value.place != PLACE_NONE) return x64_move(e->a, in_register(which), place_of(value));
  switch (node->op) {
    case IR_CONSTANT:
      if (which < XMM0) return x64_load_immediate(e->a, which, node->integer);
      if (node->integer == 0) return x64(e->a, X64_FLOAT_XOR, which, in_register(which));
      return x64(e->a, X64_FLOAT_LOAD, which, float_constant(e, (uint64_t)node->integer));
    case IR_SYMBOL: return x64_load_symbol(e->a, which, node->symbol);
    case IR_BASE: return x64_move(e->a, in_register(which), in_register(FRAME_BASE));
    case IR_ISOLATE_FIELD:
      return x64(e->a, X64_ADDRESS, which, isolate_field((IsolateFieldId)node->integer));
    default: return;
  }
}

Register register_of(Emitter *e, Located value, Register scratch) {
  if (value.place >= 0) return (Register)value.place;
  if (value.node->op == IR_BASE) return FRAME_BASE;
  load_into(e, scratch, value);
  return scratch;
}

X64Operand operand_of(Emitter *e, Located value, Register scratch) {
  if (value.place != PLACE_NONE) return place_of(value);
  if (scratch >= XMM0) return float_constant(e, (uint64_t)value.node->integer);
  return in_register(register_of(e, value, scratch));
}

X64Operand address_of(Emitter *e, const Node *node, Located base, Located index) {
  X64Operand address = base.node->op == IR_ISOLATE_FIELD
                           ? isolate_field((IsolateFieldId)base.node->integer)
                           : at(register_of(e, base, SCRATCH), 0);
  address.offset += node->offset;
  if (!index.node) return address;
  address.index = register_of(e, index, OTHER_SCRATCH);
  address.scale = node->scale;
  if (address.index != OTHER_SCRATCH) return address;
  x64(e->a, X64_ADDRESS, SCRATCH, address);
  return at(SCRATCH, 0);
}

void store_value(Emitter *e, X64Operand to, int width, Located value) {
  const Node *node = value.node;
  if (is_immediate(value)) return x64_immediate(e->a, X64_STORE, width, to, (int32_t)node->integer);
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
  if (node->allocation->result >= 0)
    x64_move(e->a, in_register(result_of(node)), in_register(from));
}

void emit_move(Emitter *e, Move move) {
  if (move.to.place >= 0) return load_into(e, (Register)move.to.place, move.from);
  store_value(e, place_of(move.to), 8, move.from);
}

static bool are_in_one_place(Located a, Located b) {
  if (a.place != b.place || a.place == PLACE_NONE) return false;
  return a.place >= 0 || a.node->allocation->spill_slot == b.node->allocation->spill_slot;
}

static bool is_read_by_others(const Move *moves, int count, int index) {
  for (int i = 0; i < count; i++) {
    if (i != index && are_in_one_place(moves[i].from, moves[index].to)) return true;
  }
  return false;
}

void emit_parallel_moves(Emitter *e, const Move *given, int count) {
  Move *moves = arena_copy(e->arena, given, (size_t)count * sizeof *given);
  while (count > 0) {
    int before = count;
    for (int i = count; i-- > 0;) {
      if (is_read_by_others(moves, count, i)) continue;
      if (!are_in_one_place(moves[i].to, moves[i].from)) emit_move(e, moves[i]);
      moves[i] = moves[--count];
    }
    if (count < before) continue;
    // Only cycles are left. One is opened by setting a value aside.
    Located blocked = moves[0].to;
    load_into(e, SCRATCH, blocked);
    for (int i = 0; i < count; i++) {
      if (are_in_one_place(moves[i].from, blocked)) moves[i].from.place = SCRATCH;
    }
  }
}

SlowPath *add_slow_path(Emitter *e, const Node *node, void (*emit)(Emitter *, SlowPath *)) {
  SlowPath *slow_path = ARENA_NEW(e->arena, SlowPath, 1);
  slow_path->node = node;
  slow_path->emit = emit;
  VECTOR_PUSH(e->arena, e->slow_paths, slow_path);
  return slow_path;
}
