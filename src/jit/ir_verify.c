#include "jit/ir.h"

#ifdef NDEBUG

void ir_verify(const Graph *graph) { (void)graph; }

#else

// Checking takes nodes times blocks bits.
enum { NODE_LIMIT = 20000 };

typedef struct Verifier {
  const Graph *graph;
  size_t set_bytes;
  uint8_t **available;  // at the end of each block; NULL until it is visited
} Verifier;

static bool contains(const uint8_t *set, const Node *node) {
  return !node || ir_is_rematerialised(node) || (set[node->id / 8] >> node->id % 8 & 1);
}

static void add(uint8_t *set, const Node *node) { set[node->id / 8] |= 1U << node->id % 8; }

static void verify_edges(const Verifier *v, const Block *block) {
  assert(block->last && ir_properties(block->last) & IR_ENDS_BLOCK);
  assert((block->successors[1] != NULL) == (block->last->op == IR_BRANCH));
  for (int i = 0; i < block->predecessors.count; i++) {
    const Block *predecessor = block->predecessors.items[i];
    assert(predecessor->index >= 0);
    assert(predecessor->index < block->index || (i > 0 && block_is_loop_header(block)));
    assert(block->predecessors.count == 1 || predecessor->last->op == IR_JUMP);
    for (int k = 0; k < block->phis.count; k++) {
      const Node *phi = block->phis.items[k], *input = phi->inputs[i];
      assert((int)phi->input_count == block->predecessors.count);
      assert(input->type == phi->type || input->op == IR_UNDEFINED);
      assert(!v->available[predecessor->index] ||
             contains(v->available[predecessor->index], input));
    }
  }
}

static void verify_block(Verifier *v, const Block *block) {
  uint8_t *set = arena_allocate(v->graph->arena, v->set_bytes);
  memset(set, block->predecessors.count ? 0xff : 0, v->set_bytes);
  for (int i = 0; i < block->predecessors.count; i++) {
    const uint8_t *incoming = v->available[block->predecessors.items[i]->index];
    for (size_t k = 0; incoming && k < v->set_bytes; k++) set[k] &= incoming[k];
  }
  verify_edges(v, block);
  for (int i = 0; i < block->phis.count; i++) add(set, block->phis.items[i]);
  for (const Node *node = block->first; node; node = node->next) {
    assert((node == block->last) == ((ir_properties(node) & IR_ENDS_BLOCK) != 0));
    for (uint32_t i = 0; i < node->input_count; i++) assert(contains(set, node->inputs[i]));
    const FrameState *frame_state = ir_frame_state(node);
    for (int i = 0; frame_state && i < frame_state_value_count(frame_state); i++) {
      assert(contains(set, frame_state->values[i]));
    }
    if (ir_properties(node) & IR_RUNS_LUA) memset(set, 0, v->set_bytes);
    add(set, node);
  }
  v->available[block->index] = set;
}

void ir_verify(const Graph *graph) {
  if (graph->node_count > NODE_LIMIT) return;
  Verifier v = {graph, graph->node_count / 8 + 1,
                ARENA_NEW(graph->arena, uint8_t *, graph->blocks.count)};
  // The second round sees what comes around the loops.
  for (int round = 0; round < 2; round++) {
    for (int i = 0; i < graph->blocks.count; i++) verify_block(&v, graph->blocks.items[i]);
  }
}

#endif
