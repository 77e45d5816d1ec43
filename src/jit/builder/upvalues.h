// Reading and assigning upvalues. Most are settled (model/upvalue.h), and where the feedback says
// so, one guard of the content id gives the tag, and often the whole value. What is known about
// such an upvalue depends on no alias class, so no store forgets it. Any other upvalue is a cell.
#pragma once

#include "jit/builder/builder.h"

void build_get_upvalue(const Context *c);
void build_set_upvalue(const Context *c);

// The value of the upvalue that a GET_GLOBAL or a SET_GLOBAL indexes.
Operand indexed_upvalue(const Context *c, int index);
