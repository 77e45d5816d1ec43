// The builder's two parts in passing known types from one compiled function to another (see
// jit/doubts.h). A caller works out its doubts. A callee moves the checks of its parameters' tags
// to its entry, where lowering puts them behind one test of the doubts.
//
// A check is moved only from the *prologue*, which ends at the first branch, store, allocation or
// call. So it fails no more often than it would have, and the interpreter still comes to the
// instruction that made it and records what is there.
#pragma once

#include "jit/builder/paths.h"

// The doubts about the arguments of a call, whose slots are ready for the callee.
Node *doubts_of_call(const Context *c, const Call *call);

// Marks the place for the checks, which is where the missing parameters have just been made nil.
void parameters_open_entry(const Context *c);

// Makes a guard at the entry if the test is one that belongs there, and returns whether it has.
bool parameters_guard_at_entry(const Context *c, Test test, ExitReason reason);
