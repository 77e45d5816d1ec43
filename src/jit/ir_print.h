// The listing that --dump=ir shows. docs/internals/life-of-a-function.md has the key to it, and
// tests/support/ir.lua reads it.
#pragma once

#include <stdio.h>

#include "jit/job.h"

// Where the listing goes. A job has only indexes, so the names come from its bindings.
typedef struct IrDump {
  FILE *out;
  const JobBindings *bindings;
} IrDump;

struct Graph;
void ir_print(const struct Graph *graph, const IrDump *dump);
