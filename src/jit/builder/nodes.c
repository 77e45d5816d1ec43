// Makes nodes: the rematerialised ones, then computations with their folding, then accesses to
// memory, and last the pairs that are Lua values.
#include "jit/builder/nodes.h"

#include <fenv.h>

#include "jit/builder/effects.h"
#include "model/arithmetic.h"

// Equal rematerialised nodes are one node, so they compare by address.
static Node *rematerialised(const Context *c, IrOp op, IrType type, uint64_t bits) {
  uintptr_t *place =
      word_map_place(c->builder->arena, &c->builder->rematerialised_nodes, bits, op << 8 | type);
  if (!*place) {
    Node *node = ir_new_node(c->builder->graph, op, type, 0);
    node->integer = (int64_t)bits;
    *place = (uintptr_t)node;
  }
  return (Node *)*place;
}

Node *node_word(const Context *c, int64_t integer) {
  uint64_t bits = (uint64_t)integer;
  if (bits >= SMALL_WORD_COUNT) return rematerialised(c, IR_CONSTANT, TYPE_WORD, bits);
  Node **place = &c->builder->small_words[bits];
  if (!*place) {
    *place = ir_new_node(c->builder->graph, IR_CONSTANT, TYPE_WORD, 0);
    (*place)->integer = integer;
  }
  return *place;
}

Node *node_float(const Context *c, double number) {
  return rematerialised(c, IR_CONSTANT, TYPE_FLOAT, (Payload){.number = number}.bits);
}

Node *node_symbol(const Context *c, SymbolKind kind, uint32_t index) {
  Node *node = rematerialised(c, IR_SYMBOL, TYPE_WORD, (uint64_t)index << 32 | kind);
  node->symbol = (Symbol){kind, index};
  return node;
}

Node *node_undefined(const Context *c) { return rematerialised(c, IR_UNDEFINED, TYPE_WORD, 0); }
Node *node_base(const Context *c) { return rematerialised(c, IR_BASE, TYPE_WORD, 0); }

Node *node_isolate_field(const Context *c, IsolateFieldId field) {
  return rematerialised(c, IR_ISOLATE_FIELD, TYPE_WORD, field);
}

Node *node_stack_word(const Context *c, int slot, bool is_tag) {
  return rematerialised(c, IR_STACK_WORD, TYPE_WORD, 2 * (uint64_t)slot + is_tag);
}

Node *node_thread(const Context *c) { return node_append(c, IR_THREAD, TYPE_WORD, 0, NULL); }

Node *node_append(const Context *c, IrOp op, IrType type, uint32_t input_count,
                  Node *const *inputs) {
  Node *node = ir_new_node(c->builder->graph, op, type, input_count);
  for (uint32_t i = 0; i < input_count; i++) node->inputs[i] = inputs[i];
  node->function = c->frame->tree->function;
  node->pc = (uint16_t)c->pc;
  node->inlining = c->frame->inlining;
  if (is_reachable(c)) ir_append(c->builder->state->block, node);
  if (ir_op_properties(op) & IR_COMPOSITE || op == IR_POLL) effects_of_slow_path(c, node);
  return node;
}

// ---- Folding ----

// The compiler may run with a host's floating-point traps enabled, on code that will never run. So
// it computes with them off, and leaves an operation that raises an exception for the code to do.
static Node *fold_floats(const Context *c, Arithmetic operation, const Node *left,
                         const Node *right) {
  fenv_t environment;
  feholdexcept(&environment);
  // Volatile, or the C compiler may move the operation out from between the calls.
  volatile double x = left->number, y = right->number;
  volatile double result = float_operate(operation, x, y);
  bool raises = fetestexcept(FE_ALL_EXCEPT & ~FE_INEXACT);
  fesetenv(&environment);
  return raises ? NULL : node_float(c, result);
}

static Node *fold_constants(const Context *c, IrOp op, const Node *left, const Node *right) {
  int64_t x = left->integer, y = right ? right->integer : 0;
  switch (op) {
    case IR_ADD: return node_word(c, integer_add(x, y));
    case IR_SUBTRACT: return node_word(c, integer_subtract(x, y));
    case IR_MULTIPLY: return node_word(c, integer_multiply(x, y));
    case IR_FLOOR_DIVIDE: return y ? node_word(c, integer_floor_divide(x, y)) : NULL;
    case IR_MODULO: return y ? node_word(c, integer_modulo(x, y)) : NULL;
    case IR_DIVIDE_UNSIGNED: return y ? node_word(c, (int64_t)((uint64_t)x / (uint64_t)y)) : NULL;
    case IR_AND: return node_word(c, x & y);
    case IR_OR: return node_word(c, x | y);
    case IR_XOR: return node_word(c, x ^ y);
    case IR_SHIFT_LEFT: return node_word(c, integer_shift_left(x, y & 63));
    case IR_SHIFT_RIGHT: return node_word(c, integer_shift_right(x, y & 63));
    case IR_SHIFT_SIGNED: return node_word(c, x >> (y & 63));
    case IR_FLOAT_ADD: return fold_floats(c, ARITHMETIC_ADD, left, right);
    case IR_FLOAT_SUBTRACT: return fold_floats(c, ARITHMETIC_SUBTRACT, left, right);
    case IR_FLOAT_MULTIPLY: return fold_floats(c, ARITHMETIC_MULTIPLY, left, right);
    case IR_FLOAT_DIVIDE: return fold_floats(c, ARITHMETIC_DIVIDE, left, right);
    case IR_FLOAT_XOR: return node_float(c, (Payload){.integer = x ^ y}.number);
    case IR_TO_FLOAT: return node_float(c, (double)x);
    case IR_FLOAT_FROM_BITS: return node_float(c, left->number);
    case IR_FLOAT_TO_BITS: return node_word(c, x);
    default: return NULL;
  }
}

static bool is_power_of_two(uint64_t bits) { return bits && !(bits & (bits - 1)); }

static Node *fold_right_constant(const Context *c, IrOp op, Node *left, const Node *right) {
  int64_t y = right->integer;
  switch (op) {
    case IR_SUBTRACT: return node_with(c, IR_ADD, left, integer_subtract(0, y));
    case IR_ADD:
      if (left->op == IR_ADD && ir_is_constant(left->inputs[1])) {
        return node_with(c, IR_ADD, left->inputs[0], integer_add(left->inputs[1]->integer, y));
      }
      FALLTHROUGH;
    case IR_OR:
    case IR_XOR:
    case IR_SHIFT_LEFT:
    case IR_SHIFT_RIGHT:
    case IR_SHIFT_SIGNED: return y == 0 ? left : NULL;
    case IR_AND: return y == -1 ? left : NULL;
    case IR_MULTIPLY:
    case IR_DIVIDE_UNSIGNED:
      if (!is_power_of_two((uint64_t)y)) return NULL;
      return node_with(c, op == IR_MULTIPLY ? IR_SHIFT_LEFT : IR_SHIFT_RIGHT, left,
                       __builtin_ctzll((uint64_t)y));
    case IR_FLOAT_DIVIDE: {
      // Only the reciprocal of a power of two is exact.
      int exponent;
      bool is_exact = isnormal(right->number) && frexp(right->number, &exponent) == 0.5 &&
                      exponent > -1000 && exponent < 1000;
      if (!is_exact) return NULL;
      return node_compute(c, IR_FLOAT_MULTIPLY, left, node_float(c, 1 / right->number));
    }
    default: return NULL;
  }
}

Node *node_compute(const Context *c, IrOp op, Node *left, Node *right) {
  left = fact_refine(c, left);
  right = right ? fact_refine(c, right) : NULL;
  Node *result = NULL;
  if (ir_is_constant(left) && (!right || ir_is_constant(right))) {
    result = fold_constants(c, op, left, right);
  } else if (right && ir_is_constant(right)) {
    result = fold_right_constant(c, op, left, right);
  } else if (right && ir_is_constant(left) && ir_op_properties(op) & IR_COMMUTES) {
    return node_compute(c, op, right, left);
  }
  FactKey key = {op, 0, left, right};
  if (!result) result = fact_find(c, key);
  if (result) return result;
  Node *inputs[] = {left, right};
  return fact_add(c, key, node_append(c, op, ir_result_type(op), right ? 2 : 1, inputs), 0);
}

Node *node_as_float(const Context *c, Node *payload) {
  if (payload->type == TYPE_FLOAT) return payload;
  if (payload->op == IR_UNDEFINED) return node_float(c, 0);
  if (payload->op == IR_FLOAT_TO_BITS) return payload->inputs[0];
  return node_compute(c, IR_FLOAT_FROM_BITS, payload, NULL);
}

Node *node_as_word(const Context *c, Node *payload) {
  return payload->type == TYPE_WORD ? payload : node_compute(c, IR_FLOAT_TO_BITS, payload, NULL);
}

// ---- Memory ----

static bool is_small_constant(const Node *node) {
  return ir_is_constant(node) && node->integer > -(1 << 24) && node->integer < 1 << 24;
}

static bool adds_small_constant(const Node *node) {
  return node->op == IR_ADD && is_small_constant(node->inputs[1]);
}

// Moves constants into the offset.
static Address normalise(const Context *c, Address address) {
  if (adds_small_constant(address.base)) {
    address.offset += (int32_t)address.base->inputs[1]->integer;
    address.base = address.base->inputs[0];
  }
  if (address.index) address.index = fact_refine(c, address.index);
  if (address.index && is_small_constant(address.index)) {
    address.offset += (int32_t)address.index->integer * (1 << address.scale);
    address.index = NULL;
  }
  if (!address.index) address.scale = 0;
  return address;
}

void node_set_address(const Context *c, Node *node, Address address) {
  address = normalise(c, address);
  node->inputs[0] = address.base;
  node->inputs[1] = address.index;
  node->scale = (uint8_t)address.scale;
  node->offset = address.offset;
  node->member = address.member;
  node->width = (uint8_t)address.width;
}

Node *node_read(const Context *c, Address address, IrType type) {
  Node *node = NODE(c, IR_LOAD, type, NULL, NULL);
  node_set_address(c, node, address);
  return node;
}

Node *node_read_for_fact(const Context *c, Address address, IrType type, FactKey key,
                         AliasSet aliases) {
  Node *node = node_read(c, address, type);
  node->outlasts = ~aliases;
  return fact_add(c, key, node, aliases);
}

static FactKey key_of(Address address) {
  return (FactKey){IR_LOAD, address.offset * 16 + address.width, address.base, address.index};
}

Node *node_load(const Context *c, Address address, AliasSet aliases) {
  Node *known = fact_find(c, key_of(address));
  return known ? known : node_read_for_fact(c, address, TYPE_WORD, key_of(address), aliases);
}

void node_assume(const Context *c, Address address, Node *value, AliasSet aliases) {
  fact_add(c, key_of(address), value, aliases);
}

// `tag` is that of the object that `word` may refer to, or NULL.
static void append_store(const Context *c, Address address, Node *word, Node *tag) {
  if (word->op == IR_UNDEFINED) return;
  Node *store = NODE(c, IR_STORE, TYPE_NONE, NULL, NULL, word);
  node_set_address(c, store, address);
  store->stored_tag = tag;
}

void node_write(const Context *c, Address address, Node *value) {
  append_store(c, address, value, NULL);
}

void node_write_payload(const Context *c, Address address, Operand value) {
  append_store(c, address, value.payload, may_be_object(c, value.tag) ? value.tag : NULL);
}

void node_write_upvalue(const Context *c, Address address, Node *upvalue) {
  append_store(c, address, upvalue, node_word(c, KIND_UPVALUE));
}

void node_store(const Context *c, Address address, Node *value, AliasSet aliases) {
  node_write(c, address, value);
  facts_forget(c, aliases, address.base);
  node_assume(c, address, value, aliases);
}

Node *node_helper(const Context *c, Helper helper, uint32_t argument_count,
                  Node *const *arguments) {
  HelperResult result = helper_result(helper);
  IrType type = result == RESULT_NONE ? TYPE_NONE : result == RESULT_FLOAT ? TYPE_FLOAT : TYPE_WORD;
  Node *node = node_append(c, IR_HELPER, type, argument_count, arguments);
  node->helper = helper;
  effects_of_helper(c, helper, arguments);
  return node;
}

// ---- Lua values ----

Operand operand_constant(const Context *c, int index) {
  Value value = c->frame->function->constants[index];
  Node *payload = value.tag == TAG_INTEGER  ? node_word(c, value.as.integer)
                  : value.tag == TAG_FLOAT  ? node_float(c, value.as.number)
                  : value.tag == TAG_STRING ? node_symbol(c, SYMBOL_STRING, (uint32_t)value.as.bits)
                                            : node_undefined(c);
  return operand_tagged(c, value.tag, payload);
}

Operand operand_from_helper(const Context *c, Node *helper) {
  return (Operand){NODE(c, IR_HELPER_TAG, TYPE_WORD, helper), helper};
}

Tag known_tag(const Context *c, Node *tag) {
  tag = fact_refine(c, tag);
  return ir_is_constant(tag) ? (Tag)tag->integer : TAG_UNKNOWN;
}

bool may_be_object(const Context *c, Node *tag) {
  Tag known = known_tag(c, tag);
  if (known != TAG_UNKNOWN) return tag_is_object(known);
  for (uint32_t i = 0; tag->op == IR_PHI && i < tag->input_count; i++) {
    if (!ir_is_constant(tag->inputs[i]) || tag_is_object((Tag)tag->inputs[i]->integer)) return true;
  }
  return tag->op != IR_PHI;
}

Operand operand_refine(const Context *c, Operand value) {
  Tag tag = known_tag(c, value.tag);
  if (tag != TAG_UNKNOWN && !tag_has_payload(tag)) return operand_bare(c, tag);
  return (Operand){fact_refine(c, value.tag), fact_refine(c, value.payload)};
}
