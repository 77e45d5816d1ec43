// Makes blocks and the edges between them. Nodes are made so often that ir.h has those functions.
#include "jit/ir.h"

Block *ir_new_block(Graph *graph) {
  Block *block = arena_allocate(graph->arena, sizeof(Block));
  *block = (Block){.index = -1};
  return block;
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
