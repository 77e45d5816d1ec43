// Storing into tables. Three cases are built inline: overwriting a value, adding a name for which
// the feedback knows the next shape, and appending to an array that has room. Helpers do the rest.
// A key with no value may be given one only if the table has no __newindex.
//
// Machine code must leave a table exactly as the interpreter would, because its layout decides
// which border `#` finds and the order of a traversal.
#pragma once

#include "jit/builder/builder.h"

void build_write(const Context *c, Operand receiver, Operand key, Operand value);

// Gives a value to the key after `border`. The table is known to have no __newindex.
void append_item(const Context *c, Node *table, Node *border, Operand value);
