// The back end on random graphs, whose machine code is run. Lua programs reach few of the places
// that an operand can be in, and few of the edges of an encoding. Here every operation meets
// operands in registers, in spill slots and as constants, with numbers near each power of two.
//
// A graph takes no input that its maker has not chosen. So the value of each node is worked out in
// C as the node is made, and so is what the code must leave in memory.
#include <math.h>
#include <sys/mman.h>

#include "jit/emission/emitter.h"
#include "jit/features.h"
#include "jit/link.h"
#include "model/code_space.h"
#include "model/isolate.h"
#include "support/host.h"
#include "support/random.h"
#include "vm/jit/routines.h"

enum { NODE_LIMIT = 4096, POOL_LIMIT = 48, CELL_BYTES = 256, LANE_LIMIT = 4 };

// What the code reads and writes.
typedef struct Memory {
  uint64_t inputs[NODE_LIMIT];
  uint64_t outputs[NODE_LIMIT];
  uint8_t cells[CELL_BYTES];  // for accesses of any width, by any form of address
} Memory;

// These are together, so that an offset reaches the memory from a field of the isolate.
static struct {
  Isolate isolate;
  lua_State thread;
  _Alignas(16) Memory memory;
} *world;

static const uint64_t symbol_value = 0x8123456789abcdef;

// The values that later nodes can use. Each is stored to an output unless some node uses it.
typedef struct Pool {
  Node *values[POOL_LIMIT];
  int count;
} Pool;

typedef struct Maker {
  Arena arena;
  Graph graph;
  Block *block;
  Loop *loop;
  uint64_t seed;
  bool is_reached;  // the code will run the current block
  Pool pool;
  uint64_t bits[NODE_LIMIT];  // the value of each node, by its id
  Memory expected;
  int input_count, output_count;
} Maker;

// ---- Numbers ----

static uint32_t below(Maker *m, uint32_t bound) { return random_below(&m->seed, bound); }
static double as_float(uint64_t bits) { return (Payload){.bits = bits}.number; }
static float as_single(uint64_t bits) {
  float single;
  memcpy(&single, &bits, sizeof single);
  return single;
}
static uint64_t as_bits(double number) { return (Payload){.number = number}.bits; }

static uint64_t random_bits(Maker *m) {
  uint64_t high = below(m, UINT32_MAX);
  return high << 32 | below(m, UINT32_MAX);
}

// From 2 below to 2 above a power of two that is less than 2^`bit_limit`, with either sign.
static uint64_t near_power(Maker *m, uint32_t bit_limit) {
  uint64_t power = (uint64_t)1 << below(m, bit_limit), near = power + below(m, 5) - 2;
  return below(m, 2) ? near : -near;
}

static uint64_t edge_word(Maker *m) {
  uint64_t near = near_power(m, 64);
  switch (below(m, 8)) {
    case 0: return random_bits(m);
    case 1: return below(m, 3);
    case 2: return near;
    case 3: return near << below(m, 64);
    case 4: return (uint32_t)near * 0x100000001U;
    case 5: return near_power(m, 13) << 12;
    default: return near_power(m, 14);
  }
}

static uint64_t edge_float(Maker *m) {
  static const double edges[] = {0.0, -0.0, NAN, INFINITY, -INFINITY, 0x1p63, 0x1p-1074};
  double integer = (double)(int64_t)near_power(m, below(m, 2) ? 6 : 64);
  switch (below(m, 4)) {
    case 0: return as_bits(edges[below(m, COUNT_OF(edges))]);
    case 1: return edge_word(m);
    default: return as_bits(ldexp(integer, -(int)below(m, 9)));
  }
}

// ---- Nodes ----

static uint64_t bits_of(const Maker *m, const Node *node) { return m->bits[node->id]; }
static IrType any_type(Maker *m) { return below(m, 3) ? TYPE_WORD : TYPE_FLOAT; }

static Node *make(Maker *m, IrOp op, IrType type, uint32_t input_count, uint64_t bits) {
  assert_true(m->graph.node_count < NODE_LIMIT);
  m->bits[m->graph.node_count] = bits;
  return ir_new_node(&m->graph, op, type, input_count);
}

static Node *constant(Maker *m, IrType type, uint64_t bits) {
  Node *node = make(m, IR_CONSTANT, type, 0, bits);
  node->integer = (int64_t)bits;
  return node;
}

static Node *base(Maker *m) { return make(m, IR_BASE, TYPE_WORD, 0, (uintptr_t)&world->memory); }

static Node *isolate_field(Maker *m) {
  Node *node = make(m, IR_ISOLATE_FIELD, TYPE_WORD, 0, (uintptr_t)&world->isolate.globals);
  node->field = ISOLATE_GLOBALS;
  return node;
}

static void remove_from_pool(Pool *pool, int index) {
  memmove(pool->values + index, pool->values + index + 1,
          (size_t)(--pool->count - index) * sizeof(Node *));
}

// Many values have only one use, which lets selection merge them into it.
static void set_input(Maker *m, Node *node, uint32_t index, Node *input) {
  node->inputs[index] = input;
  if (!input) return;
  input->use_count++;
  for (int i = 0; i < m->pool.count; i++) {
    if (m->pool.values[i] == input && below(m, 2)) return remove_from_pool(&m->pool, i);
  }
}

static Node *append(Maker *m, IrOp op, IrType type, uint64_t bits, uint32_t input_count,
                    Node *const *inputs) {
  Node *node = make(m, op, type, input_count, bits);
  for (uint32_t i = 0; i < input_count; i++) set_input(m, node, i, inputs[i]);
  ir_append(m->block, node);
  return node;
}

#define APPEND(m, op, type, bits, ...) \
  append(m, op, type, bits, COUNT_OF(((Node *[]){__VA_ARGS__})), (Node *[]){__VA_ARGS__})

// A value that the compiler knows nothing about.
static Node *input(Maker *m, IrType type, uint64_t bits) {
  Node *from = base(m), *load = APPEND(m, IR_LOAD, type, bits, from, NULL);
  load->width = 8;
  load->offset = (int32_t)offsetof(Memory, inputs) + 8 * m->input_count;
  world->memory.inputs[m->input_count] = m->expected.inputs[m->input_count] = bits;
  m->input_count++;
  return load;
}

static void output(Maker *m, Node *value) {
  Node *to = base(m), *store = APPEND(m, IR_STORE, TYPE_NONE, 0, to, NULL, value);
  store->width = 8;
  store->offset = (int32_t)offsetof(Memory, outputs) + 8 * m->output_count;
  if (m->is_reached) m->expected.outputs[m->output_count] = bits_of(m, value);
  m->output_count++;
}

static void output_since(Maker *m, uint32_t first_id) {
  Pool pool = m->pool;
  for (int i = 0; i < pool.count; i++) {
    if (pool.values[i]->id >= first_id) output(m, pool.values[i]);
  }
}

static void keep(Maker *m, Node *value) {
  if (m->pool.count == POOL_LIMIT) return output(m, value);
  m->pool.values[m->pool.count++] = value;
}

// It appends nothing, so the user of the latest value can come just after it.
static Node *pick(Maker *m, IrType type) {
  for (int tries = (int)below(m, 4); tries > 0 && m->pool.count; tries--) {
    uint32_t age = below(m, 2) ? 0 : below(m, (uint32_t)m->pool.count);
    Node *value = m->pool.values[(uint32_t)m->pool.count - 1 - age];
    if (value->type == type) return value;
  }
  if (type == TYPE_FLOAT) return constant(m, type, edge_float(m));
  switch (below(m, 16)) {
    case 0: return base(m);
    case 1: return isolate_field(m);
    case 2: {
      Node *symbol = make(m, IR_SYMBOL, type, 0, symbol_value);
      symbol->symbol = (Symbol){SYMBOL_KEY_HASH_SEED, 0};
      return symbol;
    }
    default: return constant(m, type, edge_word(m));
  }
}

static Node *word_equal_to(Maker *m, uint64_t bits) {
  return below(m, 2) ? constant(m, TYPE_WORD, bits) : input(m, TYPE_WORD, bits);
}

// ---- Arithmetic ----

// Processors differ in which NaN an operation gives.
static bool give_float(uint64_t *result, double number) {
  *result = as_bits(number);
  return !isnan(number);
}

static bool divide(IrOp op, int64_t dividend, int64_t divisor, uint64_t *result) {
  if (!divisor) return false;
  __int128 quotient = (__int128)dividend / divisor, remainder = (__int128)dividend % divisor;
  bool is_high = remainder && (remainder < 0) != (divisor < 0);
  *result = (uint64_t)(op == IR_MODULO ? remainder + (is_high ? divisor : 0) : quotient - is_high);
  return true;
}

// False if the operation's row leaves the result open.
static bool compute(IrOp op, uint64_t a, uint64_t b, uint64_t *result) {
  double x = as_float(a), y = as_float(b);
  switch (op) {
    case IR_ADD: *result = a + b; return true;
    case IR_SUBTRACT: *result = a - b; return true;
    case IR_MULTIPLY: *result = a * b; return true;
    case IR_MULTIPLY_HIGH: *result = (uint64_t)((unsigned __int128)a * b >> 64); return true;
    case IR_FLOOR_DIVIDE:
    case IR_MODULO: return divide(op, (int64_t)a, (int64_t)b, result);
    case IR_DIVIDE_UNSIGNED: *result = b ? a / b : 0; return b != 0;
    case IR_AND:
    case IR_FLOAT_AND: *result = a & b; return true;
    case IR_OR: *result = a | b; return true;
    case IR_XOR:
    case IR_FLOAT_XOR: *result = a ^ b; return true;
    case IR_SHIFT_LEFT: *result = a << b; return true;
    case IR_SHIFT_RIGHT: *result = a >> b; return true;
    case IR_SHIFT_SIGNED: *result = (uint64_t)((int64_t)a >> b); return true;
    case IR_SWAP_BYTES: *result = __builtin_bswap64(a); return true;
    case IR_FLOAT_ADD: return give_float(result, x + y);
    case IR_FLOAT_SUBTRACT: return give_float(result, x - y);
    case IR_FLOAT_MULTIPLY: return give_float(result, x * y);
    case IR_FLOAT_DIVIDE: return give_float(result, x / y);
    case IR_FLOAT_ROOT: return give_float(result, sqrt(x));
    case IR_ROUND_DOWN: *result = as_bits(floor(x)); return fabs(x) < 0x1p63 && a != as_bits(-0.0);
    case IR_TO_FLOAT: return give_float(result, (double)(int64_t)a);
    case IR_TRUNCATE:
      *result = fabs(x) < 0x1p63 ? (uint64_t)(int64_t)x : 0;
      return fabs(x) < 0x1p63;
    case IR_TO_SINGLE: return false;  // its high half is open, so add_single() makes it
    case IR_FROM_SINGLE: return give_float(result, as_single(a));
    case IR_FLOAT_FROM_BITS:
    case IR_FLOAT_TO_BITS: *result = a; return true;
    default: fail_msg("operation %d needs a case here", op); return false;
  }
}

static IrOp operation_with(Maker *m, unsigned property) {
  for (;;) {
    IrOp op = (IrOp)below(m, IR_OP_COUNT);
    if ((ir_op_properties(op) & (property | IR_COMPARES)) == property) return op;
  }
}

static bool is_shift(IrOp op) {
  return op == IR_SHIFT_LEFT || op == IR_SHIFT_RIGHT || op == IR_SHIFT_SIGNED;
}

static Node *pick_operand(Maker *m, IrOp op, uint32_t index) {
  IrKind kind = ir_operand_kind(op, index);
  if (kind == IR_KIND_NONE) return NULL;
  if (is_shift(op) && index == 1) {
    Node *distance = pick(m, TYPE_WORD);
    return bits_of(m, distance) < 64 ? distance : constant(m, TYPE_WORD, below(m, 64));
  }
  return pick(m, kind == IR_KIND_ANY ? any_type(m) : kind == IR_KIND_WORD ? TYPE_WORD : TYPE_FLOAT);
}

// Makes up to three operations in a row. Each is the only user of the one before, and they are
// mostly the common ones, since those are what selection merges.
static void add_arithmetic(Maker *m) {
  static const IrOp common[] = {IR_ADD, IR_SUBTRACT,   IR_MULTIPLY,    IR_AND,         IR_OR,
                                IR_XOR, IR_SHIFT_LEFT, IR_SHIFT_RIGHT, IR_SHIFT_SIGNED};
  Node *latest = NULL;
  for (uint32_t count = 1 + below(m, 3); count > 0; count--) {
    IrOp op = below(m, 2) ? common[below(m, COUNT_OF(common))] : operation_with(m, IR_PURE);
    Node *operands[] = {pick_operand(m, op, 0), pick_operand(m, op, 1)};
    Node **chained = &operands[operands[1] && !is_shift(op) && below(m, 2)];
    if (latest && latest->type != (*chained)->type) break;
    if (latest) *chained = latest;
    uint64_t bits, right = operands[1] ? bits_of(m, operands[1]) : 0;
    if (!compute(op, bits_of(m, operands[0]), right, &bits)) break;
    latest = append(m, op, ir_result_type(op), bits, operands[1] ? 2 : 1, operands);
  }
  if (latest) keep(m, latest);
}

// ---- Comparisons ----

typedef struct Comparison {
  Condition condition;
  Node *left, *right;
  bool holds;
} Comparison;

// The operands are often equal or nearly so, where conditions differ.
static Comparison pick_comparison(Maker *m) {
  Condition condition = (Condition)below(m, CONDITION_COUNT);
  IrType type = condition_rows[condition].type;
  Node *left = pick(m, type);
  Node *right = below(m, 3) ? pick(m, type) : constant(m, type, bits_of(m, left) + below(m, 3) - 1);
  Node x = {.integer = (int64_t)bits_of(m, left)}, y = {.integer = (int64_t)bits_of(m, right)};
  return (Comparison){condition, left, right, condition_holds(condition, &x, &y)};
}

static void add_comparison(Maker *m) {
  Comparison c = pick_comparison(m);
  if (condition_pair(c.condition) == condition_pair(IF_FLOAT_EQUAL)) return;
  Node *if_so = pick(m, TYPE_WORD), *otherwise = pick(m, TYPE_WORD);
  Node *node = below(m, 2)
                   ? APPEND(m, IR_COMPARE, TYPE_WORD, c.holds, c.left, c.right)
                   : APPEND(m, IR_SELECT, TYPE_WORD, bits_of(m, c.holds ? if_so : otherwise),
                            c.left, c.right, if_so, otherwise);
  node->condition = c.condition;
  keep(m, node);
}

// ---- Memory ----

typedef struct Cell {
  Node *base, *index;
  int scale;
  int32_t offset;
  uint32_t position;  // in the memory's cells
} Cell;

// All parts of the address but one are arbitrary, and that one makes up the difference. There is
// room for a vector on either side.
static Cell pick_cell(Maker *m, uint32_t alignment) {
  enum { MARGIN = 8 * LANE_LIMIT };
  Cell cell = {.offset = below(m, 4) ? (int32_t)near_power(m, below(m, 2) ? 17 : 30) : 0};
  if (below(m, 2)) cell.offset &= -(int32_t)alignment;
  cell.position = MARGIN + below(m, CELL_BYTES - 2 * MARGIN) / alignment * alignment;
  uint64_t address = (uintptr_t)world->memory.cells + cell.position;
  uint64_t rest = address - (uint64_t)(int64_t)cell.offset;
  uint32_t kind = below(m, 6), scale = below(m, 4);
  if (kind == 0) {
    cell.base = below(m, 2) ? base(m) : isolate_field(m);
    cell.offset = (int32_t)(address - bits_of(m, cell.base));
  } else if (kind == 1) {
    cell.base = pick(m, TYPE_WORD);
    rest -= bits_of(m, cell.base);
    cell.scale = __builtin_ctzll(rest | 1U << scale);
    cell.index = word_equal_to(m, rest >> cell.scale);
  } else if (kind <= 3) {
    cell.index = pick(m, TYPE_WORD);
    cell.scale = (int)scale;
    cell.base = word_equal_to(m, rest - (bits_of(m, cell.index) << scale));
  } else {
    cell.base = word_equal_to(m, rest);
  }
  return cell;
}

// `value` is NULL unless it is a store.
static Node *access_cell(Maker *m, IrOp op, IrType type, Cell cell, int width, Node *value) {
  Node *node = append(m, op, type, 0, value ? 3 : 2, (Node *[]){cell.base, cell.index, value});
  node->scale = (uint8_t)cell.scale;
  node->offset = cell.offset;
  node->width = (uint8_t)width;
  return node;
}

static Node *load_cell(Maker *m, IrOp op, IrType type, Cell cell, int width) {
  Node *load = access_cell(m, op, type, cell, width, NULL);
  uint64_t *bits = &m->bits[load->id];
  memcpy(bits, m->expected.cells + cell.position, (size_t)width);
  if (op == IR_LOAD_SIGNED)
    *bits = (uint64_t)((int64_t)(*bits << (64 - 8 * width)) >> (64 - 8 * width));
  if (op == IR_ADDRESS) *bits = (uintptr_t)world->memory.cells + cell.position;
  return load;
}

static Node *store_cell(Maker *m, Cell cell, int width, Node *value) {
  if (m->is_reached) memcpy(m->expected.cells + cell.position, &m->bits[value->id], (size_t)width);
  return access_cell(m, IR_STORE, TYPE_NONE, cell, width, value);
}

// Only the low half of a single means anything, so it is stored or widened at once.
static void add_single(Maker *m) {
  Node *number = pick(m, TYPE_FLOAT);
  float rounded = (float)as_float(bits_of(m, number));
  if (isnan(rounded)) return;
  uint64_t bits = 0;
  memcpy(&bits, &rounded, sizeof rounded);
  Cell cell = pick_cell(m, sizeof rounded);
  Node *single = APPEND(m, IR_TO_SINGLE, TYPE_FLOAT, bits, number);
  store_cell(m, cell, sizeof rounded, single);
  keep(m, APPEND(m, IR_FROM_SINGLE, TYPE_FLOAT, as_bits(rounded), single));
}

static void add_access(Maker *m) {
  IrType type = any_type(m);
  uint32_t kind = below(m, 9);
  if (kind == 8) return add_single(m);
  int width = kind == 0            ? 1 << below(m, 3)
              : kind == 1          ? 8
              : type == TYPE_FLOAT ? 4 << below(m, 2)
                                   : 1 << below(m, 4);
  bool is_ordered = type == TYPE_WORD && below(m, 6) == 0;
  Cell cell = pick_cell(m, (uint32_t)width);
  if (kind == 0) {
    keep(m, load_cell(m, IR_LOAD_SIGNED, TYPE_WORD, cell, width));
  } else if (kind == 1) {
    // Neighbours, which one instruction may store.
    store_cell(m, cell, width, pick(m, type));
    int step = below(m, 2) ? width : -width;
    cell.offset += step;
    cell.position += (uint32_t)step;
    store_cell(m, cell, width, pick(m, any_type(m)));
  } else if (kind == 2) {
    // An addition in place, which one instruction may make.
    Node *old = load_cell(m, IR_LOAD, TYPE_WORD, cell, width), *more = pick(m, TYPE_WORD);
    store_cell(m, cell, width,
               APPEND(m, IR_ADD, TYPE_WORD, bits_of(m, old) + bits_of(m, more), old, more));
  } else if (kind == 3) {
    keep(m, load_cell(m, IR_ADDRESS, TYPE_WORD, cell, width));
  } else if (kind == 4) {
    store_cell(m, cell, width, pick(m, type))->order = is_ordered ? ACCESS_RELEASE : ACCESS_PLAIN;
  } else {
    Node *load = load_cell(m, IR_LOAD, type, cell, width);
    load->order = is_ordered ? ACCESS_ACQUIRE : ACCESS_PLAIN;
    keep(m, load);
  }
}

// ---- Vectors ----

typedef struct Vector {
  Node *node;
  uint64_t lanes[LANE_LIMIT];
} Vector;

static Vector spread(Maker *m, Node *scalar) {
  Vector vector = {APPEND(m, IR_SPREAD, TYPE_VECTOR, 0, scalar)};
  for (int i = 0; i < LANE_LIMIT; i++) vector.lanes[i] = bits_of(m, scalar);
  return vector;
}

static Vector new_vector(Maker *m) {
  if (below(m, 2)) return spread(m, pick(m, any_type(m)));
  Cell cell = pick_cell(m, 8);
  Vector vector = {access_cell(m, IR_VECTOR_LOAD, TYPE_VECTOR, cell, 0, NULL)};
  memcpy(vector.lanes, m->expected.cells + cell.position, sizeof vector.lanes);
  return vector;
}

// It combines the operands by XOR instead, if the result of `op` would be open.
static Vector lanewise(Maker *m, IrOp op, Vector a) {
  Vector b = {0}, result = {0};
  if (is_shift(op)) {
    b.node = constant(m, TYPE_WORD, below(m, 64));
  } else {
    b = op == IR_FLOAT_ROOT || below(m, 8) == 0 ? a : new_vector(m);
  }
  for (int i = 0; i < m->graph.lane_count; i++) {
    uint64_t right = is_shift(op) ? bits_of(m, b.node) : b.lanes[i];
    if (compute(op, a.lanes[i], right, &result.lanes[i])) continue;
    op = IR_XOR;
    i = -1;
  }
  IrOp form = is_shift(op)          ? IR_LANEWISE_SHIFT
              : op == IR_FLOAT_ROOT ? IR_LANEWISE_ROOT
                                    : IR_LANEWISE;
  result.node =
      append(m, form, TYPE_VECTOR, 0, op == IR_FLOAT_ROOT ? 1 : 2, (Node *[]){a.node, b.node});
  result.node->lane_op = op;
  return result;
}

static void add_vectors(Maker *m) {
  uint32_t lane_count = (uint32_t)m->graph.lane_count;
  if (!lane_count) return;
  Vector vector = new_vector(m);
  for (uint32_t i = below(m, 3); i > 0; i--) {
    vector = lanewise(m, operation_with(m, IR_HAS_LANES), vector);
  }
  Cell cell = pick_cell(m, 8);
  access_cell(m, IR_VECTOR_STORE, TYPE_NONE, cell, 0, vector.node);
  if (m->is_reached)
    memcpy(m->expected.cells + cell.position, vector.lanes, (size_t)8 * lane_count);
  Node *lane = constant(m, TYPE_WORD, below(m, lane_count));
  keep(m, APPEND(m, IR_LANE, TYPE_WORD, vector.lanes[bits_of(m, lane)], vector.node, lane));
  append(m, IR_VECTORS_END, TYPE_NONE, 0, 0, NULL);
}

// ---- Calls ----

// These stand in for helpers with the same registers. Each argument counts differently.

static double mix_floats(double x, double y) { return as_float(as_bits(x) + 3 * as_bits(y)); }

static Value mix_into_value(uint64_t a, uint64_t b, uint64_t c) {
  return (Value){.as.bits = a + 3 * b + 5 * c, .tag = (Tag)(a ^ b ^ c)};
}

static uint64_t mix_all(uint64_t a, uint64_t b, uint64_t c, uint64_t d, uint64_t e, uint64_t f,
                        double x, double y, double z) {
  return a + 3 * b + 5 * c + 7 * d + 9 * e + 11 * f + 13 * as_bits(mix_floats(mix_floats(x, y), z));
}

static void add_call(Maker *m) {
  Node *inputs[10];
  uint64_t bits[COUNT_OF(inputs)];
  for (size_t i = 0; i < COUNT_OF(inputs); i++) {
    inputs[i] = pick(m, i < 6 ? TYPE_WORD : TYPE_FLOAT);
    bits[i] = bits_of(m, inputs[i]);
  }
  double x = as_float(bits[6]), y = as_float(bits[7]), z = as_float(bits[8]);
  Node *call;
  switch (below(m, 3)) {
    case 0:
      call = append(m, IR_HELPER, TYPE_FLOAT, as_bits(mix_floats(x, y)), 2, inputs + 6);
      call->helper = HELPER_FLOAT_POWER;
      break;
    case 1: {
      Value value = mix_into_value(bits[0], bits[1], bits[2]);
      call = append(m, IR_HELPER, TYPE_WORD, value.as.bits, 3, inputs);
      call->helper = HELPER_TABLE_GET;
      keep(m, APPEND(m, IR_HELPER_TAG, TYPE_WORD, value.tag, call));
      break;
    }
    default:
      inputs[9] = word_equal_to(m, (uintptr_t)mix_all);
      call = append(m, IR_CALL_TYPED, TYPE_WORD,
                    mix_all(bits[0], bits[1], bits[2], bits[3], bits[4], bits[5], x, y, z),
                    COUNT_OF(inputs), inputs);
  }
  keep(m, call);
}

// ---- Control ----

static void place_block(Maker *m, Block *block, bool is_cold) {
  block->index = m->graph.blocks.count;
  block->is_cold = is_cold;
  block->loop = m->loop;
  VECTOR_PUSH(&m->arena, m->graph.blocks, block);
  m->block = block;
}

static void jump(Maker *m, Block *to) {
  append(m, IR_JUMP, TYPE_NONE, 0, 0, NULL);
  ir_add_edge(&m->graph, m->block, to);
}

static void branch(Maker *m, Comparison c, Block *successors[static 2]) {
  APPEND(m, IR_BRANCH, TYPE_NONE, 0, c.left, c.right)->condition = c.condition;
  for (int i = 0; i < 2; i++) {
    successors[i] = ir_new_block(&m->graph);
    ir_add_edge(&m->graph, m->block, successors[i]);
  }
}

static Node *add_phi(Maker *m, Block *block, IrType type) {
  Node *phi = make(m, IR_PHI, type, 2, 0);
  VECTOR_PUSH(&m->arena, block->phis, phi);
  return phi;
}

static void add_statements(Maker *m, uint32_t count, int depth);

static void add_choice(Maker *m, int depth) {
  Comparison c = pick_comparison(m);
  Block *arms[2], *merge = ir_new_block(&m->graph);
  bool is_cold = m->block->is_cold, is_reached = m->is_reached;
  uint32_t cold_arm = below(m, 3);
  for (uint32_t i = 1 + below(m, 4); i > 0; i--) add_phi(m, merge, any_type(m));
  branch(m, c, arms);
  Pool before = m->pool;
  for (uint32_t arm = 0; arm < 2; arm++) {
    uint32_t first_id = m->graph.node_count;
    bool is_taken = c.holds == (arm == 0);
    m->is_reached = is_reached && is_taken;
    place_block(m, arms[arm], is_cold || arm == cold_arm);
    add_statements(m, below(m, 2) ? below(m, 10) : 0, depth + 1);
    output_since(m, first_id);
    for (int i = 0; i < merge->phis.count; i++) {
      Node *phi = merge->phis.items[i];
      set_input(m, phi, arm, pick(m, phi->type));
      if (is_taken) m->bits[phi->id] = bits_of(m, phi->inputs[arm]);
    }
    jump(m, merge);
    m->pool = before;
  }
  m->is_reached = is_reached;
  place_block(m, merge, is_cold);
  for (int i = 0; i < merge->phis.count; i++) keep(m, merge->phis.items[i]);
}

// It jumps back once, and each of its variables then takes the value of another.
static void add_loop(Maker *m) {
  Block *header = ir_new_block(&m->graph), *ways[2];
  bool is_cold = m->block->is_cold;
  IrType type = any_type(m);
  Node *round = add_phi(m, header, TYPE_WORD), *variables[6];
  set_input(m, round, 0, constant(m, TYPE_WORD, 0));
  set_input(m, round, 1, constant(m, TYPE_WORD, 1));
  for (size_t i = 0; i < COUNT_OF(variables); i++) {
    variables[i] = add_phi(m, header, type);
    set_input(m, variables[i], 0, pick(m, type));
  }
  for (size_t i = 0; i < COUNT_OF(variables); i++) {
    Node *other = variables[below(m, COUNT_OF(variables))];
    set_input(m, variables[i], 1, other);
    m->bits[variables[i]->id] = bits_of(m, other->inputs[0]);
  }
  jump(m, header);
  m->loop = ARENA_NEW(&m->arena, Loop, 1);
  *m->loop = (Loop){.header = header, .is_brief = below(m, 2)};
  place_block(m, header, is_cold);
  branch(m, (Comparison){IF_EQUAL, round, round->inputs[0]}, ways);
  place_block(m, ways[0], is_cold);
  jump(m, header);
  m->loop->last = m->block;
  m->loop = NULL;
  place_block(m, ways[1], is_cold);
  for (size_t i = 0; i < COUNT_OF(variables); i++) keep(m, variables[i]);
}

static void add_statements(Maker *m, uint32_t count, int depth) {
  for (; count > 0; count--) {
    uint32_t kind = below(m, 100);
    if (kind < 45) {
      add_arithmetic(m);
    } else if (kind < 55) {
      IrType type = any_type(m);
      keep(m, input(m, type, type == TYPE_FLOAT ? edge_float(m) : edge_word(m)));
    } else if (kind < 75) {
      add_access(m);
    } else if (kind < 83) {
      add_comparison(m);
    } else if (kind < 86) {
      add_vectors(m);
    } else if (kind < 90) {
      add_call(m);
    } else if (kind < 91) {
      add_loop(m);
    } else if (depth < 2) {
      add_choice(m, depth);
    }
  }
}

// Its link names no machine code, so it returns to whoever called routine_enter().
static void make_graph(Maker *m) {
  for (size_t i = 0; i < CELL_BYTES; i += 8) {
    uint64_t bits = below(m, 2) ? edge_word(m) : edge_float(m);
    memcpy(m->expected.cells + i, &bits, sizeof bits);
  }
  world->memory = m->expected;
  m->graph.arena = &m->arena;
  m->is_reached = true;
  place_block(m, ir_new_block(&m->graph), false);
  add_statements(m, 100, 0);
  output_since(m, 0);
  Node *frame = base(m), *zero = constant(m, TYPE_WORD, 0);
  APPEND(m, IR_RETURN, TYPE_NONE, 0, frame, zero, zero);
  ir_verify(&m->graph);
}

// ---- Running ----

static Machine machine;

static void prepare_machine(void) {
  assert_true(runtime_start() && code_space_open());
  runtime.key_hash_seed = symbol_value;
#define AS_VENEER(id, name, description) \
  machine.veneers.routines[ROUTINE_##id] = veneer_to(routine_##name);
  ROUTINES(AS_VENEER)
#undef AS_VENEER
  machine.veneers.helpers[HELPER_FLOAT_POWER] = veneer_to((void (*)(void))mix_floats);
  machine.veneers.helpers[HELPER_TABLE_GET] = veneer_to((void (*)(void))mix_into_value);
}

static void run(const Job *job, Output *compiled) {
  FunctionInfo *no_function = NULL;
  Code *code = link_code(compiled, job, &(JobBindings){.functions = {&no_function}}, &machine);
  assert_non_null(code);
  world->isolate.code_space = code_space_start();
  world->thread.isolate = &world->isolate;
  world->thread.base = world->thread.top = (Value *)&world->memory;
  assert_true(routine_enter(&world->thread, code_space_start() + code->offset) == STEP_RETURN);
  code_free(code);
}

static InputNeed needs_no_register(const Node *node, uint32_t index) {
  (void)node, (void)index;
  return TAKES_ANY_PLACE;
}

// Takes registers away at random, and leaves enough for the operands of any one node.
static RegisterMask some_of(Maker *m, RegisterMask registers) {
  int kept = 5 + (int)below(m, (uint32_t)__builtin_popcountll(registers) - 4);
  while (__builtin_popcountll(registers) > kept) {
    registers &= ~REGISTER_BIT(below(m, MACHINE_REGISTER_LIMIT));
  }
  return registers;
}

static Target vary_target(Maker *m) {
  Target target = host_target;
  target.word_registers = some_of(m, target.word_registers);
  target.float_registers = some_of(m, target.float_registers);
  if (below(m, 2)) target.input_need = needs_no_register;
  if (below(m, 4) == 0) target.near_reach_bytes = 0;
  return target;
}

typedef struct Coverage {
  int merged_count;
  int spilled_operand_counts[IR_OP_COUNT];
} Coverage;

static void note_coverage(Coverage *coverage, const Graph *graph) {
  for (int i = 0; i < graph->blocks.count; i++) {
    for (const Node *node = graph->blocks.items[i]->first; node; node = node->next) {
      coverage->merged_count += node->form != 0;
      for (uint32_t k = 0; k < node->input_count; k++) {
        coverage->spilled_operand_counts[node->op] += node->allocation->inputs[k] == PLACE_SPILLED;
      }
    }
  }
}

static void random_graphs_do_what_their_rows_say(void **state) {
  (void)state;
  // Addresses are operands too. Asking for this one gives the same graphs in every run.
  world = mmap((void *)0x60000000, sizeof *world, PROT_READ | PROT_WRITE,
               MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  assert_true(world != MAP_FAILED);
  prepare_machine();
  Coverage coverage = {0};
  for (int seed = 1; seed <= 1000; seed++) {
    Maker *m = calloc(1, sizeof *m);
    m->seed = (uint64_t)seed;
    Target target = vary_target(m);
    Job job = {.features = below(m, 2) ? usable_features() : 0};
    m->graph.lane_count = target.lane_count(job.features);
    make_graph(m);
    target.select_instructions(&m->graph);
    assert_true(allocate_registers(&m->graph, &target));
    note_coverage(&coverage, &m->graph);
    Output compiled = {0};
    assert_true(emit_machine_code(&job, &m->graph, &target, &compiled));
    run(&job, &compiled);
    if (memcmp(&world->memory, &m->expected, sizeof(Memory)) != 0) fail_msg("graph %d", seed);
    arena_release(&m->arena);
    free(m);
  }
  munmap(world, sizeof *world);
  assert_true(coverage.merged_count > 100);
  for (IrOp op = 0; op < IR_OP_COUNT; op++) {
    unsigned properties = ir_op_properties(op);
    if (properties & (IR_PURE | IR_ADDRESSES) && !(properties & IR_COMPOSITE)) {
      assert_true(coverage.spilled_operand_counts[op] > 10);
    }
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(random_graphs_do_what_their_rows_say)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
