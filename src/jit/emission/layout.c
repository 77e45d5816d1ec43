// Lays the blocks out, hot ones first, and connects them with as few jumps as that order allows.
//
// The graph has a block on every edge that might need moves between registers. Most turn out to
// need none. Such a block gets no code, and whatever jumps to it goes straight to its successor.
#include "jit/emission/emitter.h"

typedef struct LaidBlock {
  Label label;
  // The block itself; or, if it would be only a jump, the one that is reached in the end.
  const Block *destination;
  // The POLL that a loop's header starts with, if a jump back can poll in its place.
  ExitStub *poll;
} LaidBlock;

typedef struct Layout {
  Emitter *e;
  LaidBlock *blocks;       // by index
  const Block *following;  // the next in the code, which needs no jump
} Layout;

// ---- Blocks that need no code ----

static bool is_stored_at_once(const Node *node) {
  return node->allocation->is_spilled && node->allocation->result >= 0;
}

static bool stores_phis(const Block *block) {
  for (int i = 0; i < block->phis.count; i++) {
    if (is_stored_at_once(block->phis.items[i])) return true;
  }
  return false;
}

static bool only_jumps(const Block *block) {
  const Node *node = block->first;
  return node->op == IR_JUMP && !node->allocation->moves.count && !stores_phis(block);
}

// Goes backward, so that the destination of a successor is known.
static void find_destinations(const Graph *graph, LaidBlock *blocks) {
  for (int i = graph->blocks.count; i-- > 0;) {
    const Block *block = graph->blocks.items[i], *successor = block->successors[0];
    blocks[i] = (LaidBlock){.destination = block};
    if (!only_jumps(block)) continue;
    if (successor->index > i) {
      blocks[i].destination = blocks[successor->index].destination;
    } else if (successor->first->op != IR_POLL) {
      // The jump back to any other loop has to poll.
      blocks[i].destination = successor;
    }
  }
}

// ---- Control ----

static const Block *destination_of(const Layout *layout, const Block *block, int edge) {
  return layout->blocks[block->successors[edge]->index].destination;
}

static Label *label_of(const Layout *layout, const Block *block) {
  return &layout->blocks[block->index].label;
}

static void go_to(const Layout *layout, const Block *block) {
  if (block != layout->following) layout->e->target->emit_jump(layout->e, label_of(layout, block));
}

// A jump back does the header's poll itself, so that an iteration has one branch and not two.
static void jump(const Layout *layout, const Block *block) {
  Emitter *e = layout->e;
  const Block *destination = destination_of(layout, block, 0);
  ExitStub *poll = layout->blocks[destination->index].poll;
  if (!poll || destination->index > block->index) return go_to(layout, destination);
  e->target->emit_poll(e, false, &poll->resume);
  e->target->emit_jump(e, &poll->start);
}

// If neither successor follows, one takes a second jump. That should not be the way round a loop.
static void branch(const Layout *layout, const Block *block) {
  const Block *if_true = destination_of(layout, block, 0);
  const Block *if_false = destination_of(layout, block, 1);
  bool outcome = if_true != layout->following && if_false->index > block->index;
  Label *taken = label_of(layout, outcome ? if_true : if_false);
  layout->e->target->emit_branch(layout->e, block->last, outcome, taken);
  go_to(layout, outcome ? if_false : if_true);
}

static void poll(const Layout *layout, const Block *block, const Node *node) {
  Emitter *e = layout->e;
  ExitStub *stub = emitter_add_exit(e, node);
  e->target->emit_poll(e, true, &stub->start);
  e->target->align(e->a, e->target->loop_alignment);
  e->target->bind(e->a, &stub->resume);
  if (node == block->first && !stores_phis(block)) layout->blocks[block->index].poll = stub;
}

// ---- Positions ----

// Notes that the code which follows is for the node's instruction.
static void note_position(Emitter *e, const Node *node) {
  if (LIKELY(!e->job->wants_positions) || !ir_has_origin(node)) return;
  Output *output = e->a->output;
  uint32_t offset = (uint32_t)output->bytes.count;
  CodePosition *positions = output->positions.items;
  int count = output->positions.count;
  // The last position may have got no code.
  if (count && positions[count - 1].offset == offset) count = --output->positions.count;
  if (count && positions[count - 1].inlining == node->inlining &&
      positions[count - 1].pc == node->pc)
    return;
  VECTOR_PUSH(e->arena, output->positions, {offset, node->inlining, node->pc});
}

// The exits' stubs and the literals count as the entry does.
static void finish_positions(Emitter *e) {
  if (!e->job->wants_positions && !e->job->has_sample_points) return;
  note_position(e, &(Node){.op = IR_ENTER});
  e->a->output->inlined_calls.items = e->graph->inlined_calls.items;
  e->a->output->inlined_calls.count = e->graph->inlined_calls.count;
  e->a->output->inlined_calls.capacity = e->graph->inlined_calls.count;
}

// ---- Blocks ----

static void emit_node(const Layout *layout, const Block *block, const Node *node) {
  Emitter *e = layout->e;
  switch (node->op) {
    case IR_GUARD: return e->target->emit_branch(e, node, false, &emitter_add_exit(e, node)->start);
    case IR_EXIT: return e->target->emit_jump(e, &emitter_add_exit(e, node)->start);
    case IR_UNWRITTEN: e->unwritten = emitter_add_exit(e, node); return;
    case IR_POLL: return poll(layout, block, node);
    case IR_JUMP: return jump(layout, block);
    case IR_BRANCH: return branch(layout, block);
    default: return e->target->emit_node(e, node);
  }
}

static void emit_moves_before(Emitter *e, const Node *node) {
  const Move *moves = node->allocation->moves.items;
  int count = node->allocation->moves.count;
  if (node->op == IR_JUMP) return emit_parallel_moves(e, moves, count);
  for (int i = 0; i < count; i++) e->target->emit_move(e, moves[i]);
}

static void store_if_spilled(Emitter *e, const Node *node) {
  if (!is_stored_at_once(node)) return;
  e->target->emit_move(e, (Move){{node, PLACE_SPILLED}, {node, node->allocation->result}});
}

static void emit_block(const Layout *layout, const Block *block) {
  Emitter *e = layout->e;
  e->block = block;
  // Any other loop is aligned after its poll.
  if (block_is_loop_header(block) && block->loop->is_fast && block->first->op != IR_POLL)
    e->target->align(e->a, e->target->loop_alignment);
  e->target->bind(e->a, label_of(layout, block));
  for (int i = 0; i < block->phis.count; i++) store_if_spilled(e, block->phis.items[i]);
  for (const Node *node = block->first; node; node = node->next) {
    note_position(e, node);
    if (node->allocation->moves.count) emit_moves_before(e, node);
    emit_node(layout, block, node);
    store_if_spilled(e, node);
  }
}

static void emit_blocks(Emitter *e) {
  const Graph *graph = e->graph;
  size_t block_count = (size_t)graph->blocks.count;
  Layout layout = {e, arena_allocate(e->arena, block_count * sizeof(LaidBlock))};
  find_destinations(graph, layout.blocks);
  // Each block is emitted once the one that follows it is known. The entry is hot, and comes first.
  const Block *waiting = graph->blocks.items[0];
  for (int is_cold = 0; is_cold < 2; is_cold++) {
    for (size_t i = 1; i < block_count; i++) {
      const Block *block = graph->blocks.items[i];
      if (block->is_cold != is_cold || layout.blocks[i].destination != block) continue;
      layout.following = block;
      emit_block(&layout, waiting);
      waiting = block;
    }
  }
  layout.following = NULL;
  emit_block(&layout, waiting);
}

static void emit_all(const Job *job, const Graph *graph, const Target *target, Assembler a) {
  Emitter e = {&a, graph->arena, target, job, graph};
  emit_blocks(&e);
  for (int i = 0; i < e.slow_paths.count; i++) {
    SlowPath *slow_path = e.slow_paths.items[i];
    if (slow_path->node) note_position(&e, slow_path->node);
    target->bind(&a, &slow_path->start);
    slow_path->emit(&e, slow_path);
    if (!slow_path->never_resumes) target->emit_jump(&e, &slow_path->resume);
  }
  finish_positions(&e);
  target->emit_tail(&e);
}

// Hardly any function is too long for short branches, so that is found out by trying.
bool emit_machine_code(const Job *job, const Graph *graph, const Target *target, Output *output) {
  Output empty = *output;
  emit_all(job, graph, target, (Assembler){graph->arena, output});
  if ((uint32_t)output->bytes.count >= target->near_reach_bytes) {
    *output = empty;
    emit_all(job, graph, target, (Assembler){graph->arena, output, .is_far = true});
  }
  return LOCATION_FIRST_CONSTANT + output->constants.count < LOCATION_NONE;
}
