// Unrolling makes the body of a fast loop from one copy of the original's for each iteration of a
// group, less what the plan leaves out.
#pragma once

#include "jit/versioning/plan.h"

// Takes the loop's variables as they are before the group, and returns them as they are after it.
// An iteration that must leave the loop goes to `leaving`, with the variables as they were at its
// start.
Node **add_unrolled_group(Construction *b, const Group *group, Node **variables, Meeting *leaving);

// A copy of the loop's poll, for where its variables are `variables`.
void add_poll(Construction *b, const Plan *plan, Node *const *variables);
