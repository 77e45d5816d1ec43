// The compiler's one intermediate representation: SSA over machine words and floats, in basic
// blocks. A Lua value is two nodes, its tag and its payload, so a type check is an ordinary
// comparison and a known type is a constant.
//
// No node is live across a node that runs Lua code. By then everything is on the Lua stack.
#pragma once

#include <stdio.h>

#include "jit/output.h"
#include "model/helpers.h"

enum {
  IR_REMATERIALISED = 1 << 0,  // in no block and no allocated register; built where it is used
  IR_COMMUTES = 1 << 1,        //
  IR_HAS_EFFECT = 1 << 2,      // kept even if its result is not used
  IR_SEPARATE = 1 << 3,        // its result may not share a register with an input
  IR_RUNS_LUA = 1 << 4,        // every register and spill slot is lost
  IR_ENDS_BLOCK = 1 << 5,      //
  IR_IS_CALL = IR_HAS_EFFECT | IR_RUNS_LUA,
  IR_IS_LAST = IR_HAS_EFFECT | IR_ENDS_BLOCK,
};

// A "count" is the number of slots from a frame's base to the top: that of the arguments, or one
// less than that of the results. An address is base + (index << scale) + offset.
// clang-format off
#define IR_OPS(X) \
  X(CONSTANT,        IR_REMATERIALISED,   "integer, or number") \
  X(SYMBOL,          IR_REMATERIALISED,   "symbol") \
  X(UNDEFINED,       IR_REMATERIALISED,   "the payload of nil or a boolean") \
  X(BASE,            IR_REMATERIALISED,   "the base of the outermost frame") \
  X(ISOLATE_FIELD,   IR_REMATERIALISED,   "the address of the isolate's field `integer`") \
  X(THREAD,          0,             "the running lua_State") \
  X(PHI,             0,             "(one for each predecessor)") \
  X(ADD,             IR_COMMUTES,   "(a, b)") \
  X(SUBTRACT,        0,             "(a, b)") \
  X(MULTIPLY,        IR_COMMUTES,   "(a, b)") \
  X(MULTIPLY_HIGH,   IR_COMMUTES,   "(a, b): the upper half of the unsigned product") \
  X(FLOOR_DIVIDE,    0,             "(a, b), b not zero") \
  X(MODULO,          0,             "(a, b), b not zero") \
  X(DIVIDE_UNSIGNED, 0,             "(a, b), b not zero") \
  X(AND,             IR_COMMUTES,   "(a, b)") \
  X(OR,              IR_COMMUTES,   "(a, b)") \
  X(XOR,             IR_COMMUTES,   "(a, b)") \
  X(SHIFT_LEFT,      0,             "(a, distance below 64)") \
  X(SHIFT_RIGHT,     0,             "(a, distance below 64)") \
  X(SHIFT_SIGNED,    0,             "(a, distance below 64): right, copying the sign") \
  X(COMPARE,         0,             "(a, b): 1 if the condition holds, else 0") \
  X(FLOAT_ADD,       IR_COMMUTES,   "(a, b)") \
  X(FLOAT_SUBTRACT,  0,             "(a, b)") \
  X(FLOAT_MULTIPLY,  IR_COMMUTES,   "(a, b)") \
  X(FLOAT_DIVIDE,    0,             "(a, b)") \
  X(FLOAT_AND,       IR_COMMUTES,   "(a, b), bit by bit") \
  X(FLOAT_XOR,       IR_COMMUTES,   "(a, b), bit by bit") \
  X(FLOAT_ROOT,      0,             "(a)") \
  X(TO_FLOAT,        0,             "(integer)") \
  X(TRUNCATE,        0,             "(float), which must be in the range of integers") \
  X(FLOAT_FROM_BITS, 0,             "(word)") \
  X(FLOAT_TO_BITS,   0,             "(float)") \
  X(LOAD,            0,             "(base, index): `width` bytes, extended with zeros") \
  X(STORE,           IR_HAS_EFFECT, "(base, index, value)") \
  X(BARRIER,         IR_HAS_EFFECT, "(cells, index, holder, tag, payload): addresses the payload") \
  X(ALLOCATE,        IR_SEPARATE,   "a small object of kind `integer` and `offset` bytes, or 0") \
  X(CHARGE,          IR_HAS_EFFECT, "counts `integer` bytes of removed objects toward a collection") \
  X(FIND_SLOT,       IR_SEPARATE,   "(shape, string): its slot or -1; tries `offset` if not -1") \
  X(FIND_KEY,        IR_SEPARATE,   "(shape, payload, tag): the same for a key compared by its bits") \
  X(LOOKUP,          IR_SEPARATE,   "(metatable, atom): a LookupEntry, to be read at once") \
  X(NEXT,            IR_SEPARATE,   "(cells, index, end): the first index with a value, or end; see table_traverse() if `integer`") \
  X(MOVE_VALUES,     IR_HAS_EFFECT, "(to, from, number of slots), lowest first") \
  X(FILL_NIL,        IR_HAS_EFFECT, "(count): nil up to count `integer`, in the frame at `offset`") \
  X(HELPER,          IR_HAS_EFFECT, "(arguments): calls helper `integer`") \
  X(HELPER_TAG,      0,             "the tag of the Value from the helper just before") \
  X(CALL_TYPED,      IR_HAS_EFFECT, "(arguments, address): calls a host's function, like a helper") \
  X(GUARD,           IR_HAS_EFFECT, "(a, b): exits unless the condition holds") \
  X(POLL,            IR_HAS_EFFECT, "exits for an interrupt, and may come back") \
  X(ENTER,           IR_HAS_EFFECT, "checks the stack and interrupts; the count of arguments") \
  X(SET_BASE,        IR_HAS_EFFECT, "(base)") \
  X(CALL_CLOSURE,    IR_IS_CALL,    "(count, info): with base `offset`, link `integer`; a count") \
  X(CALL_C,          IR_IS_CALL,    "(count, address): likewise") \
  X(CALL_OTHER,      IR_IS_CALL,    "(count, tag): likewise") \
  X(OPERATE,         IR_IS_CALL,    "runs instruction `pc` of the frame at `offset`; its outcome") \
  X(JUMP,            IR_IS_LAST,    "") \
  X(BRANCH,          IR_IS_LAST,    "(a, b): to the first successor if the condition holds") \
  X(EXIT,            IR_IS_LAST,    "") \
  X(RETURN,          IR_IS_LAST,    "(base, count, link)") \
  X(TAIL_CALL,       IR_IS_LAST,    "(base, count, info)")
// clang-format on

#define AS_ENUM(name, properties, meaning) IR_##name,
typedef enum { IR_OPS(AS_ENUM) IR_OP_COUNT } IrOp;
#undef AS_ENUM

typedef enum { TYPE_NONE, TYPE_WORD, TYPE_FLOAT } IrType;

// Each is next to its negation.
// clang-format off
#define CONDITIONS(X) \
  X(EQUAL) X(NOT_EQUAL) X(LESS) X(GREATER_EQUAL) X(GREATER) X(LESS_EQUAL) \
  X(BELOW) X(ABOVE_EQUAL) X(ABOVE) X(BELOW_EQUAL) X(ANY_BIT) X(NO_BIT) \
  X(FLOAT_EQUAL) X(FLOAT_NOT_EQUAL) X(FLOAT_LESS) X(FLOAT_NOT_LESS) \
  X(FLOAT_LESS_EQUAL) X(FLOAT_NOT_LESS_EQUAL)
// clang-format on

#define AS_ENUM(name) IF_##name,
typedef enum { CONDITIONS(AS_ENUM) } Condition;
#undef AS_ENUM

static inline Condition condition_negated(Condition condition) {
  return (Condition)(condition ^ 1);
}
// For the operands in the other order. Not for floats.
static inline Condition condition_swapped(Condition condition) {
  bool is_order = condition >= IF_LESS && condition <= IF_BELOW_EQUAL;
  return is_order ? (Condition)(IF_LESS + ((condition - IF_LESS) ^ 2)) : condition;
}
static inline bool condition_is_float(Condition condition) { return condition >= IF_FLOAT_EQUAL; }

// Slots are numbered from the base of the outermost frame. No stack ever shrinks to less than this
// above a frame's base.
enum { SLOT_LIMIT = 256 + 16 };

typedef struct Node Node;
typedef struct Block Block;

// What the stack lacks for the interpreter to go on from some instruction.
typedef struct FrameState {
  uint32_t pc;
  uint32_t first_later_id;  // nodes from this id on were made after it
  uint16_t base_index;
  uint16_t top_index;
  uint16_t slot_count;
  uint16_t step_count;
  const int16_t *indexes;
  const RecipeStep *steps;
  // For each slot its tag word and its payload; what to add to the top; and a value for each step.
  // Any may be NULL.
  Node **values;
  uint8_t mark;  // for passes
} FrameState;

static inline int frame_state_value_count(const FrameState *frame_state) {
  return frame_state->slot_count * 2 + 1 + frame_state->step_count;
}

struct Node {
  uint8_t op;
  uint8_t type;
  uint8_t condition;
  // Of a LOAD or STORE. A GUARD or BRANCH that has one compares memory: (base, b, index).
  uint8_t width;
  uint8_t scale;
  uint8_t reason;     // of an exit
  uint16_t function;  // of the job, with `pc`: the instruction that an exit or a call belongs to
  uint32_t pc;
  int32_t offset;
  union {
    int64_t integer;
    double number;
    Symbol symbol;
    FrameState *frame_state;
    Node *stored_tag;  // of a STORE of a word that may refer to an object
  };
  uint32_t id;
  uint32_t use_count;
  uint32_t fact_filter;  // the builder's: a bit for each fact that any path has had about it
  uint32_t input_count;
  Node *next;
  Node *replacement;  // for passes
  Node **inputs;      // an optional one may be NULL
  struct Allocation *allocation;
};

// The blocks from `header` to `last`, in the graph's order.
typedef struct Loop {
  struct Loop *parent;
  Block *header;
  Block *last;
  VECTOR(Node *) invariants;  // made before it and wanted in a register inside it
} Loop;

// An edge from a BRANCH always leads to a block with one predecessor.
struct Block {
  int index;  // in the graph's order; -1 until it is placed
  bool is_cold;
  Loop *loop;  // the innermost
  VECTOR(Node *) phis;
  Node *first;
  Node *last;
  VECTOR(Block *) predecessors;  // a loop header's first is its entry
  Block *successors[2];
  uint64_t changed_aliases;  // the builder's
  const Loop *visitor;       // the builder's
  struct BlockAllocation *allocation;
};

typedef struct Graph {
  Arena *arena;
  VECTOR(Block *) blocks;  // every edge but a loop's goes forward
  uint32_t node_count;
  int32_t loop_pc;  // where it is entered, or CODE_WHOLE_FUNCTION
  int frame_size;   // of the outermost function
  int slot_extent;  // the slots above the base that it may write
  bool is_vararg;   // and entered by a call, so its frame lies above the arguments
  bool calls_lua;
  uint8_t last_mark;
  int sunk_count;
} Graph;

static inline unsigned ir_op_properties(IrOp op) {
#define AS_PROPERTIES(name, properties, meaning) properties,
  static const uint8_t properties[] = {IR_OPS(AS_PROPERTIES)};
#undef AS_PROPERTIES
  return properties[op];
}

static inline unsigned ir_properties(const Node *node) { return ir_op_properties(node->op); }
static inline bool ir_is_rematerialised(const Node *node) {
  return ir_properties(node) & IR_REMATERIALISED;
}
static inline bool ir_is_constant(const Node *node) { return node->op == IR_CONSTANT; }
static inline bool ir_is_integer(const Node *node, int64_t integer) {
  return node && ir_is_constant(node) && node->type == TYPE_WORD && node->integer == integer;
}
static inline bool ir_is_symbol(const Node *node, SymbolKind kind) {
  return node->op == IR_SYMBOL && node->symbol.kind == kind;
}
static inline FrameState *ir_frame_state(const Node *node) {
  bool exits = node->op == IR_GUARD || node->op == IR_POLL || node->op == IR_EXIT;
  return exits ? node->frame_state : NULL;
}
static inline bool block_is_loop_header(const Block *block) {
  return block->loop && block->loop->header == block;
}

Node *ir_new_node(Graph *graph, IrOp op, IrType type, uint32_t input_count);
Block *ir_new_block(Graph *graph);
void ir_append(Block *block, Node *node);
void ir_add_edge(Graph *graph, Block *from, Block *to);
int ir_predecessor_index(const Block *block, const Block *predecessor);

// Removes needless phis and dead nodes, and folds loads into the comparisons that use them.
void ir_simplify(Graph *graph);

void ir_print(const Graph *graph, FILE *out);

// Asserts that the graph is well formed: every use is reached by its definition on all paths, with
// no Lua code run between.
void ir_verify(const Graph *graph);
