// A value lives from where it is made to its last use, or to the end of any loop that uses it
// without making it.
#include "jit/register_allocation.h"

typedef struct Loss {
  int position;
  RegisterMask registers;
} Loss;

typedef VECTOR(Loss) Losses;

static void begin_life(Graph *graph, Node *node, int position) {
  node->allocation = ARENA_NEW(graph->arena, Allocation, 1);
  node->allocation->start = node->allocation->end = position;
  node->allocation->result = PLACE_NONE;
}

static void number(Graph *graph, Losses *losses) {
  int position = 0;
  for (int i = 0; i < graph->blocks.count; i++) {
    Block *block = graph->blocks.items[i];
    block->allocation = ARENA_NEW(graph->arena, BlockAllocation, 1);
    block->allocation->start = ++position;
    for (int k = 0; k < block->phis.count; k++) begin_life(graph, block->phis.items[k], position);
    for (Node *node = block->first; node; node = node->next) {
      begin_life(graph, node, ++position);
      RegisterMask lost = registers_lost_at(node, block);
      if (lost) VECTOR_PUSH(graph->arena, *losses, {position, lost});
    }
    block->allocation->end = position;
  }
}

static bool is_made_before(const Node *node, const Loop *loop) {
  return loop && node->allocation->start < loop->header->allocation->start;
}

static void use(Graph *graph, Node *node, Loop *loop, int position, bool wants_register) {
  if (!node || ir_is_rematerialised(node)) return;
  Allocation *life = node->allocation;
  life->end = MAXIMUM(life->end, position);
  for (const Loop *outer = loop; is_made_before(node, outer); outer = outer->parent) {
    // Past the last node, since it is still wanted after the jump back.
    life->end = MAXIMUM(life->end, outer->last->allocation->end + 1);
  }
  if (!wants_register) return;
  VECTOR_PUSH(graph->arena, life->uses, position);
  if (is_made_before(node, loop) && life->noted_loop != loop) {
    life->noted_loop = loop;
    VECTOR_PUSH(graph->arena, loop->invariants, node);
  }
}

static void use_in_block(Graph *graph, const Block *block) {
  for (const Node *node = block->first; node; node = node->next) {
    int position = node->allocation->start;
    for (uint32_t i = 0; i < node->input_count; i++) {
      bool is_rare =
          block->is_cold || (node->op == IR_BARRIER && input_need(node, i) == TAKES_ANY_PLACE);
      use(graph, node->inputs[i], block->loop, position, !is_rare);
    }
    const FrameState *frame_state = ir_frame_state(node);
    for (int i = 0; frame_state && i < frame_state_value_count(frame_state); i++) {
      use(graph, frame_state->values[i], block->loop, position, false);
    }
  }
  const Block *successor = block->successors[0];
  if (successor && successor->phis.count) {
    int edge = ir_predecessor_index(successor, block);
    for (int i = 0; i < successor->phis.count; i++) {
      Node *phi = successor->phis.items[i], *input = phi->inputs[edge];
      use(graph, input, block->loop, block->allocation->end, !block->is_cold);
      if (!ir_is_rematerialised(input)) input->allocation->phi = phi;
    }
  }
  for (Loop *loop = block->loop; loop && loop->last == block; loop = loop->parent) {
    for (int i = 0; i < loop->invariants.count; i++) {
      use(graph, loop->invariants.items[i], loop->parent, block->allocation->end, true);
    }
  }
}

static void find_avoided(Allocation *life, const Losses *losses, int first) {
  enum { LOOKAHEAD = 16 };
  for (int i = first; i < MINIMUM(losses->count, first + LOOKAHEAD); i++) {
    if (losses->items[i].position >= life->end) return;
    life->avoided |= losses->items[i].registers;
  }
}

void find_lives(Graph *graph) {
  Losses losses = {0};
  number(graph, &losses);
  for (int i = 0; i < graph->blocks.count; i++) use_in_block(graph, graph->blocks.items[i]);

  int passed = 0;
  for (int i = 0; i < graph->blocks.count && losses.count; i++) {
    const Block *block = graph->blocks.items[i];
    for (int k = 0; k < block->phis.count; k++) {
      find_avoided(block->phis.items[k]->allocation, &losses, passed);
    }
    for (const Node *node = block->first; node; node = node->next) {
      passed += passed < losses.count && losses.items[passed].position == node->allocation->start;
      find_avoided(node->allocation, &losses, passed);
    }
  }
}
