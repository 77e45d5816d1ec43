// A *plan* says what a fast loop may leave out of the original's iterations, and what it must test
// beforehand in return. survey.c makes one without changing the graph, and the other files carry it
// out.
//
// The loop's *counter* is a variable that goes up or down by one in each iteration. A *stream* is
// an access whose address moves with the counter, such as that of `t[i + k]`.
#pragma once

#include "jit/builder/aliases.h"
#include "jit/versioning/construction.h"

// The word `sign * counter + term + offset`. A `sign` of 0 means that the word is not of this form.
typedef struct Linear {
  int sign;
  int32_t offset;
  Node *term;  // invariant, or NULL for none
} Linear;

// What becomes of a node in the fast loop.
typedef enum {
  FATE_COPIED,      // each iteration has it
  FATE_INVARIANT,   // it is always its `invariant`, which is made before the loop
  FATE_PASSED_ON,   // it is a phi with only one operand that matters, its `source`
  FATE_SETTLED,     // it is a test, whose outcome a test before the loop has made sure of
  FATE_EXITS,       // it is a branch, one of whose ways only exits; it becomes a guard
  FATE_HANDS_OVER,  // it is a branch, one of whose ways leaves; the original loop takes that
} Fate;

// What the plan says about one node of the original loop.
typedef struct LoopNote {
  const struct Plan *plan;
  Fate fate;
  int way;  // of a branch that is not copied: the successor with which the fast loop goes on
  union {
    Node *invariant;
    Node *source;
  };
  // It stays in the loop, but nothing that it is made from is known to vary.
  bool may_be_invariant;
  Linear value;
  // Where a stream is: `term`, plus `sign` times the counter shifted by the node's scale, plus
  // `offset` bytes.
  Linear address;
  Node *copy;  // its latest in the fast loop
} LoopNote;

// A test of a linear word against an invariant limit. It holds for a run of iterations, whose
// length can be worked out beforehand.
typedef struct RangeTest {
  Condition condition;
  Linear left;
  Node *limit;
} RangeTest;

// A test that each tag in a stream is `tag`, or if that is TAG_NIL, that none is.
typedef struct TagTest {
  Linear address;
  Tag tag;
} TagTest;

typedef struct Plan {
  Graph *graph;
  const Loop *loop;
  int counter_index;  // among the header's phis
  int step;           // 1 or -1

  // The invariant nodes, in their order. A GUARD among them has no frame state, and stands for a
  // test on which the fast loop depends.
  VECTOR(Node *) preamble;
  VECTOR(RangeTest) range_tests;
  VECTOR(TagTest) tag_tests;

  VECTOR(Block *) blocks;  // those of the loop that the fast loop runs, in their order
  int cost;                // of an iteration of the fast loop, in about one unit to a node
  bool calls_helpers;
  int saving;  // what it does without, besides the poll and the test for the end
} Plan;

// NULL if the loop is not of a kind that can have a fast loop.
Plan *survey_loop(Graph *graph, const Loop *loop);

// NULL for a node from outside the loop.
static inline LoopNote *note_of(const Plan *plan, const Node *node) {
  return node && node->note && node->note->plan == plan ? node->note : NULL;
}

// The node whose value `node` has in the fast loop, past any phis that only pass one on.
static inline Node *source_of(const Plan *plan, Node *node) {
  const LoopNote *note = note_of(plan, node);
  return note && note->fate == FATE_PASSED_ON ? note->source : node;
}

// The node from before the fast loop that `node` always equals, or NULL if it varies.
static inline Node *invariant_of(const Plan *plan, Node *node) {
  node = source_of(plan, node);
  const LoopNote *note = note_of(plan, node);
  return !note ? node : note->fate == FATE_INVARIANT ? note->invariant : NULL;
}

// Constants are not all one node here, as they are in the builder.
static inline bool is_same_value(const Node *a, const Node *b) {
  return a == b || (a && b && ir_is_constant(a) && ir_is_constant(b) && a->type == b->type &&
                    a->integer == b->integer);
}

// Where one pass of the fast loop's body starts.
typedef struct Group {
  const Plan *plan;
  int size;       // in iterations
  Node *counter;  // in the first of them
  Node *negated_counter;
} Group;

// The place that a stream accesses in the group's iteration with that number.
static inline Address stream_address(const Group *group, Linear stream, int scale, int iteration) {
  int32_t moved = stream.sign * group->plan->step * iteration * (1 << scale);
  Node *index = stream.sign > 0 ? group->counter : group->negated_counter;
  return (Address){stream.term, index, scale, stream.offset + moved};
}

// The lowest of the places that it accesses in `count` iterations from that one.
static inline Address stream_span(const Group *group, Linear stream, int scale, int iteration,
                                  int count) {
  bool is_rising = stream.sign == group->plan->step;
  return stream_address(group, stream, scale, is_rising ? iteration : iteration + count - 1);
}

// A word with `byte` in each of its lowest `count` bytes.
static inline int64_t repeated_byte(uint8_t byte, int count) {
  return (int64_t)(UINT64_MAX / UINT8_MAX * byte >> (64 - 8 * count));
}
