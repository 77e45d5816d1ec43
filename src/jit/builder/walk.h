// The walk visits a function's instructions once, in the order of the bytecode. A forward jump
// leaves its path in the join of the instruction that it goes to, which is called that
// instruction's *arrival*. So by the time the walk reaches an instruction, every path to it is
// waiting there. Backward jumps are the business of loops.h.
#pragma once

#include "jit/builder/builder.h"

// Completes `frame`, whose tree, call and base are set. Returns the context of its instruction 0.
Context walk_enter(Builder *builder, Activation *frame);

// The context of another instruction of the same activation, with no fallback.
Context context_at(const Context *c, uint32_t pc);

// Builds the function whose first instruction is `start`, from the paths that have arrived in it.
// They all leave it, so there is no current path afterwards.
void walk_function(const Context *start);

// Builds the instructions from `first` to `last_pc`. If a loop starts at `first`, it is the
// caller's to build, and the paths that arrive there are left waiting.
void walk_range(const Context *first, uint32_t last_pc);

// Goes on with the current path and those that have arrived at this instruction. Returns whether
// there are any.
bool walk_arrive(const Context *c);
