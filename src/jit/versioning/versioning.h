// Loop versioning puts a *fast loop* in front of a small loop over arrays. The fast loop does the
// same iterations with less checking: it takes them in *groups*, and it tests beforehand, for many
// at once, what the original loop tests in each. Where one of those tests fails, it hands over to
// the original loop at the start of an iteration. So a wrong guess costs no exit and no new code.
//
// docs/internals/loops.md has the whole design.
#pragma once

#include "jit/target.h"

// `lane_count` is how many words a vector holds, or 0 if there are no vectors. Returns whether the
// graph has changed, and so has to be simplified again.
bool version_loops(Graph *graph, const Target *target, int lane_count);
