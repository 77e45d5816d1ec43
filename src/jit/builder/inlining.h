// Inlining. The walk simply enters the callee, with the arguments that are in the slots and the
// facts that are known. The callee has a frame where a called one would, but only in the builder's
// slots. It reaches the real stack if the code exits or makes a call while inside it.
#pragma once

#include "jit/builder/builder.h"

// What a site that has run adds to the graph, on average.
enum { NODES_PER_SITE = 16 };

// How many nodes the graph is likely to end with, if nothing more is inlined.
int expected_node_count(const Context *c);

// Whether there is room here for the job's function with this index, and it would gain enough.
bool is_worth_inlining(const Context *c, uint32_t function);

// Decides whether to inline the job's function with this index here. Returns its place in the tree,
// or NULL if the call is better made.
InlineTree *choose_to_inline(const Context *c, const Call *call, uint32_t function);

// Builds the callee on the current path. The function and its arguments are in place.
void inline_call(const Context *c, Call call, InlineTree *tree);
