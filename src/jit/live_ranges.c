// Finds the live range of each value. The blocks are taken in the graph's order, in which only the
// edges of loops go back, so a range is one interval: from where the value is made to its last use,
// or to the end of any loop that uses it without making it.
//
// A use in a cold block or a frame state keeps a value alive, but does not ask for a register.
#include <limits.h>

#include "jit/register_allocation.h"

// ---- Positions ----

static void begin_range(Arena *arena, Node *node, int position, int first_loss) {
  node->allocation = arena_allocate(arena, sizeof(Allocation) + node->input_count * sizeof(Place));
  *node->allocation = (Allocation){
      .result = PLACE_NONE, .start = position, .end = position, .first_loss = first_loss};
}

static const RegisterLoss *number_nodes(Graph *graph, const Target *target) {
  Arena *arena = graph->arena;
  BlockAllocation *allocations =
      arena_allocate(arena, (size_t)graph->blocks.count * sizeof *allocations);
  VECTOR(RegisterLoss) losses = {0};
  int position = 0;
  for (int i = 0; i < graph->blocks.count; i++) {
    Block *block = graph->blocks.items[i];
    block->allocation = &allocations[i];
    block->allocation->start = ++position;
    for (int k = 0; k < block->phis.count; k++) {
      begin_range(arena, block->phis.items[k], position, losses.count);
    }
    for (Node *node = block->first; node; node = node->next) {
      RegisterMask lost = registers_lost_at(target, node, block);
      position++;
      if (lost) VECTOR_PUSH(arena, losses, {position, lost});
      begin_range(arena, node, position, losses.count);
    }
    block->allocation->end = position;
  }
  VECTOR_PUSH(arena, losses, {INT_MAX, 0});
  return losses.items;
}

// ---- Uses ----

static bool is_made_before(const Allocation *range, const Loop *loop) {
  return loop && range->start < loop->header->allocation->start;
}

// `loop` is the innermost one around the use.
static ALWAYS_INLINE void keep_alive(Allocation *range, const Loop *loop, int position) {
  // It is still wanted after the jump back, so the range ends past the loop's last node.
  for (; is_made_before(range, loop); loop = loop->parent)
    position = loop->last->allocation->end + 1;
  range->end = MAXIMUM(range->end, position);
}

static void want_register(Arena *arena, Node *value, Loop *loop, int position) {
  Allocation *range = value->allocation;
  RegisterUse *use = arena_allocate(arena, sizeof *use);
  *use = (RegisterUse){position, NULL};
  *(range->last_use ? &range->last_use->next : &range->uses) = use;
  range->last_use = use;
  if (loop && loop->is_brief) loop = loop->parent;
  if (is_made_before(range, loop) && range->noted_loop != loop) {
    range->noted_loop = loop;
    VECTOR_PUSH(arena, loop->invariants, value);
  }
}

static ALWAYS_INLINE void use_operand(Arena *arena, Node *value, const Block *block, int position) {
  if (!value || !value->allocation) return;
  keep_alive(value->allocation, block->loop, position);
  if (!block->is_cold) want_register(arena, value, block->loop, position);
}

static void use_frame_state(const FrameState *frame_state, const Loop *loop, int position) {
  for (int i = frame_state_value_count(frame_state); i-- > 0;) {
    const Node *value = frame_state->values[i];
    if (value && value->allocation) keep_alive(value->allocation, loop, position);
  }
}

// The operands of a phi are used at the ends of the predecessors.
static void use_phi_operands(Arena *arena, const Block *block, const Block *successor) {
  int edge = ir_predecessor_index(successor, block);
  for (int i = 0; i < successor->phis.count; i++) {
    Node *phi = successor->phis.items[i], *input = phi->inputs[edge];
    use_operand(arena, input, block, block->allocation->end);
    if (input->allocation) input->allocation->phi = phi;
  }
}

static void find_uses(Arena *arena, const Block *block) {
  for (const Node *node = block->first; node; node = node->next) {
    int position = node->allocation->start;
    for (uint32_t i = 0; i < node->input_count; i++) {
      use_operand(arena, node->inputs[i], block, position);
    }
    if (ir_frame_state(node)) use_frame_state(node->frame_state, block->loop, position);
  }
  const Block *successor = block->successors[0];
  if (successor && successor->phis.count) use_phi_operands(arena, block, successor);

  // A loop's invariants are wanted again at its end, for the next iteration. That also makes them
  // invariants of the loop around it, unless that one makes them.
  for (Loop *loop = block->loop; loop && loop->last == block; loop = loop->parent) {
    for (int i = 0; i < loop->invariants.count; i++) {
      want_register(arena, loop->invariants.items[i], loop->parent, block->allocation->end);
    }
  }
}

const RegisterLoss *find_live_ranges(Graph *graph, const Target *target) {
  const RegisterLoss *losses = number_nodes(graph, target);
  for (int i = 0; i < graph->blocks.count; i++) find_uses(graph->arena, graph->blocks.items[i]);
  return losses;
}
