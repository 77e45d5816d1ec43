// Makes the nodes and blocks of an expansion, and keeps the graph's invariants as it goes: the
// order of the blocks, the loops that they are in, and the counts of uses.
#include "jit/lowering/expansion.h"

// ---- Nodes ----

static Node *put_rematerialised(Expansion *x, IrOp op, int64_t integer) {
  Node *node = ir_new_node(x->graph, op, TYPE_WORD, 0);
  node->integer = integer;
  return node;
}

Node *put_word(Expansion *x, int64_t integer) {
  return put_rematerialised(x, IR_CONSTANT, integer);
}
Node *put_base(Expansion *x) { return put_rematerialised(x, IR_BASE, 0); }

Node *put_isolate_field(Expansion *x, IsolateFieldId field) {
  return put_rematerialised(x, IR_ISOLATE_FIELD, field);
}

Node *put_symbol(Expansion *x, SymbolKind kind, uint32_t index) {
  Node *node = put_rematerialised(x, IR_SYMBOL, 0);
  node->symbol = (Symbol){kind, index};
  return node;
}

static void set_input(Node *node, uint32_t index, Node *input) {
  node->inputs[index] = input;
  if (input) input->use_count++;
}

// A new node belongs to the same instruction as the composite one.
static ALWAYS_INLINE Node *put(Expansion *x, IrOp op, IrType type, uint32_t input_count,
                               Node *const *inputs) {
  Node *node = ir_new_node(x->graph, op, type, input_count);
  for (uint32_t i = 0; i < input_count; i++) set_input(node, i, inputs[i]);
  ir_copy_origin(node, x->node);
  ir_append(x->block, node);
  return node;
}

Node *put_doubts(Expansion *x) { return put(x, IR_DOUBTS, TYPE_WORD, 0, NULL); }
Node *put_thread(Expansion *x) { return put(x, IR_THREAD, TYPE_WORD, 0, NULL); }

Node *put_operation(Expansion *x, IrOp op, Node *left, Node *right) {
  return put(x, op, TYPE_WORD, right ? 2 : 1, (Node *[]){left, right});
}

// `value` is NULL unless it is a store.
static Node *put_access(Expansion *x, IrOp op, const Address *address, Node *value) {
  Node *inputs[] = {address->base, address->index, value};
  Node *node = put(x, op, value ? TYPE_NONE : TYPE_WORD, value ? 3 : 2, inputs);
  node->scale = (uint8_t)address->scale;
  node->offset = address->offset;
  node->width = (uint8_t)address->width;
  node->member = address->member;
  return node;
}

Node *put_address(Expansion *x, Address address) {
  return put_access(x, IR_ADDRESS, &address, NULL);
}

Node *put_load(Expansion *x, Address address) { return put_access(x, IR_LOAD, &address, NULL); }

Node *put_load_signed(Expansion *x, Address address) {
  return put_access(x, IR_LOAD_SIGNED, &address, NULL);
}

Node *put_load_acquire(Expansion *x, Address address) {
  Node *load = put_load(x, address);
  load->order = ACCESS_ACQUIRE;
  return load;
}

void put_store(Expansion *x, Address address, Node *value) {
  put_access(x, IR_STORE, &address, value);
}

void put_store_release(Expansion *x, Address address, Node *value) {
  put_access(x, IR_STORE, &address, value)->order = ACCESS_RELEASE;
}

Node *put_helper(Expansion *x, Helper helper, uint32_t argument_count, Node *const *arguments) {
  IrType type = helper_result(helper) == RESULT_NONE ? TYPE_NONE : TYPE_WORD;
  Node *call = put(x, IR_HELPER, type, argument_count, arguments);
  call->helper = helper;
  return call;
}

// ---- Control flow ----

void flow_enter(Expansion *x, Block *block) {
  block->index = x->graph->blocks.count;
  block->loop = x->loop;
  VECTOR_PUSH(x->graph->arena, x->graph->blocks, block);
  x->block = block;
}

static Block *new_successor(Expansion *x, bool is_rare) {
  Block *block = ir_new_block(x->graph);
  block->is_cold = is_rare || x->block->is_cold;
  ir_add_edge(x->graph, x->block, block);
  return block;
}

static void add_path(Junction *junction, Block *block, Node *value) {
  assert(junction->count < JUNCTION_PATH_LIMIT);
  junction->blocks[junction->count] = block;
  junction->values[junction->count++] = value;
}

void flow_go(Expansion *x, Junction *junction, Node *value) {
  add_path(junction, x->block, value);
  x->block = NULL;
}

void flow_go_if(Expansion *x, Condition condition, Node *left, Node *right, Odds odds,
                Junction *junction, Node *value) {
  put(x, IR_BRANCH, TYPE_NONE, 2, (Node *[]){left, right})->condition = condition;
  Block *taken = new_successor(x, odds == RARELY), *onward = new_successor(x, odds == MOSTLY);
  add_path(junction, taken, value);
  // The value is live until the end of `taken`, so that is placed at once. Without a value it can
  // wait, and may become the junction's own block.
  if (value) flow_enter(x, taken);
  flow_enter(x, onward);
}

static void jump_to(Expansion *x, Block *block) {
  put(x, IR_JUMP, TYPE_NONE, 0, NULL);
  ir_add_edge(x->graph, x->block, block);
}

// Ends each of the paths with a jump to a new block, which is cold if they all are. A lone path
// that has no nodes yet needs no other block.
static void meet(Expansion *x, const Junction *junction) {
  assert(!x->block && junction->count > 0);
  Block *only = junction->count == 1 ? junction->blocks[0] : NULL;
  if (only && only->index < 0) return flow_enter(x, only);
  Block *meeting = ir_new_block(x->graph);
  meeting->is_cold = true;
  for (int i = 0; i < junction->count; i++) {
    Block *block = x->block = junction->blocks[i];
    if (block->index < 0) flow_enter(x, block);
    meeting->is_cold &= block->is_cold;
    jump_to(x, meeting);
  }
  flow_enter(x, meeting);
}

void flow_resume_as(Expansion *x, Junction *junction, Node *phi) {
  meet(x, junction);
  phi->op = IR_PHI;
  phi->input_count = (uint32_t)junction->count;
  phi->inputs = arena_allocate(x->graph->arena, phi->input_count * sizeof(Node *));
  for (uint32_t i = 0; i < phi->input_count; i++) set_input(phi, i, junction->values[i]);
  VECTOR_PUSH(x->graph->arena, x->block->phis, phi);
}

Node *flow_resume(Expansion *x, Junction *junction) {
  if (!junction->values[0]) {
    meet(x, junction);
    return NULL;
  }
  Node *phi = ir_new_node(x->graph, IR_PHI, TYPE_WORD, 0);
  flow_resume_as(x, junction, phi);
  return phi;
}

Node *flow_loop(Expansion *x, Node *first) {
  Arena *arena = x->graph->arena;
  Block *header = ir_new_block(x->graph);
  header->is_cold = x->block->is_cold;
  jump_to(x, header);
  Loop loop = {.parent = x->loop, .header = header, .is_brief = true};
  x->loop = arena_copy(arena, &loop, sizeof loop);
  flow_enter(x, header);
  Node *variable = ir_new_node(x->graph, IR_PHI, TYPE_WORD, 2);
  set_input(variable, 0, first);
  VECTOR_PUSH(arena, header->phis, variable);
  return variable;
}

void flow_repeat(Expansion *x, Node *next) {
  Loop *loop = x->loop;
  set_input(loop->header->phis.items[0], 1, next);
  jump_to(x, loop->header);
  loop->last = x->block;
  x->loop = loop->parent;
  x->block = NULL;
}
