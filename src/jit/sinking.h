// Allocation sinking: removes the tables and closures that nothing outside the compiled code can
// see, such as the temporaries of inlined functions.
//
// An object *escapes* if its address is stored, passed on, returned or loaded from. The builder has
// already answered the loads that it could from the stores that it saw. So all that is left of an
// object that does not escape is its allocation, its stores, and the exits whose frame states name
// it. This pass drops the first two, and gives each of those exits a *recipe*: the steps by which
// it *materialises* the object if it is ever taken. vm/jit/materialise.c carries recipes out.
#pragma once

#include "jit/ir.h"

// `graph` must have been simplified, so that no dead node counts as a use. Returns whether any
// object was removed, in which case the graph should be simplified again.
bool sink_allocations(Graph *graph);
