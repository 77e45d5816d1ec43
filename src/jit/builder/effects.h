// Keeps the builder's facts true across calls of helpers, by the effects in model/helpers.h.
#pragma once

#include "jit/builder/facts.h"

// Forgets what the helper may change when it is called with these arguments.
void effects_of_helper(const Context *c, Helper helper, Node *const *arguments);

// The same for what the back end calls in the slow path of this node, if it has one.
void effects_of_slow_path(const Context *c, const Node *node);
