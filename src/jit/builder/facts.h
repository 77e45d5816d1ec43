// What is known on the current path: values computed, memory read or written, conditions met. A
// fact that depends on memory names its alias classes, and is forgotten when one of them may
// change.
#pragma once

#include "jit/builder/builder.h"

#define ALIAS_CLASS(bit) ((AliasSet)1 << (bit))
#define ALIAS_SHAPE ALIAS_CLASS(0)  // which shape a table has
#define ALIAS_DICTIONARY \
  ALIAS_CLASS(1)                    // the keys in a shape, and so the metamethods of a metatable
#define ALIAS_SLOTS ALIAS_CLASS(2)  // where a table's slots are, and how many
#define ALIAS_ARRAY ALIAS_CLASS(3)  // the same for its array
#define ALIAS_LENGTH ALIAS_CLASS(4)
#define ALIAS_METATABLE ALIAS_CLASS(5)
#define ALIAS_FLAGS ALIAS_CLASS(6)  // all but TABLE_IS_SPARSE and TABLE_IS_TYPE
#define ALIAS_LOOKUP ALIAS_CLASS(7)
#define ALIAS_MARKS ALIAS_CLASS(8)
#define ALIAS_UPVALUE_LOCATION ALIAS_CLASS(9)
// Four each: the tags, and the payloads of integers, of floats and of the rest.
#define ALIAS_FIRST_ITEM 10
#define ALIAS_FIRST_UPVALUE 14
#define ALIAS_ITEMS ((AliasSet)15 << ALIAS_FIRST_ITEM)
#define ALIAS_UPVALUES ((AliasSet)15 << ALIAS_FIRST_UPVALUE)
// Two for each group of names: the tags and the payloads.
#define ALIAS_FIRST_FIELD 18
#define ALIAS_FIELD_GROUPS 21
#define ALIAS_FIELDS \
  (ALIAS_CLASS(ALIAS_FIRST_FIELD + 2 * ALIAS_FIELD_GROUPS) - ALIAS_CLASS(ALIAS_FIRST_FIELD))
#define ALIAS_SPARSENESS ALIAS_CLASS(61)  // TABLE_IS_SPARSE
// Which shape a table has, unless that is known to be one which no forwarder comes from. It is
// apart from ALIAS_SHAPE so that a lookup leaves the guards of ordinary records in force.
#define ALIAS_FORWARDING ALIAS_CLASS(62)
#define ALIAS_RUNS_LUA ALIAS_CLASS(63)

// What adding a key can change, besides values.
#define ALIAS_LAYOUT                                                                         \
  (ALIAS_SHAPE | ALIAS_DICTIONARY | ALIAS_SLOTS | ALIAS_ARRAY | ALIAS_LENGTH | ALIAS_FLAGS | \
   ALIAS_SPARSENESS)

// An IrOp is also a kind: the fact that it has been computed.
enum {
  FACT_VALUE = IR_OP_COUNT,  // a is known to be this rematerialised node
  FACT_CONDITION,            // condition `detail` of a and b is this constant
  FACT_TAG,                  // of the cell with key b in a
  FACT_PAYLOAD,
  FACT_LACKS_METAMETHOD,  // table a, event `detail`
  FACT_SPARSENESS,        // the flags of table a, in which TABLE_IS_SPARSE is up to date
  FACT_BORDER,            // of table a
  FACT_FUNCTION_ID,       // of closure a
  FACT_LOCATION,          // of upvalue a, which may be the _ENV of a shared function
  FACT_IS_NEW,            // no collector has seen object a
};

typedef struct FactKey {
  int32_t kind;
  int32_t detail;
  Node *a;  // the object, if the fact is about one
  Node *b;
} FactKey;

typedef struct Fact {
  FactKey key;
  Node *result;
  AliasSet aliases;
} Fact;

// NULL if it is not known.
Node *fact_find(Builder *b, FactKey key);

// Returns `result`.
Node *fact_add(Builder *b, FactKey key, Node *result, AliasSet aliases);

// The constant or symbol that `node` is known to be, or else `node`.
Node *fact_refine(Builder *b, Node *node);

// The alias classes may have changed: in `object`, or anywhere if that is NULL.
void facts_forget(Builder *b, AliasSet aliases, const Node *object);

// Keeps in `state` only what `other` knows too.
void facts_intersect(State *state, const State *other);

// Every alias class that some fact depends on.
AliasSet facts_aliases(const State *state);

// The program could tell if this point were reached twice, so no earlier frame state will do.
static inline void note_effect(Builder *b) { b->state->frame_state = NULL; }
