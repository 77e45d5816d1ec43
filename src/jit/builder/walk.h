// The walk over one function's bytecode, in order, and over its loops.
#pragma once

#include "jit/builder/builder.h"

// Prepares `frame`, whose context, call and base are set, and makes it current.
void walk_enter(Builder *b, Activation *frame);

// Builds the current frame from the paths that have arrived in it. They all leave it.
void walk_function(Builder *b);

// Builds the instruction at `pc` on the current path, which goes on to the next if it is left.
void build_instruction(Builder *b, uint32_t pc);

// The outermost function's closure is what keeps its code alive. Once a tail call has replaced
// that, nothing may collect, so the call is not inlined after all.
void forbid_while_replacing_root(Builder *b);

// ---- For the walk itself ----

// Builds the instructions from `first` to `last`; a loop that starts at `first` is the caller's.
void walk_range(Builder *b, uint32_t first, uint32_t last);

// Merges the paths that have arrived at `pc`, if there are any.
bool walk_arrive(Builder *b, uint32_t pc);

void build_loop(Builder *b, uint32_t header);
