// The part of a direct call that is particular to a host's typed function. Unlike a helper, such a
// function may have effects and then fail, so a failure cannot be handled by making the call again.
// The code exits instead, and the VM finishes the call from there (vm/typed_calls.h).
#pragma once

#include "jit/builder/marshalling.h"

// Calls the function in `closure` with the arguments that have been taken, and gives its result.
void call_typed_function(const Context *c, const DirectCall *direct, Node *closure);
