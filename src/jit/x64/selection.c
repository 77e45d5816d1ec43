// What the register allocator has to know of x86-64. First, *selection* merges nodes that one
// instruction can do, so that the values between them need no register. Then three functions say
// which registers each node's instructions want or destroy.
//
// Every load of this processor is an acquire and every store a release, so a node's `order` never
// stands in the way of a merge.
#include "jit/x64/instructions.h"

// ---- Merging ----

static bool has_address_of(const Node *node, const Node *other) {
  return node->inputs[0] == other->inputs[0] && node->inputs[1] == other->inputs[1] &&
         node->scale == other->scale && node->offset == other->offset &&
         node->width == other->width;
}

// Gives `node` the address of `load`, which is dropped.
static void merge(Graph *graph, Node *node, NodeForm form, const Node *load, Node *right) {
  Node *inputs[] = {load->inputs[0], right, load->inputs[1]};
  node->inputs = arena_copy(graph->arena, inputs, sizeof inputs);
  node->input_count = COUNT_OF(inputs);
  node->form = form;
  node->width = load->width;
  node->scale = load->scale;
  node->offset = load->offset;
}

// Whether comparing the load's `width` bytes alone gives the same answer as comparing words.
static bool fits_width(const Node *node, const Node *load) {
  if (load->width == 8) return true;
  if (condition_is_signed(node->condition) || load->width == 2) return false;
  const Node *right = node->inputs[1];
  if (is_narrow_symbol(right)) return load->width == 4;
  if (ir_is_constant(right)) return (uint64_t)right->integer >> load->width * 8 == 0;
  return condition_pair(node->condition) == condition_pair(IF_ANY_BIT);
}

// A load that only the comparison after it uses. Returns the node that stands for both, or `load`.
static Node *merge_comparison(Graph *graph, Node *load) {
  Node *node = load->next;
  if ((node->op != IR_GUARD && node->op != IR_BRANCH) || node->inputs[0] != load ||
      load->use_count != 1 || load->type != TYPE_WORD || !fits_width(node, load)) {
    return load;
  }
  merge(graph, node, FORM_COMPARES_MEMORY, load, node->inputs[1]);
  return node;
}

// A counter in memory: a load, the addition of a constant, a store, and a branch on the sum's sign.
static Node *merge_counter(Graph *graph, Node *load) {
  Node *sum = load->next;
  // The sum is compared in the counter's width, which C data may overflow.
  if (load->inputs[0]->op != IR_ISOLATE_FIELD) return load;
  if (sum->op != IR_ADD || sum->inputs[0] != load || load->use_count != 1 || sum->use_count != 2 ||
      !is_immediate((Located){sum->inputs[1], PLACE_NONE})) {
    return load;
  }
  Node *store = sum->next, *branch = store->next;
  if (store->op != IR_STORE || store->inputs[2] != sum || !has_address_of(store, load) ||
      branch->op != IR_BRANCH || branch->inputs[0] != sum || !ir_is_integer(branch->inputs[1], 0) ||
      !condition_is_signed(branch->condition)) {
    return load;
  }
  merge(graph, branch, FORM_ADDS_TO_MEMORY, load, sum->inputs[1]);
  return branch;
}

// The same with no branch. The store then stands for all three.
static Node *merge_addition(Node *load) {
  Node *sum = load->next, *store = sum->next;
  if (load->use_count != 1 || load->width < 4 || sum->inputs[0] != load || sum->use_count != 1 ||
      !is_immediate((Located){sum->inputs[1], PLACE_NONE}) || store->op != IR_STORE ||
      store->inputs[2] != sum || !has_address_of(store, load)) {
    return load;
  }
  store->inputs[2] = sum->inputs[1];
  store->form = FORM_ADDS_TO_MEMORY;
  return store;
}

void x64_select_instructions(Graph *graph) {
  for (int i = 0; i < graph->blocks.count; i++) {
    for (Node **link = &graph->blocks.items[i]->first; *link; link = &(*link)->next) {
      if ((*link)->op == IR_LOAD) {
        *link =
            (*link)->next->op == IR_ADD ? merge_addition(*link) : merge_comparison(graph, *link);
      } else if ((*link)->op == IR_LOAD_SIGNED) {
        *link = merge_counter(graph, *link);
      }
    }
  }
}

// ---- Registers ----

// Wide multiplications and divisions work in RAX and RDX, and a shift takes its distance from RCX.
RegisterMask x64_registers_lost_at(const Node *node) {
  switch (node->op) {
    case IR_MULTIPLY_HIGH:
    case IR_FLOOR_DIVIDE:
    case IR_MODULO:
    case IR_DIVIDE_UNSIGNED: return REGISTER_BIT(RAX) | REGISTER_BIT(RDX);
    case IR_SHIFT_LEFT:
    case IR_SHIFT_RIGHT:
    case IR_SHIFT_SIGNED: return ir_is_constant(node->inputs[1]) ? 0 : REGISTER_BIT(RCX);
    default: return 0;
  }
}

RegisterMask x64_preferred_for_result(const Node *node) {
  switch (node->op) {
    case IR_MULTIPLY_HIGH:
    case IR_MODULO: return REGISTER_BIT(RDX);
    case IR_FLOOR_DIVIDE: return REGISTER_BIT(RAX);
    case IR_HELPER:
    case IR_CALL_FOREIGN:
    case IR_CALL_TYPED: return REGISTER_BIT(node->type == TYPE_FLOAT ? XMM0 : RAX);
    // The entry of a function would have to make way for the count of its arguments.
    case IR_LOAD:
      return node->next->op == IR_CALL_ENTRY || node->next->op == IR_JUMP_TO_ENTRY
                 ? ~REGISTER_BIT(COUNT)
                 : 0;
    default:
      return node->op == IR_ENTER || ir_properties(node) & IR_RUNS_LUA ? REGISTER_BIT(COUNT) : 0;
  }
}

// Most instructions can take an operand from a spill slot, but no address can.
InputNeed x64_input_need(const Node *node, uint32_t index) {
  unsigned properties = ir_properties(node);
  if (properties & IR_ADDRESSES) return index < 2 ? WANTS_REGISTER : PREFERS_REGISTER;
  if (node->form != FORM_UNMERGED) return WANTS_REGISTER;
  return properties & (IR_PURE | IR_COMPARES) ? PREFERS_REGISTER : TAKES_ANY_PLACE;
}
