// The builder turns a job's bytecode into IR. It does so in one walk, which also speculates,
// inlines, folds constants, and leaves out the loads and guards whose outcome it knows.
// docs/internals/builder.md explains the method, and builder.h is the file to read first.
#pragma once

#include "jit/caution.h"
#include "jit/ir.h"
#include "jit/job.h"

// Builds with at least the given caution, and with more if the graph is otherwise too large.
// Returns NULL if that does not help. With CAUTION_STAY_IN_MEMORY the graph needs few spill slots.
Graph *build_graph(Arena *arena, const Job *job, Caution caution);
