// Checks the outcome of register allocation, in debug builds.
//
// It runs the graph symbolically, as the emitted code would run: each register and spill slot holds
// the name of a value, and the moves, stores and calls change what they hold. Every operand, of a
// node, a frame state or a phi, must then be in the place where the allocator says that it is. It
// reads only what the emitter reads, so a mistake in a live range cannot hide itself.
#pragma once

#include "jit/target.h"

// The first node that would read or write the wrong place, or NULL if there is none.
const Node *find_misallocated_node(const Graph *graph, const Target *target);
