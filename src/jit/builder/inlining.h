// Inlining. The walk simply enters the callee, with the arguments that are in the slots and the
// facts that are known. The callee has a frame where a called one would, but only in the builder's
// slots. It reaches the real stack if the code exits or makes a call while inside it.
#pragma once

#include "jit/builder/builder.h"

// Decides whether to inline the job's function with this index here. Returns its place in the tree,
// or NULL if the call is better made.
InlineTree *choose_to_inline(const Context *c, const Call *call, uint32_t function);

// Builds the callee on the current path. The function and its arguments are in place.
void inline_call(const Context *c, Call call, InlineTree *tree);
