// Reading from tables: `t[k]`, `t.name`, `t:name`, globals and `#t`.
//
// A read looks first for the table's own value, in the way that suits the keys that the feedback
// has seen: the array for an integer, the shape for a name. If there is none, it asks the
// metatable's lookup cache, which stands for a whole chain of __index tables. An __index that is a
// function is the business of metamethods.h.
#pragma once

#include "jit/builder/builder.h"

void build_read(const Context *c, Operand receiver, Operand key);
void build_length(const Context *c, Operand value);

// Ends the current read with the value that `metatable` leads to. A string or a userdata gives nil
// only if its metatable has an __index, which the cache does not tell, so for those `may_be_nil` is
// false and finding nothing fails a requirement.
void read_inherited(const Context *c, Node *metatable, Operand key, bool may_be_nil);

// What `rawlen` gives.
Node *table_border(const Context *c, Node *table);

// What `rawget` gives. It makes no guess, and so no requirement.
Operand read_raw(const Context *c, Node *table, Operand key);
