// Equality and order. A comparison makes no boolean: it ends the current path in one of two joins,
// and each side goes on knowing what the comparison has found out.
#pragma once

#include "jit/builder/paths.h"

void build_equal(const Context *c, Operand left, Operand right, Outcomes outcomes);

// `condition` is IF_LESS, IF_LESS_EQUAL, IF_GREATER or IF_GREATER_EQUAL.
void build_order(const Context *c, Condition condition, Operand left, Operand right,
                 Outcomes outcomes);

// The string that `type` returns for a value. Comparing it with a constant becomes a test of tags.
Node *type_name_of(const Context *c, const Call *call, Operand value);
