// What the builder adds for an observer of the program: the counting of probes, for coverage
// (model/probes.h).
//
// That happens on the ways out of an instruction. So an observed instruction does not send its
// paths straight to its successors. Its context has a join for each way, where they are collected.
#pragma once

#include "jit/builder/builder.h"

// For the path that has just entered the context's function.
void observe_entry(const Context *c);

static inline bool is_observed(const Context *c) { return c->frame->function->probes != NULL; }

// Builds the instruction with `build`, and then what is wanted on each way out of it.
void observe_instruction(const Context *c, void (*build)(const Context *c));
