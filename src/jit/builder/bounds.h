// Bounds checks that a counting loop makes once, before it starts, for its first and last index.
// That is a guess, as the loop may end early or skip the access; a wrong one is blamed on its
// FOR_LOOP, and the next compilation checks each access again.
#pragma once

#include "jit/builder/paths.h"

// An integer `for` with a step of 1 or -1, while its body is being built.
typedef struct CountingLoop {
  Context end;         // of its FOR_LOOP
  Node *variables[2];  // the phis of its index and of the variable that copies it
  Node *lowest;
  Node *highest;
  State *entry;  // still open, at the end of the block before the loop

  bool is_relied_on;
} CountingLoop;

// Goes on if `index` is below `length`, and otherwise to `outside`. If that is NULL, requires it.
bool check_bounds(const Context *c, Node *index, Node *length, Join *outside);
