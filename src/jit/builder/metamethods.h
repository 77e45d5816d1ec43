// Metamethods that are called directly, or inlined, instead of through operation_start(). The frame
// is where the VM would have put it and has the same link, so if the code exits inside the
// metamethod, the interpreter can return from it and finish the instruction.
#pragma once

#include "jit/builder/builder.h"

// Takes from the current path the cases in which the instruction is one call of a metamethod. The
// path goes on with the others, if there can be any.
void build_metamethod(const Context *c);

// Goes on where the callee is a table with a Lua function as its __call, and makes that function
// the callee. Nothing may be required afterwards. Other callees go to `otherwise`.
void resolve_callable(const Context *c, Call *call, Join *otherwise);
