// Facts are what is known on the current path: values that have been computed, memory that has been
// read or written, and conditions that have held. Most optimisation is looking for a fact before
// making a node.
//
// A fact that depends on memory names its alias classes, and is forgotten when one of them may
// change. Where paths merge, the facts that they all have are kept.
#pragma once

#include "jit/builder/builder.h"

// The kinds of fact, and what the result of each is; a and b are the nodes in its key. An IrOp is a
// kind too, whose result is the node that has already applied that operation to a and b.
enum {
  FACT_VALUE = IR_OP_COUNT,  // the constant or symbol that a is known to equal
  FACT_CONDITION,            // which of a pair of opposite conditions holds for a and b
  FACT_TAG,                  // the tag in the cell of a whose key is b
  FACT_PAYLOAD,              // the payload in that cell
  FACT_INHERITED_ID,         // the callee id of what metatable a gives for name b
  FACT_INHERITED_PAYLOAD,    // the payload of that
  FACT_LACKS_METAMETHOD,     // any node, if table a has no metamethod for event `detail`
  FACT_SPARSENESS,           // the flags of table a, in which TABLE_IS_SPARSE is up to date
  FACT_BORDER,               // the border of table a
  FACT_FUNCTION_ID,          // the id of closure a's function
  FACT_LOCATION,             // where upvalue a has its value, if it may be a shared function's _ENV
  FACT_CAPTURE,              // the upvalue that was opened in place for slot `detail`; a is BASE
  FACT_IS_OPEN,              // CONTENT_VARIES or CONTENT_PENDING, if such an upvalue a is open
  FACT_C_MEMORY,             // the scalar at base a and index b; see c_memory.c for `detail`
  FACT_NAMED_TYPE,           // the C type that string a names, or 0
  FACT_ERRNO,                // the address of `errno`; a is the isolate
  FACT_NAMES_CALLER,         // any node, if isolate a has the frame for a CALL_FOREIGN
  FACT_EXPOSED_STRING,       // the string that C sees for string a
  FACT_LACKS_EVENTS,         // any node, if metatable a has none of the EVENT_BITs in `detail`
  FACT_IS_NEW,               // any node, if the collector has not seen object a
};

typedef struct FactKey {
  int32_t kind;
  int32_t detail;
  Node *a;  // never NULL; the object, if the fact is about memory
  Node *b;
} FactKey;

typedef struct Fact {
  FactKey key;
  Node *result;
  AliasSet aliases;
} Fact;

// The result of the fact with this key, or NULL if it is not known.
Node *fact_find(const Context *c, FactKey key);

// The alias classes that it depends on; none if it is not known.
AliasSet fact_find_aliases(const Context *c, FactKey key);

// Records a fact that holds until one of `aliases` changes. Returns `result`.
Node *fact_add(const Context *c, FactKey key, Node *result, AliasSet aliases);

// The search that fact_refine() makes when it must.
Node *fact_find_value(const Context *c, Node *node);

// The bit of a node's `fact_filter` that says that some path has had a FACT_VALUE about it.
enum { FILTER_HAS_VALUE = 1 };

// The constant or symbol that `node` is known to equal, or else `node` itself.
static inline Node *fact_refine(const Context *c, Node *node) {
  if (!(node->fact_filter & FILTER_HAS_VALUE)) return node;
  return fact_find_value(c, node);
}

// Says that these alias classes may have changed: in `object`, or anywhere if that is NULL.
void facts_forget(const Context *c, AliasSet aliases, const Node *object);

// The same, for a caller that can tell better which facts are left true.
typedef bool FactFilter(const Context *c, const Fact *fact, const void *change);
void facts_forget_unless(const Context *c, AliasSet aliases, const Node *object,
                         FactFilter *is_spared, const void *change);

// Keeps in `state` only what `other` knows too.
void facts_intersect(State *state, const State *other);

// Every alias class that some fact depends on.
AliasSet facts_aliases(const State *state);

// Says that the program could tell if the code so far ran twice. No exit may resume before this
// point, and the instruction may require nothing more.
static inline void note_effect(const Context *c) {
  c->builder->state->frame_state = NULL;
  c->builder->state->is_committed = true;
}
