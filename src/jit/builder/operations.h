// The general code for any instruction: machine code brings the stack up to date and has the VM run
// that one instruction, with operation_start(). It is always right and always slow. Metamethods and
// errors work as they do in the interpreter, and the builder forgets all that it knew.
#pragma once

#include "jit/builder/builder.h"

// Returns the outcome of the operation: whether a test held, or whether a `for` has an iteration.
Node *build_operation(const Context *c);

// The same, and sends the path wherever that outcome leads.
void build_general_case(const Context *c);

// ---- The steps around such a node, which events.c also takes ----

// Sets the thread's top to `count` slots above slot `first`.
void store_top(const Context *c, int first, Node *count);

// Writes all that the VM may look at: the live slots, the end of the open values and the countdown.
void hand_stack_to_vm(const Context *c);

// No node outlives the running of Lua code, so a count that is not a constant is worked out anew.
void recount_open_values(const Context *c);
