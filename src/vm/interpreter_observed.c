// The interpreter of a process that is counted for coverage or sampled by the profiler. A profile
// may start at any time, so this copy must keep feedback exactly as the one that it takes over
// from.
#include "vm/interpreter.h"

#define SERVES_COMPILER (APOLUNE_HAS_JIT && feedback_is_wanted())
#define IS_OBSERVED true
#define INTERPRETER interpret_observed
#include "vm/interpreter_loop.h"
