// Vararg functions. One runs in a copy of its frame, above the arguments (see model/frame.h), and
// the base that it was called with is its *origin*. In the outermost function the number of extra
// arguments is found at run time, from the distance between the two. In an inlined one it is known,
// and they are slots like any other.
#pragma once

#include "jit/builder/builder.h"

// Does the work of VARARG_PREPARE for the outermost frame.
void prepare_varargs(const Context *c, Node *argument_count);

void build_vararg(const Context *c);

// The origin of the outermost frame, which is its base unless it is vararg.
Node *frame_origin_pointer(const Context *c);
