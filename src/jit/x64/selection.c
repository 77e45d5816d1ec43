// Merges nodes that x86-64 can do in one instruction.
#include "jit/x64/backend.h"

// Whether the comparison can be made on the `width` bytes alone.
static bool can_compare_memory(const Node *node, const Node *load) {
  if ((node->op != IR_GUARD && node->op != IR_BRANCH) || load->type != TYPE_WORD) return false;
  if (node->inputs[0] != load || load->use_count != 1) return false;
  if (load->width == 8) return true;
  const Node *other = node->inputs[1];
  if (condition_is_signed(node->condition)) return false;
  if (other->op == IR_SYMBOL) return load->width == 4;
  return ir_is_constant(other) && load->width != 2 &&
         (uint64_t)other->integer >> load->width * 8 == 0;
}

void select_instructions(Graph *graph) {
  for (int i = 0; i < graph->blocks.count; i++) {
    for (Node **link = &graph->blocks.items[i]->first; *link; link = &(*link)->next) {
      Node *load = *link, *node = load->next;
      if (load->op != IR_LOAD || !can_compare_memory(node, load)) continue;
      Node *inputs[] = {load->inputs[0], node->inputs[1], load->inputs[1]};
      node->inputs = arena_copy(graph->arena, inputs, sizeof inputs);
      node->input_count = COUNT_OF(inputs);
      node->form = 1;
      node->width = load->width;
      node->scale = load->scale;
      node->offset = load->offset;
      *link = node;
    }
  }
}
