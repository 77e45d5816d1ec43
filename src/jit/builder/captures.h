// Opening and closing the upvalues of a function's own variables.
//
// A thread keeps its open upvalues in a list, highest slot first. In general helpers search that.
// But a variable that lies above all that may have been captured already has no upvalue yet, and
// its upvalue belongs at the head of the list. So that is made in place. Until Lua code next runs,
// the builder also knows that it is still open and what it holds. An inlined closure then reads the
// variable for nothing, and the end of the scope closes it in place.
#pragma once

#include "jit/builder/builder.h"

// Sets `upvalues[i]` for each of the child's upvalues that is a register of this frame. It may have
// an effect, so it makes the instruction's last requirement.
void captures_open(const Context *c, const JobChild *child, Node **upvalues);

// Closes the open upvalues from slot `first` up, of which there may be some.
void captures_close(const Context *c, int first);
