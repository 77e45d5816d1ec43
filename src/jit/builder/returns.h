// Leaving a scope or a frame, and handing results to whoever waits for them. The results of an
// inlined function only move among the builder's slots. Those of the outermost one are stored where
// its caller expects them.
#pragma once

#include "jit/builder/builder.h"

// Checks for interrupts, if that is due. It is for a RETURN or a TAIL_CALL that has changed
// nothing.
void poll_before_leaving(const Context *c);

void build_return(const Context *c);

// Closes the frame's open upvalues from slot `first` up.
void close_upvalues(const Context *c, int first);

// The same, and its to-be-closed variables.
void close_scope(const Context *c, int first);

// Returns from `call` with the `count` values from slot `first`. It ends the current path.
void deliver_results(const Call *call, int first, Node *count);

// The same after a real call, which has left the results in place on the stack. `count` is what the
// call's node gives: one less than their number.
void take_results(const Call *call, Node *count);

// Moves `count` values down the stack, and forgets the slots above them.
void move_values(const Context *c, int to, int from, Node *count);

// Jumps to the Lua function in the call's slot, which takes the place of the outermost frame.
// `info` is its FunctionInfo.
void leave_by_tail_call(const Context *c, const Call *call, Node *info);
