// Makes blocks and the edges between them, and compares constants. Nodes are made so often that
// ir.h has those functions.
#include "jit/ir.h"

#include <math.h>

// Most blocks have one or two predecessors, so they are made with room for those.
Block *ir_new_block(Graph *graph) {
  enum { FIRST_CAPACITY = 2 };
  Block *block = arena_allocate(graph->arena, sizeof(Block) + FIRST_CAPACITY * sizeof(Block *));
  *block = (Block){.index = -1, .predecessors = {(Block **)(block + 1), 0, FIRST_CAPACITY}};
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

bool condition_holds(Condition condition, const Node *left, const Node *right) {
  int64_t x = left->integer, y = right->integer;
  switch (condition) {
    case IF_EQUAL: return x == y;
    case IF_LESS: return x < y;
    case IF_GREATER: return x > y;
    case IF_BELOW: return (uint64_t)x < (uint64_t)y;
    case IF_ABOVE: return (uint64_t)x > (uint64_t)y;
    case IF_ANY_BIT: return (x & y) != 0;
    case IF_FLOAT_EQUAL: return left->number == right->number;
    // Unlike C's operators, these raise no exception for a NaN.
    case IF_FLOAT_LESS: return isless(left->number, right->number);
    case IF_FLOAT_LESS_EQUAL: return islessequal(left->number, right->number);
    default: return !condition_holds(condition_negated(condition), left, right);
  }
}
