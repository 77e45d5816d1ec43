// An archived heap: what the init modules added to a state that had only the standard libraries.
// Only the build that wrote it reads it, so this can change freely.
//
// It is a HeapHeader, the nodes, the words that nodes have as bodies, and the text of strings. Each
// node stands for one payload, so restoring is filling an array with one for each node.
#pragma once

#include "model/value.h"

// A value: the index of its node, above its tag. Nil and the booleans have any node.
typedef uint32_t Reference;

enum { REFERENCE_TAG_BITS = 4, NODE_LIMIT = 1 << (32 - REFERENCE_TAG_BITS) };
static_assert(TAG_COUNT <= 1 << REFERENCE_TAG_BITS, "a tag fits");

static inline Reference reference_make(uint32_t node, Tag tag) {
  return node << REFERENCE_TAG_BITS | tag;
}
static inline uint32_t reference_node(Reference reference) {
  return reference >> REFERENCE_TAG_BITS;
}
static inline Value reference_value(const Payload *payloads, Reference reference) {
  return (Value){payloads[reference_node(reference)], reference & ((1 << REFERENCE_TAG_BITS) - 1)};
}

// What `a`, `b` and `c` are. Names, keys, values and owners are References.
typedef enum {
  // The same for the whole process.
  NODE_NUMBER,  // low bits, high bits
  NODE_STRING,  // offset in the text, length
  NODE_CHUNK,   // chunk name, source: a script that is not a module

  // What `require` found for a name. These come first, in the order of the searches.
  NODE_MODULE,  // name: the script of the archive's module
  NODE_NATIVE,  // name, unused, tag: the result of a C module's opener
  NODE_ABSENT,  // name: nothing

  // Externals, which a new state has already. Each follows its owner, and has its tag in `c`.
  NODE_REGISTRY,
  NODE_STRING_METATABLE,
  NODE_FIELD,      // owner, key
  NODE_METATABLE,  // owner

  // Copied for each state.
  NODE_TABLE,       // item count, pair count, body: its metatable, its items, each key and value
  NODE_DICTIONARY,  // the same, for a table that had no shared shape
  NODE_CLOSURE,     // script node, index of the function, body: the nodes of its upvalues
  NODE_UPVALUE,     // value, content_for_copy()

  // Changes to externals.
  NODE_SET_FIELD,           // owner, key, value
  NODE_SET_METATABLE,       // owner, value
  NODE_SET_TYPE_METATABLE,  // a LUA_T constant, value
} NodeKind;

typedef struct HeapNode {
  uint32_t kind;
  uint32_t a;
  uint32_t b;
  uint32_t c;
} HeapNode;

typedef struct HeapHeader {
  uint32_t node_count;
  uint32_t word_count;
} HeapHeader;
