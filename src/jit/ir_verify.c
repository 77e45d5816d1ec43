// Checks a graph between passes, in debug builds. It takes time in proportion to the graph, so no
// graph is too large to check.
//
// A definition is usable at a point if it dominates that point and no path from the one to the
// other runs Lua code. The definitions that dominate a point form a chain, and Lua code cuts off an
// older part of that chain. So one number for each block, its *horizon*, says what is usable on
// entry: the dominating definitions whose position is not below it.
#include "jit/ir.h"

#ifdef NDEBUG

void ir_verify(const Graph *graph) { (void)graph; }

#else

// Positions count the nodes in the graph's order, from 1.
typedef struct Definition {
  const Block *block;
  int position;
} Definition;

typedef struct VerifiedBlock {
  int start;      // the position of its phis
  int last_call;  // the position of its last node that runs Lua, or 0
  int horizon;
  int dominator;  // the index of the immediate one
  // It dominates the blocks whose `tree_order` is within `tree_size` of its own.
  int tree_order;
  int tree_size;
  int next_child_order;
} VerifiedBlock;

typedef struct GraphVerifier {
  const Graph *graph;
  Definition *definitions;  // by node id
  VerifiedBlock *blocks;    // by index
} GraphVerifier;

// ---- Each node against its row ----

static bool is_of_kind(const Node *value, IrKind kind, const Node *user) {
  if (!value) return kind == IR_KIND_OPTIONAL;
  switch (kind) {
    case IR_KIND_WORD:
    case IR_KIND_POINTER:
    case IR_KIND_OPTIONAL: return value->type == TYPE_WORD;
    case IR_KIND_FLOAT: return value->type == TYPE_FLOAT;
    case IR_KIND_VECTOR: return value->type == TYPE_VECTOR;
    case IR_KIND_COMPARED: return value->type == condition_rows[user->condition].type;
    case IR_KIND_ANY: return value->type != TYPE_NONE && value->type != TYPE_VECTOR;
    default: return false;
  }
}

static void verify_types(const Node *node) {
  const IrOpRow *row = &ir_op_rows[node->op];
  assert(row->result == IR_KIND_ANY || node->type == ir_result_type(node->op));
  assert(row->operands[0] == IR_KIND_MANY ||
         ir_operand_kind(node->op, node->input_count) == IR_KIND_NONE);
  for (uint32_t i = 0; i < node->input_count; i++) {
    assert(is_of_kind(node->inputs[i], ir_operand_kind(node->op, i), node));
  }
}

static void verify_access(const Node *node) {
  bool is_store = node->op == IR_STORE;
  assert(node->width == 1 || node->width == 2 || node->width == 4 || node->width == 8);
  assert((is_store ? node->inputs[2] : node)->type == TYPE_WORD || node->width >= 4);
  assert(node->order != (is_store ? ACCESS_ACQUIRE : ACCESS_RELEASE));
}

static void verify_helper_call(const Node *node) {
  const Prototype *prototype = &helper_prototypes[node->helper];
  uint32_t count = 0;
  for (const uint8_t *type = prototype->parameters; *type != C_VOID; type++) {
    CTypeRow row = c_type_row(*type);
    for (int i = 0; i < row.word_count + row.float_count; i++, count++) {
      assert(count < node->input_count);
      assert(node->inputs[count]->type == (i < row.word_count ? TYPE_WORD : TYPE_FLOAT));
    }
  }
  assert(count == node->input_count);
  assert((node->type == TYPE_NONE) == (prototype->result == C_VOID));
  assert((node->type == TYPE_FLOAT) == (prototype->result == C_NUMBER));
}

static void verify_node(const Node *node, const Node *previous) {
  verify_types(node);
  assert(!ir_is_rematerialised(node) && node->op != IR_PHI && !node->form);
  assert(!(ir_properties(node) & IR_EXITS) || node->frame_state);
  if (node->op == IR_LOAD || node->op == IR_STORE) verify_access(node);
  if (node->op == IR_LOAD_SIGNED) assert(node->width <= 4 && node->order == ACCESS_PLAIN);
  if (node->op == IR_COMPARE || node->op == IR_SELECT) {
    assert(condition_pair(node->condition) != condition_pair(IF_FLOAT_EQUAL));
  }
  if (node->op == IR_LANEWISE || node->op == IR_LANEWISE_SHIFT)
    assert(ir_op_properties((IrOp)node->lane_op) & IR_HAS_LANES);
  if (node->op == IR_LANEWISE_SHIFT || node->op == IR_LANE) assert(ir_is_constant(node->inputs[1]));
  if (node->op == IR_HELPER) verify_helper_call(node);
  if (node->op == IR_DOUBTS) assert(previous && previous->op == IR_ENTER);
  if (node->op == IR_HELPER_TAG) assert(node->inputs[0] == previous && previous->op == IR_HELPER);
}

// ---- The shape of the graph ----

static void verify_edges(const Graph *graph, const Block *block) {
  assert(graph->blocks.items[block->index] == block);
  assert(block->last && !block->last->next && ir_properties(block->last) & IR_ENDS_BLOCK);
  assert((block->successors[1] != NULL) == (block->last->op == IR_BRANCH));
  assert((block->predecessors.count == 0) == (block->index == 0));
  for (int i = 0; i < block->predecessors.count; i++) {
    const Block *predecessor = block->predecessors.items[i];
    assert(predecessor->index >= 0);
    assert(predecessor->successors[0] == block || predecessor->successors[1] == block);
    assert(predecessor->index < block->index || (i > 0 && block_is_loop_header(block) &&
                                                 predecessor->index <= block->loop->last->index));
    assert(block->predecessors.count == 1 || predecessor->last->op == IR_JUMP);
  }
}

static void define(GraphVerifier *v, const Node *node, const Block *block, int position) {
  assert(!v->definitions[node->id].block);
  v->definitions[node->id] = (Definition){block, position};
}

static void number_nodes(GraphVerifier *v) {
  int position = 0;
  for (int i = 0; i < v->graph->blocks.count; i++) {
    const Block *block = v->graph->blocks.items[i];
    v->blocks[i].start = ++position;
    for (int k = 0; k < block->phis.count; k++) define(v, block->phis.items[k], block, position);
    for (const Node *node = block->first; node; node = node->next) {
      define(v, node, block, ++position);
      if (ir_properties(node) & IR_RUNS_LUA) v->blocks[i].last_call = position;
    }
  }
}

// A loop is entered only at its header, so the edges that go back change no dominator.
static int find_dominator(const GraphVerifier *v, const Block *block) {
  int common = block->predecessors.items[0]->index;
  for (int i = 1; i < block->predecessors.count; i++) {
    int other = block->predecessors.items[i]->index;
    while (other < block->index && other != common) {
      int *later = other > common ? &other : &common;
      *later = v->blocks[*later].dominator;
    }
  }
  return common;
}

static void build_dominator_tree(GraphVerifier *v) {
  VerifiedBlock *blocks = v->blocks;
  int count = v->graph->blocks.count;
  for (int i = 1; i < count; i++)
    blocks[i].dominator = find_dominator(v, v->graph->blocks.items[i]);
  for (int i = count; i-- > 0;) {
    blocks[i].tree_size++;
    if (i > 0) blocks[blocks[i].dominator].tree_size += blocks[i].tree_size;
  }
  for (int i = 0; i < count; i++) {
    VerifiedBlock *parent = &blocks[blocks[i].dominator];
    blocks[i].tree_order = parent->next_child_order;
    parent->next_child_order += blocks[i].tree_size;
    blocks[i].next_child_order = blocks[i].tree_order + 1;
  }
}

static int horizon_at_end(const GraphVerifier *v, const Block *block) {
  return MAXIMUM(v->blocks[block->index].horizon, v->blocks[block->index].last_call);
}

// Returns whether any has risen, as it does when a call is found at the end of a loop.
static bool raise_horizons(GraphVerifier *v) {
  bool has_risen = false;
  for (int i = 0; i < v->graph->blocks.count; i++) {
    const Block *block = v->graph->blocks.items[i];
    VerifiedBlock *verified = &v->blocks[i];
    for (int k = 0; k < block->predecessors.count; k++) {
      int horizon = MINIMUM(horizon_at_end(v, block->predecessors.items[k]), verified->start);
      has_risen |= horizon > verified->horizon;
      verified->horizon = MAXIMUM(verified->horizon, horizon);
    }
  }
  return has_risen;
}

// ---- Uses ----

// Whether `value` can be used in `block` by a node at `position`.
static bool is_usable(const GraphVerifier *v, const Node *value, const Block *block, int horizon,
                      int position) {
  if (!value || ir_is_rematerialised(value)) return true;
  Definition definition = v->definitions[value->id];
  if (!definition.block || definition.position < horizon || definition.position >= position) {
    return false;
  }
  const VerifiedBlock *maker = &v->blocks[definition.block->index];
  int distance = v->blocks[block->index].tree_order - maker->tree_order;
  return distance >= 0 && distance < maker->tree_size;
}

static void verify_phi(const GraphVerifier *v, const Node *phi, const Block *block) {
  assert(phi->op == IR_PHI && (int)phi->input_count == block->predecessors.count);
  for (uint32_t i = 0; i < phi->input_count; i++) {
    const Block *from = block->predecessors.items[i];
    const Node *input = phi->inputs[i];
    assert(input->type == phi->type || input->op == IR_UNDEFINED);
    assert(is_usable(v, input, from, horizon_at_end(v, from),
                     v->definitions[from->last->id].position));
  }
}

static void verify_block(const GraphVerifier *v, const Block *block) {
  int horizon = v->blocks[block->index].horizon;
  for (int i = 0; i < block->phis.count; i++) verify_phi(v, block->phis.items[i], block);
  for (const Node *node = block->first, *previous = NULL; node; node = node->next) {
    int position = v->definitions[node->id].position;
    verify_node(node, previous);
    assert((node == block->last) == ((ir_properties(node) & IR_ENDS_BLOCK) != 0));
    for (uint32_t i = 0; i < node->input_count; i++) {
      assert(is_usable(v, node->inputs[i], block, horizon, position));
    }
    const FrameState *frame_state = ir_frame_state(node);
    for (int i = 0; frame_state && i < frame_state_value_count(frame_state); i++) {
      assert(is_usable(v, frame_state->values[i], block, horizon, position));
    }
    if (ir_properties(node) & IR_RUNS_LUA) horizon = position;
    previous = node;
  }
}

void ir_verify(const Graph *graph) {
  const Arena before = *graph->arena;
  GraphVerifier v = {graph, ARENA_NEW(graph->arena, Definition, graph->node_count),
                     ARENA_NEW(graph->arena, VerifiedBlock, graph->blocks.count)};
  for (int i = 0; i < graph->blocks.count; i++) verify_edges(graph, graph->blocks.items[i]);
  number_nodes(&v);
  build_dominator_tree(&v);
  while (raise_horizons(&v)) continue;
  for (int i = 0; i < graph->blocks.count; i++) verify_block(&v, graph->blocks.items[i]);
  arena_reuse(graph->arena, &before);
}

#endif
