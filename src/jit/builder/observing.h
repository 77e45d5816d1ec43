// What the builder adds for the observers of a program:
//
//   - for coverage, the counting of probes (model/probes.h);
//   - for the profiler, *sample points*. Each tests whether a sample is wanted, and if so has it
//     charged to the point's own line and inlined frames. There is one wherever the code is about
//     to leave a line or a function. A point has no frame state and no effect, so code is optimised
//     just as it is without.
//
// Both go on the ways out of an instruction. So an observed instruction does not send its paths
// straight to its successors. Its context has a join for each way, where they are collected.
#pragma once

#include "jit/builder/builder.h"

static inline bool is_observed(const Context *c) {
  return c->frame->function->probes || c->builder->job->has_sample_points;
}

// Builds the instruction with `build`, and what is wanted before it and on each way out of it.
void observe_instruction(const Context *c, void (*build)(const Context *c));

// For the path that has just entered the context's function.
void observe_entry(const Context *c);

// For an instruction that is about to run another function, inlined or not.
void observe_call(const Context *c);
