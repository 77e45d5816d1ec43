// Loops, in a builder that makes one pass. The header is built before the body, so it must assume
// which tags and which memory stay the same. It assumes all that earlier attempts have not
// disproved, and the back edge checks that; see retries.h.
//
// There is no pass that hoists code. Instead the first iteration is *peeled*: built separately,
// before the loop. What it has loaded and checked is then known in the loop, as facts, unless the
// body changes it.
#pragma once

#include "jit/builder/builder.h"

// A loop whose body has fewer nodes than this may be peeled.
enum { PEELED_NODE_LIMIT = 700 };

// Builds the whole loop that starts at this instruction.
void build_loop(const Context *header);
