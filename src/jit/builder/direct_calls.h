// A direct call is a call of a C function whose Prototype is known: a built-in, or a typed function
// of the host's. It makes no Lua frame and writes no slots, and the builder keeps every fact that
// the prototype's effects leave true. There is one way to build it:
//
//   1. Check that the callee is the expected one: a built-in by its address, and a typed function
//      by its signature.
//   2. Check and convert the arguments, as the parameters say (marshalling.h).
//   3. Do the work: build the inline form (builtins.h), call a helper, or call the host's function
//      (typed_calls.h).
//   4. Box the result, as its type says.
#pragma once

#include "jit/builder/builder.h"

// Whether this call can be direct, if it turns out to have that callee. Any id may be asked about.
bool direct_call_fits(const Context *c, CalleeId callee_id, const Call *call);

// Builds a call that fits, on a path where the callee is known to have the id's tag. If it is some
// other function, the path goes to `others`; with NULL for that, it fails a requirement.
void build_direct_call(const Context *c, CalleeId callee_id, const Call *call, Join *others);
