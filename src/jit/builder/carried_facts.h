// Keeps what is known about new objects when they reach a phi. If every operand of a phi is a new
// object, the facts about those become facts about the phi: a field's value gets a phi of its own,
// and anything else, such as a shape, must be the same for all. So the object is never read, and
// jit/carried_objects.h can do without it.
#pragma once

#include "jit/builder/facts.h"

// The facts that a loop's header has assumed of one phi, for the back edge to bear out.
typedef struct CarriedFacts {
  Node *phi;  // NULL if there are none
  VECTOR(Fact) facts;
} CarriedFacts;

// For a phi of `block`, where `paths` meet in the order of its operands. Adds the facts to each.
void carry_facts_at_join(const Context *c, State *paths, Block *block, Node *phi);

// For a phi of a loop's header, which has only its first operand. Call it on the path that enters.
//
// An object's metatable is often found by way of the last object's, as when its __add makes the
// next. Each iteration would then load it anew. If `earlier` is the object that the peeled
// iteration started from, this guards that the two have the same, and so all that was loaded then
// holds.
CarriedFacts carry_facts_into_loop(const Context *c, Block *header, Node *phi, Node *earlier);

// Makes them known on the current path, which is in the header.
void carried_facts_assume(const Context *c, const CarriedFacts *carried);

typedef enum {
  OBJECTS_ALIKE,
  OBJECTS_PERHAPS_ALIKE,  // a word of their headers comes from different nodes
  OBJECTS_UNLIKE,
} Likeness;

// Whether they hold of the phi's other operand on the current path, which is the back edge.
Likeness carried_facts_close(const Context *c, const CarriedFacts *carried);

// Gives a RENEW to the new object in this slot, if it has one. The path has just left a loop.
void renew_carried_object(const Context *c, int slot);
