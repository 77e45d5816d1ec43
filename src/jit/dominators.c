// The method is that of Cooper, Harvey and Kennedy, "A Simple, Fast Dominance Algorithm" (2001).
// One pass is enough, because a loop has one entry and so its backward edge changes nothing.
#include "jit/dominators.h"

// The nearest dominator of `block`, which may be itself, whose index is at most `index`.
static const Block *climb_to(Dominators dominators, const Block *block, int index) {
  while (block->index > index) block = dominators[block->index];
  return block;
}

static const Block *find_dominator(Dominators dominators, const Block *block) {
  const Block *common = block->predecessors.items[0];
  for (int i = 1; i < block->predecessors.count; i++) {
    const Block *other = block->predecessors.items[i];
    while (other->index < block->index && other != common) {
      other = climb_to(dominators, other, common->index);
      common = climb_to(dominators, common, other->index);
    }
  }
  return common;
}

Dominators find_dominators(const Graph *graph) {
  const Block **dominators = ARENA_NEW(graph->arena, const Block *, graph->blocks.count);
  for (int i = 1; i < graph->blocks.count; i++) {
    dominators[i] = find_dominator(dominators, graph->blocks.items[i]);
  }
  return dominators;
}

bool dominates(Dominators dominators, const Block *earlier, const Block *later) {
  return climb_to(dominators, later, earlier->index) == earlier;
}
