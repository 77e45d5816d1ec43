#include "jit/ir.h"

Node *ir_new_node(Graph *graph, IrOp op, IrType type, uint32_t input_count) {
  Node *node = arena_allocate(graph->arena, sizeof(Node) + input_count * sizeof(Node *));
  *node = (Node){.op = op,
                 .type = type,
                 .id = graph->node_count++,
                 .inputs = (Node **)(node + 1),
                 .input_count = input_count};
  return node;
}

Block *ir_new_block(Graph *graph) {
  Block *block = arena_allocate(graph->arena, sizeof(Block));
  *block = (Block){.index = -1};
  return block;
}

void ir_append(Block *block, Node *node) {
  *(block->last ? &block->last->next : &block->first) = node;
  block->last = node;
}

void ir_add_edge(Graph *graph, Block *from, Block *to) {
  from->successors[from->successors[0] != NULL] = to;
  VECTOR_PUSH(graph->arena, to->predecessors, from);
}

int ir_predecessor_index(const Block *block, const Block *predecessor) {
  int index = 0;
  while (block->predecessors.items[index] != predecessor) index++;
  return index;
}
