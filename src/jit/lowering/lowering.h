// Lowering replaces each composite node with the loads, stores, branches and helper calls that it
// stands for. So the algorithms of the VM that compiled code has inline (probes, the write barrier,
// allocation) are written once, in the IR, and a target has only simple nodes to translate.
// It also adds the accesses that need a memory order, of which the builder makes none.
//
// It comes after the optimisations, because they understand a composite node as a whole: the
// builder reuses the result of a probe, and sinking removes an allocation.
#pragma once

#include "jit/ir.h"

void lower_graph(Graph *graph);
