// The instructions that make objects: table constructors, closures and concatenation.
//
// A small table or closure is an ALLOCATE node followed by ordinary stores. So the builder knows
// what a new object holds, and jit/sinking.c can remove one that never escapes.
#pragma once

#include "jit/builder/builder.h"

// Requires that an allocation has succeeded.
void require_object(const Context *c, Node *object);

// A small object of this ObjectKind, of which only the header is initialised.
Node *allocate_object(const Context *c, uint8_t kind, size_t size_bytes);

// A small table has its slots and its array in the same allocation as its header. This one is
// empty.
Node *new_table_in_one_piece(const Context *c, uint32_t slot_count, uint32_t item_count);

void build_new_table(const Context *c);
void build_set_list(const Context *c);
void build_closure(const Context *c);
void build_concatenation(const Context *c);
