// Making nodes on the current path. Constants are folded, and what is known is not made again.
#pragma once

#include "jit/builder/facts.h"

Node *node_word(Builder *b, int64_t integer);
Node *node_float(Builder *b, double number);
Node *node_symbol(Builder *b, SymbolKind kind, uint32_t index);
Node *node_undefined(Builder *b);
Node *node_base(Builder *b);
Node *node_isolate_field(Builder *b, IsolateFieldId field);
static inline Node *node_isolate(Builder *b) { return node_isolate_field(b, ISOLATE_SELF); }
Node *node_thread(Builder *b);

// Appends a node as it is.
Node *node_append(Builder *b, IrOp op, IrType type, uint32_t input_count, Node *const *inputs);

#define NODE_LIST(...) COUNT_OF(((Node *[]){__VA_ARGS__})), ((Node *[]){__VA_ARGS__})
#define NODE(b, op, type, ...) node_append(b, op, type, NODE_LIST(__VA_ARGS__))

// An operation with no effect. `right` is NULL if it takes one operand.
Node *node_compute(Builder *b, IrOp op, Node *left, Node *right);

static inline Node *node_with(Builder *b, IrOp op, Node *left, int64_t right) {
  return node_compute(b, op, left, node_word(b, right));
}

// The same 64 bits, in the other kind of register if need be.
Node *node_as_float(Builder *b, Node *payload);
Node *node_as_word(Builder *b, Node *payload);

typedef struct Address {
  Node *base;
  Node *index;  // may be NULL
  int scale;
  int32_t offset;
  int width;
  const char *member;  // its name in --dump=ir, or NULL
} Address;

#define MEMBER(object, Type, member)                                                           \
  ((Address){object, NULL, 0, offsetof(Type, member), sizeof(__typeof__(((Type *)0)->member)), \
             #Type "." #member})

// Reads memory now, whatever is known.
Node *node_read(Builder *b, Address address, IrType type);

// Reads a word that stays the same until one of `aliases` changes.
Node *node_load(Builder *b, Address address, AliasSet aliases);

// Lets node_load() answer with `value`.
void node_assume(Builder *b, Address address, Node *value, AliasSet aliases);

// Writes a word that refers to no collected object, and leaves the facts to the caller.
void node_write(Builder *b, Address address, Node *value);

// The same for a word that may: the payload of a Lua value, or an upvalue with KIND_UPVALUE as its
// tag. If the holder is removed, the tag is how an exit keeps the object alive; see jit/sinking.c.
void node_write_payload(Builder *b, Address address, Operand value);

// Writes what node_load() reads.
void node_store(Builder *b, Address address, Node *value, AliasSet aliases);

// Gives `node` the address as its first two inputs.
void node_set_address(Builder *b, Node *node, Address address);

// Calls a helper, and forgets the facts that its effects may make false.
Node *node_helper(Builder *b, Helper helper, uint32_t argument_count, Node *const *arguments);
#define HELPER(b, name, ...) node_helper(b, HELPER_##name, NODE_LIST(__VA_ARGS__))

// ---- Lua values ----

static inline Operand operand_tagged(Builder *b, Tag tag, Node *payload) {
  return (Operand){node_word(b, tag), payload};
}
static inline Operand operand_bare(Builder *b, Tag tag) {
  return operand_tagged(b, tag, node_undefined(b));
}
static inline Operand operand_integer(Builder *b, int64_t integer) {
  return operand_tagged(b, TAG_INTEGER, node_word(b, integer));
}

// A constant of the current function.
Operand operand_constant(Builder *b, int index);

// The Value that a helper has just returned.
Operand operand_from_helper(Builder *b, Node *helper);

// TAG_UNRESOLVED if it is not known.
Tag operand_known_tag(Builder *b, Operand value);

// The same value, as a constant where it is known to be one.
Operand operand_refine(Builder *b, Operand value);
