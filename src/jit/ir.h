// The compiler's one intermediate representation: SSA over machine words and floats, in basic
// blocks. A Lua value is two nodes, its tag and its payload, so a type check is an ordinary
// comparison and a known type is a constant. The operations are listed in ir_ops.h.
//
// One rule goes beyond ordinary SSA: no node is live across a node that runs Lua code. By then
// every value is on the Lua stack or a constant, so the collector, errors and yields need no map of
// registers.
//
// A graph and all that it refers to are in one arena, and nothing is freed on its own.
#pragma once

#include "jit/builder/aliases.h"
#include "jit/ir_ops.h"
#include "jit/output.h"
#include "model/helpers.h"

// Slots are numbered from the base of the outermost frame. No stack ever shrinks to less than this
// above a frame's base.
enum { SLOT_LIMIT = 256 + 16 };
static_assert(LOCATION_FIRST_STACK_WORD + 2 * SLOT_LIMIT <= LOCATION_FIRST_CONSTANT,
              "an exit can name each");

typedef struct Node Node;
typedef struct Block Block;

// What an exit must write to the stack so that the interpreter can go on from instruction `pc`.
// Exits share one frame state until the program has an effect.
typedef struct FrameState {
  uint32_t pc;
  uint32_t first_later_id;  // nodes from this id on were made after it
  int32_t spent_count;      // instructions before `pc` that the hook's countdown does not show yet
  uint16_t base_index;      // the slot at which the innermost frame starts
  uint16_t top_index;       // the slot at which the stack ends
  uint16_t slot_count;
  uint16_t step_count;
  const int16_t *indexes;   // of the slots to write
  const RecipeStep *steps;  // which materialise the objects that sinking removed
  // For each slot its tag word and its payload; then what to add to `top_index`; then a value for
  // each step. Any may be NULL.
  Node **values;
  bool is_announced;  // the hook has been told of instruction `pc`, and it has been counted
  uint8_t mark;       // the graph's `last_mark`, once the current pass has visited it
} FrameState;

static inline int frame_state_value_count(const FrameState *frame_state) {
  return frame_state->slot_count * 2 + 1 + frame_state->step_count;
}

// How a load or store is ordered against the accesses of other threads, in the terms of C11. A
// plain one is still indivisible, like a relaxed atomic, since it is aligned; only those of several
// cells at once are not. Only lowering makes the others, so no pass that moves or removes accesses
// ever meets one.
typedef enum { ACCESS_PLAIN, ACCESS_ACQUIRE, ACCESS_RELEASE } MemoryOrder;

// An operation and the value that it makes. The row of `op` says which members of the unions apply.
struct Node {
  uint8_t op;         // an IrOp
  uint8_t type;       // an IrType
  uint8_t condition;  // a Condition
  uint8_t width : 4;  // the bytes that a load or store touches
  uint8_t scale : 2;  // how far an address shifts its index
  uint8_t order : 2;  // a MemoryOrder
  uint8_t reason;     // an ExitReason
  // 0, unless the target's selection pass has merged other nodes into this one. Then only the
  // target knows what the operands mean.
  uint8_t form;
  // The instruction that an exit or a call belongs to: a function of the job, and an index in it.
  uint16_t function;
  uint16_t pc;
  uint16_t inlining;  // which copy of that function; see InlinedCall
  union {
    int32_t offset;        // of an address
    int32_t frame_offset;  // in bytes above the base of the outermost frame
    int32_t size_bytes;
    int32_t takes_varargs;
    int32_t pass_count;
    int32_t likely_slot;  // or -1
  };
  union {
    int64_t integer;
    double number;
    Symbol symbol;
    int64_t field;       // an IsolateFieldId
    int64_t stack_word;  // as a Location, less LOCATION_FIRST_STACK_WORD
    int64_t helper;      // a Helper
    int64_t link;        // a Link, without its site
    int64_t event;       // LUA_HOOKCALL, LUA_HOOKLINE or LUA_HOOKRET
    struct {
      int32_t object_kind;
      bool is_uncharged;  // the program did not ask for it, so if it is removed it costs no CHARGE
      bool stands_for_phi;  // it has no check for a lack of memory, so it must be removed
    };
    int64_t joins_new_objects;  // of a PHI; see builder/carried_facts.h
    int64_t charged_bytes;
    int64_t probe;
    int64_t wanted_count;
    int64_t are_slots;  // so the cells are visited in the order of table_traverse()
    int64_t lane_op;    // an IrOp
    AliasSet
        outlasts;  // of a LOAD: the classes that may change and leave it the same; 0 if unknown
    FrameState *frame_state;
    Node *stored_tag;  // of a STORE whose value may refer to an object; otherwise NULL
  };
  uint32_t id;           // unique in the graph, and rising in the order that nodes were made
  uint32_t use_count;    // set by ir_simplify(); never too low, but it may be too high
  uint32_t fact_filter;  // the builder's: a bit for each fact that any path has had about it
  uint32_t input_count;
  const char *member;  // for --dump=ir: what the address names, such as "Table.shape"; or NULL
  Node *next;          // in its block
  Node *replacement;   // what ir_simplify() has found it to equal
  Node **inputs;       // the operands
  union {
    struct LoopNote *note;          // while loops are versioned
    struct Allocation *allocation;  // from register allocation on
  };
};

// The blocks from `header` to `last`, in the graph's order.
typedef struct Loop {
  struct Loop *parent;
  Block *header;
  Block *last;
  // Lowering made it, for a probe or a copy. It has no poll, and it seldom goes round, so it is not
  // worth moving values in and out of registers for.
  bool is_brief;
  // Versioning made it, as the inner or the outer loop of a fast loop. Only the outer has a poll.
  bool is_fast;
  bool reaches_c_memory;      // so it is not versioned, since only a Lua array's bounds are known
  VECTOR(Node *) invariants;  // made before it and wanted in a register inside it
} Loop;

// An edge from a BRANCH always leads to a block with one predecessor. So every edge that needs
// moves between registers ends in a JUMP, before which they can be made.
struct Block {
  int index;         // in the graph's order; -1 until it is placed
  bool is_cold;      // it rarely runs, so it is laid out last and its values get registers last
  Loop *loop;        // the innermost one that it is in
  AliasSet changed;  // the memory that the builder has found it to change, if it is in a loop
  VECTOR(Node *) phis;
  Node *first;
  Node *last;
  VECTOR(Block *) predecessors;  // a loop header's first is its entry
  Block *successors[2];
  struct BlockAllocation *allocation;
};

typedef struct Graph {
  Arena *arena;
  VECTOR(Block *) blocks;  // every edge goes forward, except those back to a loop's header
  VECTOR(InlinedCall) inlined_calls;
  uint32_t node_count;
  int32_t loop_pc;  // where it is entered, or CODE_WHOLE_FUNCTION
  Variant variant;
  int frame_size;   // of the outermost function
  int slot_extent;  // how many slots above the base it may write
  bool is_vararg;   // and entered by a call, so its frame lies above the arguments
  bool calls_lua;
  bool keeps_frame_pointer;  // the job's
  uint8_t last_mark;         // a pass that visits each frame state once takes the next
  int lane_count;            // of every vector; 0 if it has none
  int sunk_count;            // the allocations that sinking has removed
  bool carries_objects;      // it has a RENEW, or a phi that `joins_new_objects`
} Graph;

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
// Whether it could be the guard that an allocation has succeeded, which goes when that does.
static inline bool ir_is_null_check(const Node *node) {
  return node->op == IR_GUARD && node->condition == IF_NOT_EQUAL &&
         ir_is_integer(node->inputs[1], 0);
}
static inline FrameState *ir_frame_state(const Node *node) {
  return ir_properties(node) & IR_EXITS ? node->frame_state : NULL;
}
// The slot whose tag the node loads, counted from the base of the outermost frame; or else -1.
static inline int ir_loaded_tag_slot(const Node *node) {
  bool is_tag = node->op == IR_LOAD && node->inputs[0]->op == IR_BASE && !node->inputs[1] &&
                node->offset > 0 && node->width == sizeof(Tag) &&
                (size_t)node->offset % sizeof(Value) == offsetof(Value, tag);
  return is_tag ? node->offset / (int)sizeof(Value) : -1;
}
// Whether it only tells coverage or the profiler where the program is.
static inline bool ir_is_for_observer(const Node *node) {
  return node->op == IR_COUNT || node->op == IR_SAMPLE;
}
// Its first node that is not for an observer, or NULL.
static inline const Node *block_first_work(const Block *block) {
  const Node *node = block->first;
  while (node && ir_is_for_observer(node)) node = node->next;
  return node;
}
static inline bool block_is_loop_header(const Block *block) {
  return block->loop && block->loop->header == block;
}

// The caller sets the operands.
static ALWAYS_INLINE Node *ir_new_node(Graph *graph, IrOp op, IrType type, uint32_t input_count) {
  Node *node = arena_allocate(graph->arena, sizeof(Node) + input_count * sizeof(Node *));
  *node = (Node){.op = op,
                 .type = type,
                 .id = graph->node_count++,
                 .inputs = (Node **)(node + 1),
                 .input_count = input_count};
  return node;
}

// Makes `node` belong to the same instruction as `origin`.
static ALWAYS_INLINE void ir_copy_origin(Node *node, const Node *origin) {
  node->function = origin->function;
  node->pc = origin->pc;
  node->inlining = origin->inlining;
}

// A jump or a charge belongs to no one instruction.
static inline bool ir_has_origin(const Node *node) {
  return node->op != IR_JUMP && node->op != IR_CHARGE;
}

static inline void ir_append(Block *block, Node *node) {
  *(block->last ? &block->last->next : &block->first) = node;
  block->last = node;
}

// It is in the graph only once it has been given an index.
Block *ir_new_block(Graph *graph);

// Makes `to` the next successor of `from`.
void ir_add_edge(Graph *graph, Block *from, Block *to);

// Which operand of the block's phis belongs to the edge from `predecessor`.
int ir_predecessor_index(const Block *block, const Block *predecessor);

// Whether the condition holds for two constants.
bool condition_holds(Condition condition, const Node *left, const Node *right);

// Removes needless phis, dead nodes and dead stores, and counts the uses of each node.
void ir_simplify(Graph *graph);

// Asserts that the graph is well formed: each node agrees with its row, and each use is reached by
// its definition on all paths, with no Lua code run between. It does nothing in a release build.
void ir_verify(const Graph *graph);
