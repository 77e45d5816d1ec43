// Calls. The code tests for each callee that its plan can do better than call (call_plans.h). Any
// other gets an ordinary call, before which every live slot is written to the stack, and after
// which the builder knows only constants.
#pragma once

#include "jit/builder/builder.h"

// For CALL and TAIL_CALL.
void build_call(const Context *c);

// Calls what is in the call's slot, with a case for each callee in the context's feedback.
void dispatch_call(const Context *c, Call call);

// Calls the function in the call's slot, with no guess about it. Its arguments are in place.
void call_function(const Context *c, const Call *call);

// The inline form of `pcall`.
void call_protected(const Context *c, const Call *call);

// The link of the frame that the call makes, for a function with this tag; see model/frame.h. It
// leads back to the interpreter, at the calling instruction.
Link interpreted_link_for(const Call *call, Tag tag);

// Whether the slots can be rearranged for __call, which gets the callee as one more argument.
bool has_room_for_callable(const Context *c, const Call *call);

// Builds the calls of a callee that is no function. `closure` is its __call, and takes its place.
void dispatch_callables(const Context *c, const Call *call, Node *closure);
