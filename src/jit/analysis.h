// What the builder must know about a function's bytecode before it walks it: which registers are
// live, which may be captured or have to be closed, and where the loops are. The builder makes one
// pass from the first instruction to the last, so it cannot find these out as it goes.
#pragma once

#include "jit/job.h"

typedef struct RegisterSet {
  uint64_t words[REGISTER_LIMIT / 64];
} RegisterSet;

static inline bool register_set_has(const RegisterSet *set, int index) {
  return index < REGISTER_LIMIT && (set->words[index / 64] >> (unsigned)index % 64 & 1);
}

static inline void register_set_add(RegisterSet *set, int index) {
  set->words[index / 64] |= (uint64_t)1 << index % 64;
}

// One more than the highest member, or 0.
static inline int register_set_end(const RegisterSet *set) {
  for (int word = COUNT_OF(set->words); word-- > 0;) {
    if (set->words[word]) return 64 * (word + 1) - __builtin_clzll(set->words[word]);
  }
  return 0;
}

static inline bool register_set_is_empty(const RegisterSet *set) { return !register_set_end(set); }

// The instructions from a backward jump's target to the last such jump, widened so that loops nest.
typedef struct LoopExtent {
  uint32_t last_pc;
  int jump_count;  // of those that go back to its start
  RegisterSet assigned;
} LoopExtent;

// Each array has an entry for each instruction, which describes the moment before it runs.
typedef struct Analysis {
  // What the interpreter would need: registers that will be read, and variables in scope, which
  // the debug library can see and which keep objects alive.
  RegisterSet *live;
  RegisterSet *captured;  // may have an open upvalue
  RegisterSet *to_close;  // may hold a value to close
  LoopExtent **loops;     // NULL unless a loop starts there
  // How many sites before it have run, with one more entry for the end. The others become exits,
  // so this is the measure of how large the graph will be.
  uint32_t *run_before;
} Analysis;

Analysis *analyse(Arena *arena, const JobFunction *function);
