// What is known on the current path: values computed, memory read or written, conditions met. A
// fact that depends on memory names its regions, and is forgotten when one of them may change.
#pragma once

#include "jit/build/builder.h"

#define REGION(bit) ((Regions)1 << (bit))
#define REGION_SHAPE REGION(0)       // which shape a table has
#define REGION_DICTIONARY REGION(1)  // the keys in a shape, and so the metamethods of a metatable
#define REGION_SLOTS REGION(2)       // where a table's slots are, and how many
#define REGION_ARRAY REGION(3)       // the same for its array
#define REGION_LENGTH REGION(4)
#define REGION_METATABLE REGION(5)
#define REGION_FLAGS REGION(6)  // all but TABLE_IS_SPARSE and TABLE_IS_TYPE
#define REGION_LOOKUP REGION(7)
#define REGION_MARKS REGION(8)
#define REGION_UPVALUE_LOCATION REGION(9)
// Four each: the tags, and the payloads of integers, of floats and of the rest.
#define REGION_FIRST_ITEM 10
#define REGION_FIRST_UPVALUE 14
#define REGION_ITEMS ((Regions)15 << REGION_FIRST_ITEM)
#define REGION_UPVALUES ((Regions)15 << REGION_FIRST_UPVALUE)
// Two for each group of names: the tags and the payloads.
#define REGION_FIRST_FIELD 18
#define REGION_FIELD_GROUPS 21
#define REGION_FIELDS \
  (REGION(REGION_FIRST_FIELD + 2 * REGION_FIELD_GROUPS) - REGION(REGION_FIRST_FIELD))
#define REGION_SPARSENESS REGION(61)  // TABLE_IS_SPARSE
// Which shape a table has, unless that is known to be one which no forwarder comes from. It is
// apart from REGION_SHAPE so that a lookup leaves the guards of ordinary records in force.
#define REGION_FORWARDING REGION(62)
#define REGION_RUNS_LUA REGION(63)

// What adding a key can change, besides values.
#define REGION_LAYOUT                                                                              \
  (REGION_SHAPE | REGION_DICTIONARY | REGION_SLOTS | REGION_ARRAY | REGION_LENGTH | REGION_FLAGS | \
   REGION_SPARSENESS)

// An IrOp is also a kind: the fact that it has been computed.
enum {
  FACT_VALUE = IR_OP_COUNT,  // a is known to be this floating node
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
  Regions regions;
} Fact;

// NULL if it is not known.
Node *fact_find(Builder *b, FactKey key);

// Returns `result`.
Node *fact_add(Builder *b, FactKey key, Node *result, Regions regions);

// The constant or symbol that `node` is known to be, or else `node`.
Node *fact_refine(Builder *b, Node *node);

// The regions may have changed: in `object`, or anywhere if that is NULL.
void facts_forget(Builder *b, Regions regions, const Node *object);

// Keeps in `state` only what `other` knows too.
void facts_intersect(State *state, const State *other);

// Every region that some fact depends on.
Regions facts_regions(const State *state);

// The program could tell if this point were reached twice, so no earlier checkpoint will do.
static inline void note_effect(Builder *b) { b->state->checkpoint = NULL; }
