// Vararg functions. One runs in a copy of its frame, above the arguments (see model/frame.h), and
// the base that it was called with is its *origin*. In the outermost function the number of extra
// arguments is found at run time, from the distance between the two. In an inlined one it is known,
// and they are slots like any other.
#pragma once

#include "jit/builder/builder.h"

// Moves the outermost frame, as VARARG_PREPARE does.
void prepare_varargs(const Context *c, Node *argument_count);

// Does the rest of VARARG_PREPARE, for any frame that has been moved: it sets the variable that
// follows the parameters, if the dialect has one.
void prepare_vararg_variable(const Context *c);

// Where that variable holds a real table, this makes it.
void build_vararg_table(const Context *c);

void build_vararg(const Context *c);
void build_get_vararg(const Context *c, Operand key);
void build_vararg_unpack(const Context *c, Operand table);

// The origin of the outermost frame, which is its base unless it is vararg.
Node *frame_origin_pointer(const Context *c);
