// The nodes that read, write, search and make objects and stack slots.
#include "jit/x64/emitter.h"

static void load(Emitter *e, const Node *node) {
  X64Operand address = address_of(e, node, input_of(node, 0), input_of(node, 1));
  if (node->type == TYPE_FLOAT) return x64(e->a, X64_FLOAT_LOAD, result_of(node), address);
  X64Instruction instruction = node->width == 1   ? X64_LOAD_BYTE
                               : node->width == 2 ? X64_LOAD_HALF
                                                  : X64_LOAD;
  x64_sized(e->a, instruction, node->width, result_of(node), address);
}

static void load_isolate(Emitter *e) { x64(e->a, X64_ADDRESS, RDI, isolate_field(ISOLATE_SELF)); }

// ---- The heap ----

enum { BARRIER_CELLS, BARRIER_INDEX, BARRIER_HOLDER, BARRIER_TAG, BARRIER_PAYLOAD };

static void record_store(Emitter *e, SlowPath *slow_path) {
  const Node *node = slow_path->node;
  Located tag = input_of(node, BARRIER_TAG), index = input_of(node, BARRIER_INDEX);
  if (!ir_is_constant(tag.node)) {
    x64_immediate(e->a, X64_COMPARE, 1, operand_of(e, tag, SCRATCH), TAG_STRING);
    x64_jump(e->a, ON_BELOW, &slow_path->resume);
  }
  Register stored = register_of(e, input_of(node, BARRIER_PAYLOAD), SCRATCH);
  x64(e->a, X64_LOAD_BYTE, OTHER_SCRATCH, isolate_field(ISOLATE_HARMLESS_MARKS));
  x64_sized(e->a, X64_TEST, 1, OTHER_SCRATCH, FIELD(stored, Object, marks));
  x64_jump(e->a, ON_NOT_EQUAL, &slow_path->resume);
  save_registers(e, node);
  if (node->inputs[BARRIER_CELLS]) {
    x64(e->a, X64_ADDRESS, RCX, address_of(e, node, input_of(node, BARRIER_CELLS), index));
  } else {
    x64_load_immediate(e->a, RCX, 0);
  }
  load_isolate(e);
  load_saved(e, RSI, input_of(node, BARRIER_HOLDER));
  load_saved(e, RDX, input_of(node, BARRIER_PAYLOAD));
  call_and_restore(e, node, HELPER_RECORD_STORE);
}

static void barrier(Emitter *e, const Node *node) {
  SlowPath *slow_path = add_slow_path(e, node, record_store);
  Register holder = register_of(e, input_of(node, BARRIER_HOLDER), SCRATCH);
  x64_immediate(e->a, X64_TEST, 1, FIELD(holder, Object, marks), MARK_BARRIER);
  x64_jump(e->a, ON_NOT_EQUAL, &slow_path->start);
  x64_bind(e->a, &slow_path->resume);
}

static void allocate_slowly(Emitter *e, SlowPath *slow_path) {
  const Node *node = slow_path->node;
  save_registers(e, node);
  load_isolate(e);
  x64_load_immediate(e->a, RSI, node->integer);
  x64_load_immediate(e->a, RDX, node->offset);
  call_and_restore(e, node, HELPER_ALLOCATE);
  take_result(e, node, SCRATCH);
}

static void allocate(Emitter *e, const Node *node) {
  SlowPath *slow_path = add_slow_path(e, node, allocate_slowly);
  Register cell = result_of(node);
  X64Operand list = isolate_field(ISOLATE_FREE_CELLS);
  list.offset += (int32_t)(small_size_class((size_t)node->offset) * sizeof(FreeCell *));
  x64(e->a, X64_LOAD, cell, list);
  x64(e->a, X64_TEST, cell, in_register(cell));
  x64_jump(e->a, ON_EQUAL, &slow_path->start);
  x64(e->a, X64_LOAD, SCRATCH, FIELD(cell, FreeCell, next));
  x64(e->a, X64_STORE, SCRATCH, list);
  _Static_assert(offsetof(Object, marks) == offsetof(Object, kind) + 1, "one store sets both");
  x64_immediate(e->a, X64_STORE, 2, FIELD(cell, Object, kind), (int32_t)node->integer);
  x64_bind(e->a, &slow_path->resume);
}

static void pay_charges(Emitter *e, SlowPath *slow_path) {
  save_registers(e, slow_path->node);
  load_isolate(e);
  call_and_restore(e, slow_path->node, HELPER_PAY_CHARGES);
}

static void charge(Emitter *e, const Node *node) {
  SlowPath *slow_path = add_slow_path(e, node, pay_charges);
  x64_immediate(e->a, X64_SUBTRACT, 4, isolate_field(ISOLATE_CHARGES_LEFT), (int32_t)node->integer);
  x64_jump(e->a, ON_SIGN, &slow_path->start);
  x64_bind(e->a, &slow_path->resume);
}

// ---- Shapes ----

static int32_t key_offset(size_t slot, size_t member) {
  return (int32_t)(offsetof(Shape, keys) + slot * sizeof(Key) + member);
}

// OTHER_SCRATCH holds twice the slot.
static X64Operand key_member(Register shape, size_t member) {
  return at_index(shape, OTHER_SCRATCH, 3, key_offset(0, member));
}

static void find_by_content(Emitter *e, SlowPath *slow_path) {
  const Node *node = slow_path->node;
  save_registers(e, node);
  load_saved(e, RDI, input_of(node, 0));
  load_saved(e, RSI, input_of(node, 1));
  call_and_restore(e, node, HELPER_FIND_STRING);
  take_result(e, node, SCRATCH);
}

static void load_hash(Emitter *e, Register which, Located string) {
  if (string.node->op == IR_SYMBOL) {
    x64_load_symbol(e->a, which, (Symbol){SYMBOL_STRING_HASH, string.node->symbol.index});
  } else {
    x64_sized(e->a, X64_LOAD, 4, which, FIELD(register_of(e, string, which), String, hash));
  }
}

// OTHER_SCRATCH only if the shape is a symbol, as that of a new table is.
static Register shape_register(Emitter *e, const Node *node) {
  return register_of(e, input_of(node, 0), OTHER_SCRATCH);
}

// Starts a loop over the keys of the bucket whose head is in `slot`. A jump to `next` takes another
// key, and the skip that this returns is taken when there is none.
static uint32_t walk_bucket(Assembler *a, Register shape, Register slot, Label *next) {
  uint32_t first = x64_skip(a, ALWAYS_TAKEN);
  x64_bind(a, next);
  x64_sized(a, X64_LOAD, 4, slot, key_member(shape, offsetof(Key, next)));
  x64_land(a, first);
  x64_immediate(a, X64_SUBTRACT, 8, in_register(slot), 1);
  uint32_t is_absent = x64_skip(a, ON_SIGN);
  x64(a, X64_ADDRESS, OTHER_SCRATCH, at_index(slot, slot, 0, 0));
  return is_absent;
}

// shape_find_string(), as far as it goes by address.
static void probe(Emitter *e, const Node *node, SlowPath *by_content) {
  Assembler *a = e->a;
  Located string = input_of(node, 1);
  Register slot = result_of(node), shape = shape_register(e, node);
  if (shape == OTHER_SCRATCH) return x64_jump(a, ALWAYS_TAKEN, &by_content->start);
  load_hash(e, SCRATCH, string);
  if (string.node->op != IR_SYMBOL) {
    x64_sized(a, X64_TEST, 4, SCRATCH, in_register(SCRATCH));
    x64_jump(a, ON_EQUAL, &by_content->start);
  }
  x64(a, X64_LOAD_SIGNED, slot, FIELD(shape, Shape, bucket_bits));
  x64(a, X64_OR, slot, in_register(SCRATCH));
  x64_sized(a, X64_LOAD, 4, slot, at_index(shape, slot, 2, 0));
  x64_immediate(a, X64_STORE, 1, in_register(SCRATCH), TAG_STRING);
  Label next = {0};
  uint32_t is_absent = walk_bucket(a, shape, slot, &next);
  x64_sized(a, X64_COMPARE, 4, SCRATCH, key_member(shape, offsetof(Key, check)));
  x64_jump(a, ON_NOT_EQUAL, &next);
  x64(a, X64_COMPARE, register_of(e, string, SCRATCH), key_member(shape, offsetof(Key, as)));
  x64_jump(a, ON_NOT_EQUAL, &by_content->start);
  x64_land(a, is_absent);
}

static void probe_after_hint(Emitter *e, SlowPath *slow_path) {
  SlowPath *by_content = add_slow_path(e, slow_path->node, find_by_content);
  by_content->resume = slow_path->resume;
  probe(e, slow_path->node, by_content);
}

static void find_slot(Emitter *e, const Node *node) {
  Assembler *a = e->a;
  SlowPath *slow_path =
      add_slow_path(e, node, node->offset < 0 ? find_by_content : probe_after_hint);
  if (node->offset < 0) {
    probe(e, node, slow_path);
  } else {
    size_t hint = (size_t)node->offset;
    Register shape = shape_register(e, node), string = register_of(e, input_of(node, 1), SCRATCH);
    x64_immediate(a, X64_COMPARE, 4, FIELD(shape, Shape, count), node->offset);
    x64_jump(a, ON_BELOW_EQUAL, &slow_path->start);
    x64(a, X64_COMPARE, string, at(shape, key_offset(hint, offsetof(Key, as))));
    x64_jump(a, ON_NOT_EQUAL, &slow_path->start);
    x64_immediate(a, X64_COMPARE, 1, at(shape, key_offset(hint, offsetof(Key, check))), TAG_STRING);
    x64_jump(a, ON_NOT_EQUAL, &slow_path->start);
    x64_load_immediate(a, result_of(node), node->offset);
  }
  x64_bind(a, &slow_path->resume);
}

// shape_hash_bits(), and the chain of its bucket.
static void find_key(Emitter *e, const Node *node) {
  Assembler *a = e->a;
  Located bits = input_of(node, 1), tag = input_of(node, 2);
  Register slot = result_of(node), shape = (Register)input_of(node, 0).place;
  x64(a, X64_LOAD_SIGNED, SCRATCH, FIELD(shape, Shape, bucket_bits));
  load_into(e, slot, bits);
  x64(a, X64_AND, slot, in_register(SCRATCH));
  x64_load_immediate(a, OTHER_SCRATCH, (int64_t)KEY_HASH_MULTIPLIER);
  x64(a, X64_MULTIPLY, slot, in_register(OTHER_SCRATCH));
  x64_swap_bytes(a, slot);
  apply_to(e, X64_ADD, slot, bits);
  x64(a, X64_OR, slot, in_register(SCRATCH));
  x64_sized(a, X64_LOAD, 4, slot, at_index(shape, slot, 2, 0));
  Label next = {0};
  uint32_t is_absent = walk_bucket(a, shape, slot, &next);
  x64(a, X64_COMPARE, register_of(e, bits, SCRATCH), key_member(shape, offsetof(Key, as)));
  x64_jump(a, ON_NOT_EQUAL, &next);
  x64_sized(a, X64_COMPARE, 1, register_of(e, tag, SCRATCH),
            key_member(shape, offsetof(Key, check)));
  x64_jump(a, ON_NOT_EQUAL, &next);
  x64_land(a, is_absent);
}

// ---- Lookup caches ----

static void compare_entry(Emitter *e, const Node *node) {
  Symbol atom_id = {SYMBOL_ATOM_ID, node->inputs[1]->symbol.index};
  x64_immediate_symbol(e->a, X64_COMPARE, 4, FIELD(result_of(node), LookupEntry, atom_id), atom_id);
}

static void look_further(Emitter *e, SlowPath *slow_path) {
  const Node *node = slow_path->node;
  Register entry = result_of(node);
  x64_immediate(e->a, X64_COMPARE, 4, FIELD(entry, LookupEntry, atom_id), 0);
  uint32_t is_free = x64_skip(e->a, ON_EQUAL);
  x64_immediate(e->a, X64_ADD, 8, in_register(entry), sizeof(LookupEntry));
  compare_entry(e, node);
  x64_jump(e->a, ON_NOT_EQUAL, &slow_path->start);
  x64_jump(e->a, ALWAYS_TAKEN, &slow_path->resume);
  x64_land(e->a, is_free);
  save_registers(e, node);
  load_isolate(e);
  load_saved(e, RSI, input_of(node, 0));
  load_saved(e, RDX, input_of(node, 1));
  call_and_restore(e, node, HELPER_LOOKUP_ENTRY);
  take_result(e, node, SCRATCH);
}

static void look_up(Emitter *e, const Node *node) {
  SlowPath *slow_path = add_slow_path(e, node, look_further);
  Register entry = result_of(node);
  x64(e->a, X64_LOAD, entry, FIELD(register_of(e, input_of(node, 0), SCRATCH), Table, shape));
  x64(e->a, X64_LOAD, entry, FIELD(entry, Shape, lookup_cache));
  load_hash(e, SCRATCH, input_of(node, 1));
  x64_sized(e->a, X64_AND, 4, SCRATCH, FIELD(entry, LookupCache, offset_mask));
  x64(e->a, X64_ADDRESS, entry, at_index(entry, SCRATCH, 0, offsetof(LookupCache, entries)));
  compare_entry(e, node);
  x64_jump(e->a, ON_NOT_EQUAL, &slow_path->start);
  x64_bind(e->a, &slow_path->resume);
}

// ---- Runs of values ----

static void compare_tag_with_nil(Emitter *e, const Node *node) {
  load_into(e, SCRATCH, input_of(node, 0));
  x64(e->a, X64_SUBTRACT, SCRATCH, in_register(result_of(node)));
  x64_immediate(e->a, X64_COMPARE, 1, at(SCRATCH, -1), TAG_NIL);
}

// The slots past SLOTS_IN_ORDER, as table_traverse() takes them. The result's register holds that
// number to start from the last slot, and otherwise one more than the slot that was taken before.
static void skip_nils_downward(Emitter *e, SlowPath *slow_path) {
  const Node *node = slow_path->node;
  Register index = result_of(node);
  Label again = {0};
  x64_immediate(e->a, X64_SUBTRACT, 8, in_register(index), 1);
  x64_immediate(e->a, X64_COMPARE, 8, in_register(index), SLOTS_IN_ORDER);
  uint32_t is_first = x64_skip(e->a, ON_BELOW);
  apply_to(e, X64_COMPARE, index, input_of(node, 2));
  uint32_t is_within = x64_skip(e->a, ON_BELOW_EQUAL);
  x64_land(e->a, is_first);
  load_into(e, index, input_of(node, 2));
  x64_land(e->a, is_within);
  x64_bind(e->a, &again);
  x64_immediate(e->a, X64_COMPARE, 8, in_register(index), SLOTS_IN_ORDER);
  uint32_t at_end = x64_skip(e->a, ON_BELOW_EQUAL);
  x64_immediate(e->a, X64_SUBTRACT, 8, in_register(index), 1);
  compare_tag_with_nil(e, node);
  x64_jump(e->a, ON_EQUAL, &again);
  x64_jump(e->a, ALWAYS_TAKEN, &slow_path->resume);
  x64_land(e->a, at_end);
  load_into(e, index, input_of(node, 2));
}

static void skip_nils(Emitter *e, const Node *node) {
  Register index = result_of(node);
  Label again = {0};
  SlowPath *downward = node->integer ? add_slow_path(e, node, skip_nils_downward) : NULL;
  load_into(e, index, input_of(node, 1));
  uint32_t first = x64_skip(e->a, ALWAYS_TAKEN);
  x64_bind(e->a, &again);
  x64_immediate(e->a, X64_ADD, 8, in_register(index), 1);
  x64_land(e->a, first);
  if (downward) {
    x64_immediate(e->a, X64_COMPARE, 8, in_register(index), SLOTS_IN_ORDER);
    x64_jump(e->a, ON_ABOVE_EQUAL, &downward->start);
  }
  apply_to(e, X64_COMPARE, index, input_of(node, 2));
  uint32_t at_end = x64_skip(e->a, ON_ABOVE_EQUAL);
  compare_tag_with_nil(e, node);
  x64_jump(e->a, ON_EQUAL, &again);
  x64_land(e->a, at_end);
  if (downward) x64_bind(e->a, &downward->resume);
}

// SCRATCH counts words, two to a slot.
static void move_values(Emitter *e, const Node *node) {
  Assembler *a = e->a;
  Register to = register_of(e, input_of(node, 0), SCRATCH),
           from = register_of(e, input_of(node, 1), SCRATCH);
  Label again = {0};
  x64_load_immediate(a, SCRATCH, 0);
  uint32_t first = x64_skip(a, ALWAYS_TAKEN);
  x64_bind(a, &again);
  x64(a, X64_LOAD, OTHER_SCRATCH, at_index(from, SCRATCH, 3, offsetof(Value, as)));
  x64(a, X64_STORE, OTHER_SCRATCH, at_index(to, SCRATCH, 3, offsetof(Value, as)));
  x64(a, X64_LOAD_BYTE, OTHER_SCRATCH, at_index(from, SCRATCH, 3, offsetof(Value, tag)));
  x64_sized(a, X64_STORE, 1, OTHER_SCRATCH, at_index(to, SCRATCH, 3, offsetof(Value, tag)));
  x64_immediate(a, X64_ADD, 8, in_register(SCRATCH), 2);
  x64_land(a, first);
  Register count = register_of(e, input_of(node, 2), OTHER_SCRATCH);
  x64(a, X64_ADDRESS, OTHER_SCRATCH, at_index(count, count, 0, 0));
  x64(a, X64_COMPARE, SCRATCH, in_register(OTHER_SCRATCH));
  x64_jump(a, ON_LESS, &again);
}

static void fill_missing(Emitter *e, SlowPath *slow_path) {
  const Node *node = slow_path->node;
  Label again = {0};
  x64_multiply_immediate(e->a, SCRATCH, operand_of(e, input_of(node, 0), SCRATCH), sizeof(Value));
  x64_bind(e->a, &again);
  x64_immediate(e->a, X64_STORE, 1,
                at_index(FRAME_BASE, SCRATCH, 0, node->offset + (int)offsetof(Value, tag)),
                TAG_NIL);
  x64_immediate(e->a, X64_ADD, 8, in_register(SCRATCH), sizeof(Value));
  x64_immediate(e->a, X64_COMPARE, 8, in_register(SCRATCH), (int32_t)node->integer << SLOT_SHIFT);
  x64_jump(e->a, ON_LESS, &again);
}

static void fill_nil(Emitter *e, const Node *node) {
  SlowPath *slow_path = add_slow_path(e, node, fill_missing);
  x64_immediate(e->a, X64_COMPARE, 8, operand_of(e, input_of(node, 0), SCRATCH),
                (int32_t)node->integer);
  x64_jump(e->a, ON_LESS, &slow_path->start);
  x64_bind(e->a, &slow_path->resume);
}

void emit_object_node(Emitter *e, const Node *node) {
  switch (node->op) {
    case IR_LOAD: return load(e, node);
    case IR_STORE:
      return store_value(e, address_of(e, node, input_of(node, 0), input_of(node, 1)), node->width,
                         input_of(node, 2));
    case IR_BARRIER: return barrier(e, node);
    case IR_ALLOCATE: return allocate(e, node);
    case IR_CHARGE: return charge(e, node);
    case IR_FIND_SLOT: return find_slot(e, node);
    case IR_FIND_KEY: return find_key(e, node);
    case IR_LOOKUP: return look_up(e, node);
    case IR_NEXT: return skip_nils(e, node);
    case IR_MOVE_VALUES: return move_values(e, node);
    default: return fill_nil(e, node);
  }
}
