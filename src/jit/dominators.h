// A block *dominates* another if every path to that one goes through it.
#pragma once

#include "jit/ir.h"

// The nearest dominator of each block other than itself, by index.
typedef const Block *const *Dominators;

Dominators find_dominators(const Graph *graph);

// A block dominates itself. This takes time in proportion to how far apart they are.
bool dominates(Dominators dominators, const Block *earlier, const Block *later);
