// Making nodes on the current path. There are functions at three levels:
//
//   node_append()                   adds exactly the node that is asked for;
//   node_compute(), node_load()     first fold constants and look for a fact, so they may return a
//                                   node that was made earlier;
//   operand_...()                   pair a tag with a payload, to make a Lua value.
//
// Constants, symbols and the like are *rematerialised*: they are in no block, and each user builds
// the value where it wants it. So they can be used on any path, and after any call.
#pragma once

#include "jit/builder/facts.h"
#include "jit/ir_address.h"

Node *node_word(const Context *c, int64_t integer);
Node *node_float(const Context *c, double number);
Node *node_symbol(const Context *c, SymbolKind kind, uint32_t index);
Node *node_undefined(const Context *c);
Node *node_base(const Context *c);
Node *node_isolate_field(const Context *c, IsolateFieldId field);
static inline Node *node_isolate(const Context *c) { return node_isolate_field(c, ISOLATE_SELF); }
Node *node_stack_word(const Context *c, int slot, bool is_tag);
Node *node_thread(const Context *c);

// Appends a node as it is. On no path it is still made, but goes in no block.
Node *node_append(const Context *c, IrOp op, IrType type, uint32_t input_count,
                  Node *const *inputs);

#define NODE_LIST(...) COUNT_OF(((Node *[]){__VA_ARGS__})), ((Node *[]){__VA_ARGS__})
#define NODE(c, op, type, ...) node_append(c, op, type, NODE_LIST(__VA_ARGS__))

// An operation with no effect. `right` is NULL if it takes one operand.
Node *node_compute(const Context *c, IrOp op, Node *left, Node *right);

static inline Node *node_with(const Context *c, IrOp op, Node *left, int64_t right) {
  return node_compute(c, op, left, node_word(c, right));
}

// The same 64 bits, in the other kind of register if need be.
Node *node_as_float(const Context *c, Node *payload);
Node *node_as_word(const Context *c, Node *payload);

// Reads memory now, whatever is known.
Node *node_read(const Context *c, Address address, IrType type);

// The same, and files the result under `key` until one of `aliases` changes.
Node *node_read_for_fact(const Context *c, Address address, IrType type, FactKey key,
                         AliasSet aliases);

// Reads a word that stays the same until one of `aliases` changes, unless it is known already. With
// no aliases it never changes.
Node *node_load(const Context *c, Address address, AliasSet aliases);

// Lets node_load() answer with `value`.
void node_assume(const Context *c, Address address, Node *value, AliasSet aliases);

// Writes a word that refers to no collected object, and leaves the facts to the caller.
void node_write(const Context *c, Address address, Node *value);

// The same for the payload of a Lua value, which may refer to one. If the object that is written to
// is removed, an exit needs the tag to keep the value alive; see jit/sinking.c.
void node_write_payload(const Context *c, Address address, Operand value);

// The same for a closure's pointer to an upvalue.
void node_write_upvalue(const Context *c, Address address, Node *upvalue);

// Writes a word that node_load() reads with the same `aliases`, and brings the facts up to date.
void node_store(const Context *c, Address address, Node *value, AliasSet aliases);

// Gives `node` the address as its first two inputs.
void node_set_address(const Context *c, Node *node, Address address);

// Calls a helper, and forgets the facts that its effects may make false.
Node *node_helper(const Context *c, Helper helper, uint32_t argument_count, Node *const *arguments);
#define HELPER(c, name, ...) node_helper(c, HELPER_##name, NODE_LIST(__VA_ARGS__))

// ---- Lua values ----

static inline Operand operand_tagged(const Context *c, Tag tag, Node *payload) {
  return (Operand){node_word(c, tag), payload};
}
static inline Operand operand_bare(const Context *c, Tag tag) {
  return operand_tagged(c, tag, node_undefined(c));
}
static inline Operand operand_integer(const Context *c, int64_t integer) {
  return operand_tagged(c, TAG_INTEGER, node_word(c, integer));
}

// False for a word that is 0, and true for one that is 1.
static inline Operand operand_boolean(const Context *c, Node *truth) {
  return (Operand){node_with(c, IR_ADD, truth, TAG_FALSE), node_undefined(c)};
}

// A constant of the current function.
Operand operand_constant(const Context *c, int index);

// The Value that a helper has just returned.
Operand operand_from_helper(const Context *c, Node *helper);

// What the compiler answers where a tag is known only at run time. No value has it.
enum { TAG_UNKNOWN = UINT8_MAX };

// The tag that this node is known to be, or TAG_UNKNOWN.
Tag known_tag(const Context *c, Node *tag);

// Whether a value with this tag may refer to a collected object.
bool may_be_object(const Context *c, Node *tag);

// The same value, as a constant where it is known to be one.
Operand operand_refine(const Context *c, Operand value);
