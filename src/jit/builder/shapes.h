// Finding out what keys a table has. Its shape maps keys to slots. Where the shape is one that the
// feedback has seen, or has the name in the same slot as the first of those, a guard settles the
// slot at compile time. Otherwise the code probes the shape at run time.
#pragma once

#include "jit/builder/builder.h"

enum { NO_SHAPE = -1 };

// The paths on which a table has one of the shapes that treat a name alike.
typedef struct ShapeCase {
  Join paths;
  int slot;        // of the name, or SLOT_ABSENT
  int transition;  // the shape that storing an absent name leads to, or NO_SHAPE
} ShapeCase;

typedef struct ShapeCases {
  int count;
  ShapeCase cases[FEEDBACK_SHAPE_COUNT];
} ShapeCases;

// Splits the current path by the shapes that the instruction has seen. The path goes on only if the
// table may have some other shape.
ShapeCases split_by_shape(const Context *c, Node *table, Node *name);

// For `t[k]` where the key has turned out to be a constant, as it does in an inlined accessor. If
// the instruction has seen only one shape, this guards that the table has it, and returns true. It
// is a guard even if there is a fallback, so that the fallback knows the shape too.
bool guess_keyed_shape(const Context *c, Node *table, Node *key);

// The slot of a string in whatever shape the table has, or -1.
Node *find_slot(const Context *c, Node *table, Node *string);

// The same for a slot that may hold nil and is to get a value. A collection drops a string that has
// no value, so no probe from before the last poll will do.
Node *find_slot_to_fill(const Context *c, Node *table, Node *string);

// Like find_slot() for an atom, but it requires that the slot is `guess` unless it knows already.
Node *guess_slot(const Context *c, Node *table, Node *atom, int guess, ExitReason reason);

// Like find_slot(), for an integer, or for an object that is not a string.
Node *find_key(const Context *c, Node *table, Operand key);

// Goes on where the key is an integer, or a float with an integer's value at a site that has seen
// one, and returns that integer. Other keys go to `others`, if the feedback has any.
Operand take_integer_key(const Context *c, Operand key, Join *others);

// A word with an EVENT_BIT for each metamethod that the metatable may have.
Node *metatable_events(const Context *c, Node *metatable);

// Requires that the table has no metatable, or one that lacks this metamethod.
void require_no_metamethod(const Context *c, Node *table, Event event);
