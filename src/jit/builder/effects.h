// Keeps the builder's facts true across calls of helpers. A helper's row declares its Effects in
// the terms of the heap (model/prototype.h), and this file translates them into alias classes. The
// functions of nodes.h call it, so whoever calls a helper cannot forget to.
#pragma once

#include "jit/builder/facts.h"

// Forgets what the helper may change when it is called with these arguments.
void effects_of_helper(const Context *c, Helper helper, Node *const *arguments);

// The same for the helper that will be called in the slow path of this node, if it has one.
void effects_of_slow_path(const Context *c, const Node *node);

// An inline form makes its own stores, and each forgets exactly the facts that it must. Between
// them, these two assert that it has changed no more than its row declares.
static inline void effects_start_watching(const Context *c) { c->builder->changed_lately = 0; }
void effects_assert_within(const Context *c, Effects effects);
