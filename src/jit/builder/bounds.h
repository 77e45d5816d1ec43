// Hoisted bounds checks. In `for i = 1, n do ... t[i] ... end` every index is within the array if
// the first and the last are, so those two are checked once, before the loop starts.
//
// That is a guess, as the loop may end early or skip the access. If it is wrong, the exit is blamed
// on the loop's FOR_LOOP, and the next compilation checks each access again.
#pragma once

#include "jit/builder/paths.h"

// An integer `for` with a step of 1 or -1, while its body is being built.
typedef struct CountingLoop {
  Context end;         // of its FOR_LOOP
  Node *variables[2];  // the phis of its index and of the variable that copies it
  Node *lowest;        // the least value that those take
  Node *highest;       // and the greatest
  State *entry;        // the path before the loop, to which guards can still be added
  bool has_risen;      // it counts upward, and its first iteration has been peeled
  bool is_relied_on;   // some check has been hoisted
} CountingLoop;

// Whether the check of `index` would be hoisted, and the index is greater than it was in the loop's
// first iteration. A loop over an array from key 0 then has that key behind it.
bool index_has_risen(const Context *c, const Node *index, const Node *length);

// Goes on if `index` is below `length`, and otherwise to `outside`. If that is NULL, requires it.
bool check_bounds(const Context *c, Node *index, Node *length, Join *outside);
