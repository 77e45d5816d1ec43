// Loads and stores of C's scalars, and conversions between them.
//
// A scalar's node is what a register holds after a load: an integer extended to 64 bits by its
// sign or with zeros, a `double`, or for a `float` a single (jit/ir_ops.h).
//
// C lets any pointer reach any memory, so all of it is one alias class. A store still spares the
// facts about other bytes from the same base, and those about new objects that it cannot reach.
#pragma once

#include "jit/builder/paths.h"
#include "model/plans.h"

// `address` plus `count` times `size_bytes`.
Node *c_address_plus(const Context *c, Node *address, Node *count, int64_t size_bytes);

// The same bits, in a node that says nothing of the object that they may point into. An address
// passes through this when it becomes a number, and a number when it becomes an address.
Node *c_address_disguised(const Context *c, Node *word);

typedef enum {
  MEMORY_ORDINARY,
  MEMORY_VOLATILE,  // each store is made, and each load whose value is used
  MEMORY_CONSTANT,  // the value of a boxed scalar, or the address in a reference
} CMemory;

Node *c_load(const Context *c, Node *address, ForeignScalar scalar, CMemory memory);
void c_store(const Context *c, Node *address, ForeignScalar scalar, Node *value, CMemory memory);

// A store into an object that has only just been made. It is no effect.
void c_initialise(const Context *c, Node *address, ForeignScalar scalar, Node *value,
                  CMemory memory);

// Says that a C function may have changed any memory that it can reach.
void c_memory_forget(const Context *c);

// Converts as C does. A float must be within the range of a Lua integer, which is a requirement.
Node *c_convert(const Context *c, Node *value, ForeignScalar from, ForeignScalar to);

// The Lua value of a scalar that is not a pointer.
Operand c_scalar_as_value(const Context *c, Node *value, ForeignScalar scalar);

static inline bool scalar_is_signed(ForeignScalar scalar) {
  return scalar == SCALAR_INT8 || scalar == SCALAR_INT16 || scalar == SCALAR_INT32 ||
         scalar == SCALAR_INT64;
}
