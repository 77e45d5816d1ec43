// Lays the blocks out, hot ones first, and connects them.
#include "jit/x64/backend.h"
#include "jit/x64/emitter.h"

enum { LOOP_ALIGNMENT = 16 };

typedef struct Layout {
  Emitter *e;
  Label *labels;     // by block
  SlowPath **polls;  // by block, for a loop header that a jump back can enter after its poll
  const Block *following;
} Layout;

static bool is_stored_at_once(const Node *node) {
  return node->allocation->is_spilled && node->allocation->result >= 0;
}

static bool stores_phis(const Block *block) {
  for (int i = 0; i < block->phis.count; i++) {
    if (is_stored_at_once(block->phis.items[i])) return true;
  }
  return false;
}

static bool only_passes_on(const Block *block) {
  const Node *node = block->first;
  return node->op == IR_JUMP && !node->allocation->moves.count && !stores_phis(block) &&
         block->successors[0]->index > block->index;
}

static const Block *destination(const Block *block) {
  while (only_passes_on(block)) block = block->successors[0];
  return block;
}

static void go_to(Layout *layout, const Block *block) {
  if (block != layout->following)
    x64_jump(layout->e->a, ALWAYS_TAKEN, &layout->labels[block->index]);
}

static void jump(Layout *layout, const Block *block) {
  Emitter *e = layout->e;
  const Block *target = destination(block->successors[0]);
  SlowPath *poll = layout->polls[target->index];
  if (!poll || target->index > block->index) return go_to(layout, target);
  test_for_interrupt(e->a);
  x64_jump(e->a, ON_EQUAL, &poll->resume);
  x64_jump(e->a, ALWAYS_TAKEN, &poll->start);
}

static void branch(Layout *layout, const Block *block) {
  const Block *if_true = destination(block->successors[0]),
              *if_false = destination(block->successors[1]);
  bool outcome = if_true != layout->following;
  const Block *taken = outcome ? if_true : if_false;
  emit_conditional_jump(layout->e, block->last, outcome, &layout->labels[taken->index]);
  go_to(layout, outcome ? if_false : if_true);
}

static void poll(Layout *layout, const Block *block, const Node *node) {
  Emitter *e = layout->e;
  SlowPath *stub = add_exit(e, node);
  test_for_interrupt(e->a);
  x64_jump(e->a, ON_NOT_EQUAL, &stub->start);
  x64_align(e->a, LOOP_ALIGNMENT);
  x64_bind(e->a, &stub->resume);
  if (!stores_phis(block)) layout->polls[block->index] = stub;
}

static void emit_node(Layout *layout, const Block *block, const Node *node) {
  Emitter *e = layout->e;
  switch (node->op) {
    case IR_THREAD: return x64(e->a, X64_LOAD, result_of(node), running_thread());
    case IR_ADD ... IR_FLOAT_TO_BITS: return emit_arithmetic(e, node);
    case IR_LOAD ... IR_FILL_NIL: return emit_object_node(e, node);
    case IR_GUARD: return emit_conditional_jump(e, node, false, &add_exit(e, node)->start);
    case IR_EXIT: return x64_jump(e->a, ALWAYS_TAKEN, &add_exit(e, node)->start);
    case IR_POLL: return poll(layout, block, node);
    case IR_JUMP: return jump(layout, block);
    case IR_BRANCH: return branch(layout, block);
    default: return emit_transfer(e, node);
  }
}

static void store_if_spilled(Emitter *e, const Node *node) {
  if (is_stored_at_once(node))
    emit_move(e, (Move){{node, PLACE_SPILLED}, {node, node->allocation->result}});
}

static void emit_block(Layout *layout, const Block *block) {
  Emitter *e = layout->e;
  e->block = block;
  x64_bind(e->a, &layout->labels[block->index]);
  for (int i = 0; i < block->phis.count; i++) store_if_spilled(e, block->phis.items[i]);
  for (const Node *node = block->first; node; node = node->next) {
    const Allocation *allocation = node->allocation;
    if (node->op == IR_JUMP) {
      emit_parallel_moves(e, allocation->moves.items, allocation->moves.count);
    } else {
      for (int i = 0; i < allocation->moves.count; i++) emit_move(e, allocation->moves.items[i]);
    }
    emit_node(layout, block, node);
    store_if_spilled(e, node);
  }
}

static void emit_blocks(Emitter *e) {
  const Graph *graph = e->graph;
  Layout layout = {e, ARENA_NEW(e->arena, Label, graph->blocks.count),
                   ARENA_NEW(e->arena, SlowPath *, graph->blocks.count), NULL};
  const Block **order = ARENA_NEW(e->arena, const Block *, graph->blocks.count + 1);
  int count = 0;
  for (int is_cold = 0; is_cold < 2; is_cold++) {
    for (int i = 0; i < graph->blocks.count; i++) {
      const Block *block = graph->blocks.items[i];
      if (block->is_cold == is_cold && !only_passes_on(block)) order[count++] = block;
    }
  }
  for (int i = 0; i < count; i++) {
    layout.following = order[i + 1];
    emit_block(&layout, order[i]);
  }
}

bool generate_machine_code(const Job *job, const Graph *graph, Output *output) {
  Assembler a = {graph->arena, output};
  Emitter e = {.a = &a, .arena = graph->arena, .job = job, .graph = graph};
  emit_blocks(&e);
  for (int i = 0; i < e.slow_paths.count; i++) {
    SlowPath *slow_path = e.slow_paths.items[i];
    x64_bind(&a, &slow_path->start);
    slow_path->emit(&e, slow_path);
    x64_jump(&a, ALWAYS_TAKEN, &slow_path->resume);
  }
  emit_exit_stubs(&e);
  x64_align(&a, sizeof(double));
  for (int i = 0; i < e.floats.count; i++) {
    x64_bind(&a, &e.floats.items[i]->label);
    x64_data(&a, e.floats.items[i]->bits, sizeof(double));
  }
  return LOCATION_FIRST_CONSTANT + output->constants.count < LOCATION_NONE;
}
