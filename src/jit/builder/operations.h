// The general code for any instruction: machine code brings the stack up to date and has the VM run
// that one instruction, with operation_start(). It is always right and always slow. Metamethods and
// errors work as they do in the interpreter, and the builder forgets all that it knew.
#pragma once

#include "jit/builder/builder.h"

// Returns the outcome of the operation: whether a test held, or whether a `for` has an iteration.
Node *build_operation(const Context *c);

// The same, and sends the path wherever that outcome leads.
void build_general_case(const Context *c);
