// The listing that --dump=ir and --dump=lowered show. docs/internals/life-of-a-function.md has the
// key to it, and tests/support/ir.lua reads it.
#pragma once

#include <stdio.h>

#include "jit/job.h"

// Where the listing goes. A job has only indexes, so the names come from its bindings.
typedef struct IrDump {
  FILE *out;
  const JobBindings *bindings;
  bool shows_optimised;  // the graph as the optimisations leave it
  bool shows_lowered;    // and as the target gets it
} IrDump;

struct Graph;

// The heading is `title`, and then which function or loop it is.
void ir_print(const struct Graph *graph, const char *title, const IrDump *dump);
