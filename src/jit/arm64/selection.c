// What the register allocator has to know of arm64. First, *selection* merges nodes that one
// instruction can do, so that the values between them need no register. Then three functions say
// which registers each node's instructions want or destroy.
#include "jit/arm64/instructions.h"
#include "model/table.h"

// ---- Merging ----

static void set_inputs(Graph *graph, Node *node, Node *const *inputs, uint32_t count) {
  node->inputs = arena_copy(graph->arena, inputs, count * sizeof(Node *));
  node->input_count = count;
}

// Makes `node` the second operand of the next one, if only that uses it. Returns whether it is.
static bool make_second_operand(const Node *node) {
  Node *user = node->next;
  if (node->use_count != 1 || user->input_count != 2) return false;
  if (user->inputs[0] == node && ir_properties(user) & IR_COMMUTES) {
    user->inputs[0] = user->inputs[1];
    user->inputs[1] = (Node *)node;
  }
  return user->inputs[1] == node;
}

// Each of these returns the node that stands for both `node` and the next one, or else `node`.

// An operand that is a constant is better left as an immediate.
static Node *merge_shift(Node *node, Shift shift) {
  Node *user = node->next;
  bool can_shift = user->op == IR_ADD || user->op == IR_SUBTRACT || user->op == IR_AND ||
                   user->op == IR_OR || user->op == IR_XOR;
  if (!can_shift || !ir_is_constant(node->inputs[1]) || ir_is_constant(user->inputs[0]) ||
      ir_is_constant(user->inputs[1]) || !make_second_operand(node)) {
    return node;
  }
  user->form = FORM_SHIFTS_OPERAND;
  user->inputs[1] = node->inputs[0];
  user->scale = shift;
  user->offset = (int32_t)(node->inputs[1]->integer & 63);
  return user;
}

static Node *merge_product(Graph *graph, Node *node) {
  Node *user = node->next;
  if (user->op != IR_SUBTRACT || !make_second_operand(node)) return node;
  user->form = FORM_SUBTRACTS_PRODUCT;
  set_inputs(graph, user, (Node *[]){user->inputs[0], node->inputs[0], node->inputs[1]}, 3);
  return user;
}

static bool may_be_paired(const Node *node) {
  return node->op == IR_STORE && node->width == 8 && node->order == ACCESS_PLAIN &&
         !node->inputs[1] && node->inputs[0]->op != IR_ISOLATE_FIELD;
}

static bool needs_float_register(const Node *value) {
  return value->type == TYPE_FLOAT && !ir_is_constant(value);
}

// Each half of a pair is still indivisible.
static Node *merge_stores(Graph *graph, Node *node) {
  Node *next = node->next;
  if (!may_be_paired(node) || !may_be_paired(next) || node->inputs[0] != next->inputs[0])
    return node;
  const Node *low = node->offset < next->offset ? node : next, *high = low == node ? next : node;
  Node *first = low->inputs[2], *second = high->inputs[2];
  bool are_alike =
      first->type == second->type || !(needs_float_register(first) || needs_float_register(second));
  if (high->offset - low->offset != 8 || !arm64_can_reach_pair(low->offset) || !are_alike)
    return node;
  next->form = FORM_STORES_PAIR;
  next->offset = low->offset;
  set_inputs(graph, next, (Node *[]){node->inputs[0], NULL, first, second}, 4);
  return next;
}

static bool loads_word_at(const Node *node, const Node *base, int32_t offset) {
  return node->op == IR_LOAD && node->type == TYPE_WORD && node->width == 8 &&
         node->order == ACCESS_PLAIN && node->inputs[0] == base && !node->inputs[1] &&
         node->offset == offset;
}

// Most fields are reached by a load of a table's shape, a guard of that, and a load of its slots.
// One instruction can make both loads. The second then comes before the guard, which is safe since
// a table of any shape has that member.
static Node *merge_shape_and_slots(Node *node) {
  static_assert(offsetof(Table, slots) == offsetof(Table, shape) + 8, "they are a pair");
  Node *table = node->inputs[0], *guard = node->next, *slots = guard->next;
  if (guard->op != IR_GUARD || guard->inputs[0] != node || node->use_count != 1 ||
      !ir_is_symbol(guard->inputs[1], SYMBOL_SHAPE) ||
      !loads_word_at(node, table, offsetof(Table, shape)) ||
      !loads_word_at(slots, table, offsetof(Table, slots)) || !slots->use_count) {
    return node;
  }
  slots->form = FORM_LOADS_PAIR;
  guard->form = FORM_COMPARES_SCRATCH;
  guard->inputs[0] = NULL;
  guard->next = slots->next;
  slots->next = guard;
  return slots;
}

// An acquire takes its whole address in a register, so it uses one that has just been computed.
static void share_address(Node *node) {
  Node *load = node->next;
  if (load->op != IR_LOAD || load->order != ACCESS_ACQUIRE || load->inputs[0] != node->inputs[0] ||
      load->inputs[1] != node->inputs[1] || load->scale != node->scale ||
      load->offset != node->offset) {
    return;
  }
  node->use_count++;
  load->inputs[0] = node;
  load->inputs[1] = NULL;
  load->offset = 0;
}

static Node *merge(Graph *graph, Node *node) {
  switch (node->op) {
    case IR_ADDRESS: share_address(node); return node;
    case IR_LOAD: return merge_shape_and_slots(node);
    case IR_SHIFT_LEFT: return merge_shift(node, SHIFT_LEFT);
    case IR_SHIFT_RIGHT: return merge_shift(node, SHIFT_RIGHT);
    case IR_SHIFT_SIGNED: return merge_shift(node, SHIFT_SIGNED);
    case IR_MULTIPLY: return merge_product(graph, node);
    case IR_STORE: return merge_stores(graph, node);
    default: return node;
  }
}

void arm64_select_instructions(Graph *graph) {
  for (int i = 0; i < graph->blocks.count; i++) {
    for (Node **link = &graph->blocks.items[i]->first; *link; link = &(*link)->next) {
      *link = merge(graph, *link);
    }
  }
}

// ---- Registers ----

RegisterMask arm64_registers_lost_at(const Node *node) {
  (void)node;
  return 0;
}

RegisterMask arm64_preferred_for_result(const Node *node) {
  if (node->op == IR_HELPER || node->op == IR_CALL_TYPED || node->op == IR_CALL_FOREIGN) {
    return REGISTER_BIT(node->type == TYPE_FLOAT ? D0 : X0);
  }
  // A frame's link would have to make way for the count of its results.
  if (node->op == IR_LOAD && node->inputs[0]->op == IR_BASE && node->offset == LINK_OFFSET) {
    return ~REGISTER_BIT(COUNT);
  }
  return node->op == IR_ENTER || ir_properties(node) & IR_RUNS_LUA ? REGISTER_BIT(COUNT) : 0;
}

InputNeed arm64_input_need(const Node *node, uint32_t index) {
  unsigned properties = ir_properties(node);
  if (properties & IR_ADDRESSES) return index < 2 ? WANTS_REGISTER : PREFERS_REGISTER;
  return properties & (IR_PURE | IR_COMPARES) ? WANTS_REGISTER : TAKES_ANY_PLACE;
}
