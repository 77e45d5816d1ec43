// Copies an iteration block by block. Each note has the newest copy of its node, which is the one
// that later nodes of the same iteration use.
#include "jit/versioning/unrolling.h"

typedef struct Copier {
  Construction *b;
  const Plan *plan;
  const Group *group;
  int iteration;
  Node **variables;   // at the start of the iteration
  Meeting *meetings;  // by block, from the header. The header's is where the iteration ends
  Meeting *leaving;
  // Guards in a row share a frame state, and so do their copies.
  const FrameState *last_frame_state;
  FrameState *its_copy;
} Copier;

static Node *copy_of(const Plan *plan, Node *node) {
  Node *invariant = invariant_of(plan, node);
  return invariant || !node ? invariant : source_of(plan, node)->note->copy;
}

static FrameState *copy_frame_state(Copier *c, const FrameState *frame_state) {
  if (frame_state == c->last_frame_state) return c->its_copy;
  Arena *arena = c->b->graph->arena;
  FrameState *copy = arena_copy(arena, frame_state, sizeof *frame_state);
  int count = frame_state_value_count(frame_state);
  copy->values = ARENA_NEW(arena, Node *, count);
  for (int i = 0; i < count; i++) copy->values[i] = copy_of(c->plan, frame_state->values[i]);
  c->last_frame_state = frame_state;
  return c->its_copy = copy;
}

static void take_phis(const Block *block, Node *const *values) {
  for (int i = 0; i < block->phis.count; i++) block->phis.items[i]->note->copy = values[i];
}

static void copy_node(Copier *c, const Node *node) {
  Node *copy = node->note->copy = make_copy(c->b->graph, node);
  for (uint32_t i = 0; i < node->input_count; i++)
    copy->inputs[i] = copy_of(c->plan, node->inputs[i]);
  if (ir_frame_state(node)) copy->frame_state = copy_frame_state(c, node->frame_state);
  if (node->note->address.sign) {
    Address address = stream_address(c->group, node->note->address, node->scale, c->iteration);
    copy->inputs[0] = address.base;
    copy->inputs[1] = address.index;
    copy->offset = address.offset;
  }
  add(c->b, copy);
}

void add_poll(Construction *b, const Plan *plan, Node *const *variables) {
  take_phis(plan->loop->header, variables);
  copy_node(&(Copier){b, plan}, plan->loop->header->first);
}

// ---- Edges ----

static Meeting *meeting_at(const Copier *c, const Block *block) {
  return &c->meetings[block->index - c->plan->loop->header->index];
}

static void follow_edge(Copier *c, const Block *from, int way) {
  const Block *to = from->successors[way];
  Node **values = ARENA_NEW(c->b->graph->arena, Node *, to->phis.count);
  for (int i = 0; i < to->phis.count; i++)
    values[i] = copy_of(c->plan, to->phis.items[i]->inputs[ir_predecessor_index(to, from)]);
  go_to(c->b, meeting_at(c, to), values);
}

static void copy_branch(Copier *c, const Block *block) {
  const Node *test = block->last;
  Node *left = copy_of(c->plan, test->inputs[0]), *right = copy_of(c->plan, test->inputs[1]);
  int way = test->note->way;
  Condition stays = way == 0 ? test->condition : condition_negated(test->condition);
  if (test->note->fate == FATE_COPIED) {
    Block *ways[2];
    branch_to(c->b, test->condition, left, right, ways);
    for (way = 0; way < 2; way++) {
      c->b->block = ways[way];
      ways[way]->is_cold |= block->successors[way]->is_cold;
      follow_edge(c, block, way);
    }
    return;
  }
  if (test->note->fate == FATE_EXITS) {
    const Node *exit = block->successors[!way]->first;
    Node *guard = make_node(c->b->graph, exit, IR_GUARD, TYPE_NONE, 2, (Node *[]){left, right});
    guard->condition = stays;
    guard->reason = exit->reason;
    guard->frame_state = copy_frame_state(c, exit->frame_state);
    add(c->b, guard);
  } else if (test->note->fate == FATE_HANDS_OVER) {
    go_to_if(c->b, condition_negated(stays), left, right, true, c->leaving, c->variables);
  }
  follow_edge(c, block, way);
}

// ---- Iterations ----

static void copy_block(Copier *c, const Block *block) {
  const Block *header = c->plan->loop->header;
  take_phis(block,
            block == header ? c->variables : meet(c->b, meeting_at(c, block), block->phis.count));
  for (const Node *node = block->first; node != block->last; node = node->next) {
    if (node->note->fate == FATE_COPIED && node != header->first) copy_node(c, node);
  }
  c->b->origin = block->last;
  block->last->op == IR_JUMP ? follow_edge(c, block, 0) : copy_branch(c, block);
}

Node **add_unrolled_group(Construction *b, const Group *group, Node **variables, Meeting *leaving) {
  const Plan *plan = group->plan;
  const Block *header = plan->loop->header;
  Node *const *first = variables;
  for (int iteration = 0; iteration < group->size; iteration++) {
    Meeting *meetings =
        ARENA_NEW(b->graph->arena, Meeting, plan->loop->last->index - header->index + 1);
    Copier c = {b, plan, group, iteration, variables, meetings, leaving};
    for (int i = 0; i < plan->blocks.count; i++) copy_block(&c, plan->blocks.items[i]);
    variables = meet(b, &meetings[0], header->phis.count);
    // Counting from the start of the group leaves nothing to do in an iteration that has no other
    // use for a variable.
    for (int i = 0; i < header->phis.count; i++) {
      int step = header->phis.items[i]->note->value.sign * plan->step;
      if (step) variables[i] = add_constant_to(b, first[i], (int64_t)step * (iteration + 1));
    }
  }
  return variables;
}
