// Escape analysis.
#pragma once

#include "jit/ir.h"

// `graph` has been simplified. Returns whether it has changed, and so needs that again.
bool sink_allocations(Graph *graph);
