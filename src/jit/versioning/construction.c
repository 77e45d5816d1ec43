// Keeps the graph's invariants while a fast loop is made: edges go forward but for those that close
// a loop, and an edge from a branch has a block of its own.
#include "jit/versioning/construction.h"

// ---- Nodes ----

Node *make_word(Graph *graph, int64_t integer) {
  Node *node = ir_new_node(graph, IR_CONSTANT, TYPE_WORD, 0);
  node->integer = integer;
  return node;
}

Node *make_node(Graph *graph, const Node *origin, IrOp op, IrType type, uint32_t input_count,
                Node *const *inputs) {
  Node *node = ir_new_node(graph, op, type, input_count);
  for (uint32_t i = 0; i < input_count; i++) node->inputs[i] = inputs[i];
  ir_copy_origin(node, origin);
  return node;
}

Node *make_copy(Graph *graph, const Node *model) {
  Node *copy = make_node(graph, model, model->op, model->type, model->input_count, model->inputs);
  const Node fresh = *copy;
  *copy = *model;
  copy->id = fresh.id;
  copy->inputs = fresh.inputs;
  copy->next = NULL;
  copy->note = NULL;
  // Only sinking needs this, and it has run.
  if (copy->op == IR_STORE) copy->stored_tag = NULL;
  return copy;
}

Node *add_constant_to(Construction *b, Node *word, int64_t integer) {
  return integer ? ADD_NODE(b, IR_ADD, TYPE_WORD, word, make_word(b->graph, integer)) : word;
}

Node *add_access(Construction *b, IrOp op, IrType type, Address address, Node *value) {
  Node *inputs[] = {address.base, address.index, value};
  Node *node = make_node(b->graph, b->origin, op, type, value ? 3 : 2, inputs);
  node->scale = (uint8_t)address.scale;
  node->offset = address.offset;
  node->width = (uint8_t)address.width;
  node->member = address.member;
  return add(b, node);
}

// ---- Control flow ----

// Gives a block the next place in the order, and makes it the current one.
static void enter(Construction *b, Block *block) {
  block->index = b->blocks.count;
  block->loop = b->loop;
  VECTOR_PUSH(b->graph->arena, b->blocks, block);
  b->block = block;
}

static void jump(Construction *b, Block *to) {
  add(b, make_node(b->graph, b->origin, IR_JUMP, TYPE_NONE, 0, NULL));
  ir_add_edge(b->graph, b->block, to);
}

void start_path(Construction *b) { enter(b, ir_new_block(b->graph)); }

void go_to(Construction *b, Meeting *meeting, Node **values) {
  VECTOR_PUSH(b->graph->arena, *meeting, {b->block, values});
  b->block = NULL;
}

void branch_to(Construction *b, Condition condition, Node *left, Node *right,
               Block *ways[static 2]) {
  ADD_NODE(b, IR_BRANCH, TYPE_NONE, left, right)->condition = condition;
  for (int i = 0; i < 2; i++) {
    ways[i] = ir_new_block(b->graph);
    ways[i]->is_cold = b->block->is_cold;
    ir_add_edge(b->graph, b->block, ways[i]);
  }
  b->block = NULL;
}

// The way that leaves is placed at once. Its values then need not outlive the branch.
void go_to_if(Construction *b, Condition condition, Node *left, Node *right, bool is_rare,
              Meeting *meeting, Node **values) {
  Block *ways[2];
  branch_to(b, condition, left, right, ways);
  ways[0]->is_cold |= is_rare;
  enter(b, ways[0]);
  go_to(b, meeting, values);
  enter(b, ways[1]);
}

static Node *merge_value(Construction *b, const Meeting *meeting, int index) {
  Node *first = meeting->items[0].values[index];
  bool differs = false;
  for (int i = 1; i < meeting->count; i++) differs |= meeting->items[i].values[index] != first;
  if (!differs) return first;
  Node *phi = ir_new_node(b->graph, IR_PHI, TYPE_WORD, (uint32_t)meeting->count);
  for (int i = 0; i < meeting->count; i++) {
    phi->inputs[i] = meeting->items[i].values[index];
    // UNDEFINED is a word, but may stand for a value of any type.
    if (phi->inputs[i]->type != TYPE_WORD) phi->type = phi->inputs[i]->type;
  }
  VECTOR_PUSH(b->graph->arena, b->block->phis, phi);
  return phi;
}

Node **meet(Construction *b, Meeting *meeting, int count) {
  assert(meeting->count && !b->block);
  const Arrival *first = meeting->items;
  if (meeting->count == 1) {
    if (first->block->index < 0) enter(b, first->block);
    b->block = first->block;
    if (b->block->index == b->blocks.count - 1 && b->block->loop == b->loop) return first->values;
  }
  Block *merged = ir_new_block(b->graph);
  merged->is_cold = true;
  for (int i = 0; i < meeting->count; i++) {
    b->block = meeting->items[i].block;
    if (b->block->index < 0) enter(b, b->block);
    merged->is_cold &= b->block->is_cold;
    jump(b, merged);
  }
  enter(b, merged);
  Node **values = ARENA_NEW(b->graph->arena, Node *, count);
  for (int i = 0; i < count; i++) values[i] = merge_value(b, meeting, i);
  return values;
}

Node **begin_loop(Construction *b, Node *const *values, int count) {
  Arena *arena = b->graph->arena;
  Loop loop = {.parent = b->loop, .header = ir_new_block(b->graph), .is_fast = true};
  jump(b, loop.header);
  b->loop = arena_copy(arena, &loop, sizeof loop);
  enter(b, loop.header);
  Node **phis = ARENA_NEW(arena, Node *, count);
  for (int i = 0; i < count; i++) {
    phis[i] = ir_new_node(b->graph, IR_PHI, values[i]->type, 2);
    phis[i]->inputs[0] = values[i];
    VECTOR_PUSH(arena, loop.header->phis, phis[i]);
  }
  return phis;
}

void repeat_if(Construction *b, Condition condition, Node *left, Node *right, Node *const *values) {
  Loop *loop = b->loop;
  for (int i = 0; i < loop->header->phis.count; i++)
    loop->header->phis.items[i]->inputs[1] = values[i];
  Block *ways[2];
  branch_to(b, condition, left, right, ways);
  enter(b, ways[0]);
  jump(b, loop->header);
  loop->last = ways[0];
  b->loop = loop->parent;
  enter(b, ways[1]);
}
