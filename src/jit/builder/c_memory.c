// Takes addresses apart, so that equal ones are seen to be equal and an instruction can form them,
// and keeps the facts about what lies at them.
#include "jit/builder/c_memory.h"

#include "jit/builder/arithmetic.h"
#include "jit/builder/cells.h"

// ---- Addresses ----

// An offset shares the `detail` of a fact with a scale and a scalar.
enum { SCALAR_BITS = 4, SCALE_BITS = 2, OFFSET_LIMIT = 1 << 22 };
static_assert(SCALAR_COUNT <= 1 << SCALAR_BITS, "a scalar has room");

// Takes a small constant off a sum, and returns it.
static int64_t take_constant(Node **sum, int64_t limit) {
  if ((*sum)->op != IR_ADD || !ir_is_constant((*sum)->inputs[1])) return 0;
  int64_t constant = (*sum)->inputs[1]->integer;
  if (constant <= -limit || constant >= limit) return 0;
  *sum = (*sum)->inputs[0];
  return constant;
}

// The pointer stays on the left and the constant outermost, which is what split() looks for.
Node *c_address_plus(const Context *c, Node *address, Node *count, int64_t size_bytes) {
  count = fact_refine(c, count);
  if (ir_is_constant(count)) {
    return node_compute(c, IR_ADD, address, node_with(c, IR_MULTIPLY, count, size_bytes));
  }
  int64_t offset = take_constant(&address, OFFSET_LIMIT);
  offset += take_constant(&count, OFFSET_LIMIT) * size_bytes;
  address = node_compute(c, IR_ADD, address, node_with(c, IR_MULTIPLY, count, size_bytes));
  return node_with(c, IR_ADD, address, offset);
}

Node *c_address_disguised(const Context *c, Node *word) {
  if (ir_is_constant(word)) return word;
  FactKey key = {IR_OR, 0, word, node_word(c, 0)};
  Node *known = fact_find(c, key);
  return known ? known : fact_add(c, key, NODE(c, IR_OR, TYPE_WORD, word, key.b), 0);
}

static Address split(Node *sum, ForeignScalar scalar) {
  Address address = {sum, .width = scalar_size_bytes(scalar), .member = "C"};
  address.offset = (int32_t)take_constant(&address.base, OFFSET_LIMIT);
  if (address.base->op != IR_ADD || ir_is_constant(address.base->inputs[1])) return address;
  address.index = address.base->inputs[1];
  address.base = address.base->inputs[0];
  const Node *index = address.index;
  if (index->op == IR_SHIFT_LEFT && ir_is_constant(index->inputs[1]) &&
      (uint64_t)index->inputs[1]->integer < 1 << SCALE_BITS) {
    address.scale = (int)index->inputs[1]->integer;
    address.index = index->inputs[0];
  }
  return address;
}

// ---- Facts ----

static FactKey key_of(Address address, ForeignScalar scalar) {
  int32_t detail = address.offset * (1 << SCALE_BITS) + address.scale;
  return (FactKey){FACT_C_MEMORY, detail * (1 << SCALAR_BITS) + (int32_t)scalar, address.base,
                   address.index};
}

static Address address_in(FactKey key) {
  return (Address){key.a, key.b, (key.detail >> SCALAR_BITS) & ((1 << SCALE_BITS) - 1),
                   key.detail >> (SCALAR_BITS + SCALE_BITS),
                   scalar_size_bytes(key.detail & ((1 << SCALAR_BITS) - 1))};
}

static bool is_within(const Node *node, const Node *object) {
  return node == object || (node && node->op == IR_ADD && node->inputs[0] == object);
}

// Whether `node` may give an address inside `object` a name that split() cannot see through.
static bool may_expose(const Node *node, const Node *object) {
  if (node->op == IR_GUARD || node->op == IR_BRANCH) return false;
  bool is_access = ir_properties(node) & IR_ADDRESSES;
  uint32_t first = is_access || (node->op == IR_ADD && node->inputs[0] == object);
  for (uint32_t i = first; i < node->input_count; i++) {
    if (is_within(node->inputs[i], object)) return true;
  }
  return false;
}

// Whether the object was made so lately that all its uses can be seen, and none has exposed it.
static bool is_private(const Context *c, const Node *object) {
  enum { NODE_DISTANCE_LIMIT = 400 };
  const Graph *graph = c->builder->graph;
  if (graph->node_count - object->id > NODE_DISTANCE_LIMIT) return false;
  for (int i = graph->blocks.count - 1; i >= 0; i--) {
    const Block *block = graph->blocks.items[i];
    bool has_object = false;
    for (const Node *node = block->first; node; node = node->next) {
      if (may_expose(node, object)) return false;
      has_object |= node == object;
    }
    if (has_object) return true;
    // The phis of a loop's header may not have all their operands yet.
    if (block_is_loop_header(block)) return false;
    for (int k = 0; k < block->phis.count; k++) {
      if (may_expose(block->phis.items[k], object)) return false;
    }
  }
  return false;
}

// Whether `object` is a new one, which no address from `base` is in.
static bool is_apart_from(const Context *c, const Node *object, const Node *base) {
  if (object->op != IR_ALLOCATE) return false;
  if (base->op == IR_ALLOCATE || base->id < object->id) return true;
  return base->op != IR_ADD && is_private(c, object);
}

static bool is_missed_by(const Context *c, const Fact *fact, const void *change) {
  if (fact->key.kind != FACT_C_MEMORY) return false;
  Address known = address_in(fact->key), stored = *(const Address *)change;
  if (known.base != stored.base) {
    return is_apart_from(c, known.base, stored.base) || is_apart_from(c, stored.base, known.base);
  }
  return known.index == stored.index && known.scale == stored.scale &&
         (known.offset + known.width <= stored.offset ||
          stored.offset + stored.width <= known.offset);
}

static bool is_out_of_reach(const Context *c, const Fact *fact, const void *change) {
  (void)change;
  return fact->key.a->op == IR_ALLOCATE && is_private(c, fact->key.a);
}

void c_memory_forget(const Context *c) {
  facts_forget_unless(c, ALIAS_C_MEMORY, NULL, is_out_of_reach, NULL);
}

static void remember(const Context *c, Address address, ForeignScalar scalar, Node *value,
                     CMemory memory) {
  if (memory == MEMORY_VOLATILE) return;
  fact_add(c, key_of(address, scalar), value, memory == MEMORY_CONSTANT ? 0 : ALIAS_C_MEMORY);
}

// A new object is cleared four bytes at a time, as far as the facts are concerned.
static bool is_cleared(const Context *c, Address address) {
  int end = address.offset + address.width;
  for (address.offset &= ~3; address.offset < end; address.offset += 4) {
    if (!ir_is_integer(fact_find(c, key_of(address, SCALAR_UINT32)), 0)) return false;
  }
  return true;
}

// ---- Accesses ----

static void note_access(const Context *c, CMemory memory) {
  Loop *loop = c->builder->innermost.loop;
  if (loop && memory != MEMORY_CONSTANT) loop->reaches_c_memory = true;
}

Node *c_load(const Context *c, Node *sum, ForeignScalar scalar, CMemory memory) {
  Address address = split(sum, scalar);
  if (memory != MEMORY_VOLATILE) {
    Node *known = fact_find(c, key_of(address, scalar));
    if (known) return known;
    if (is_cleared(c, address)) return scalar_is_float(scalar) ? node_float(c, 0) : node_word(c, 0);
  }
  note_access(c, memory);
  Node *load = node_read(c, address, scalar_is_float(scalar) ? TYPE_FLOAT : TYPE_WORD);
  if (scalar_is_signed(scalar) && address.width < 8) load->op = IR_LOAD_SIGNED;
  remember(c, address, scalar, load, memory);
  // An exit may go back some instructions, and must not make this one again.
  if (memory == MEMORY_VOLATILE) c->builder->state->frame_state = NULL;
  return load;
}

// What c_convert() has narrowed, since a store drops the other bits anyway.
static Node *unnarrowed(Node *value, int width) {
  int spare_bits = 64 - 8 * width;
  if (value->op == IR_AND && ir_is_integer(value->inputs[1], (int64_t)(UINT64_MAX >> spare_bits))) {
    return value->inputs[0];
  }
  bool is_extended = value->op == IR_SHIFT_SIGNED && ir_is_integer(value->inputs[1], spare_bits) &&
                     value->inputs[0]->op == IR_SHIFT_LEFT &&
                     value->inputs[0]->inputs[1] == value->inputs[1];
  return is_extended ? value->inputs[0]->inputs[0] : value;
}

void c_store(const Context *c, Node *sum, ForeignScalar scalar, Node *value, CMemory memory) {
  Address address = split(sum, scalar);
  note_access(c, memory);
  node_write(c, address, unnarrowed(value, address.width));
  facts_forget_unless(c, ALIAS_C_MEMORY, address.base, is_missed_by, &address);
  remember(c, address, scalar, value, memory);
  note_effect_on(c, address.base);
}

// The value is stored as it is known, so that if the object is carried one phi serves for both.
void c_initialise(const Context *c, Node *sum, ForeignScalar scalar, Node *value, CMemory memory) {
  Address address = split(sum, scalar);
  node_write(c, address, value);
  facts_forget_unless(c, ALIAS_C_MEMORY, address.base, is_missed_by, &address);
  remember(c, address, scalar, value, memory);
}

// ---- Conversions ----

// Whether every value of `from` is one of `to`.
static bool fits(ForeignScalar from, ForeignScalar to) {
  if (from == to || scalar_size_bytes(to) == 8) return true;
  return scalar_size_bytes(from) < scalar_size_bytes(to) &&
         (scalar_is_signed(to) || !scalar_is_signed(from));
}

static Node *narrowed(const Context *c, Node *integer, ForeignScalar to) {
  int spare_bits = 64 - 8 * scalar_size_bytes(to);
  if (!scalar_is_signed(to))
    return node_with(c, IR_AND, integer, (int64_t)(UINT64_MAX >> spare_bits));
  return node_with(c, IR_SHIFT_SIGNED, node_with(c, IR_SHIFT_LEFT, integer, spare_bits),
                   spare_bits);
}

Node *c_convert(const Context *c, Node *value, ForeignScalar from, ForeignScalar to) {
  if (from == to) return value;
  if (from == SCALAR_FLOAT) value = node_compute(c, IR_FROM_SINGLE, value, NULL);
  if (to == SCALAR_BOOL) {
    // Shifting out the sign leaves zero only of a float that is one.
    if (scalar_is_float(from)) value = node_with(c, IR_SHIFT_LEFT, node_as_word(c, value), 1);
    return test_value(c, test_word(c, value, IF_NOT_EQUAL, 0));
  }
  if (scalar_is_float(to)) {
    if (from == SCALAR_UINT64)
      require(c, test_word(c, value, IF_GREATER_EQUAL, 0), EXIT_BAD_OPERAND);
    if (!scalar_is_float(from)) value = node_compute(c, IR_TO_FLOAT, value, NULL);
    return to == SCALAR_FLOAT ? node_compute(c, IR_TO_SINGLE, value, NULL) : value;
  }
  if (scalar_is_float(from)) {
    value = float_truncated(c, value, EXIT_BAD_OPERAND);
    from = SCALAR_INT64;
  }
  if (from == SCALAR_POINTER || to == SCALAR_POINTER) value = c_address_disguised(c, value);
  return fits(from, to) ? value : narrowed(c, value, to);
}

Operand c_scalar_as_value(const Context *c, Node *value, ForeignScalar scalar) {
  if (scalar == SCALAR_BOOL) {
    return operand_boolean(c, test_value(c, test_word(c, value, IF_NOT_EQUAL, 0)));
  }
  if (!scalar_is_float(scalar)) return operand_tagged(c, TAG_INTEGER, value);
  return operand_tagged(c, TAG_FLOAT, c_convert(c, value, scalar, SCALAR_DOUBLE));
}
