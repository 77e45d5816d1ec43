// Turns a job's bytecode into IR, in one walk that also speculates, inlines, folds constants and
// leaves out the loads and guards whose outcome it knows. docs/internals/jit.md explains the
// method.
#pragma once

#include "jit/ir.h"
#include "jit/job.h"

// With `is_plain`, nothing is inlined and no value outlives its instruction in a register, so the
// graph is small and needs few spill slots. NULL if it would be too large.
Graph *build_graph(Arena *arena, const Job *job, bool is_plain);
