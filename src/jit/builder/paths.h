// Control flow: paths split at branches, wait in joins and are merged. Where a condition is known,
// there is no branch, and the side that cannot be reached makes nothing.
#pragma once

#include "jit/builder/slots.h"

typedef struct Test {
  Condition condition;
  Node *left;
  Node *right;
} Test;

static inline Test test_word(Builder *b, Node *left, Condition condition, int64_t right) {
  return (Test){condition, left, node_word(b, right)};
}
static inline Test tag_is(Builder *b, Operand value, Tag tag) {
  return test_word(b, value.tag, IF_EQUAL, tag);
}
static inline Test tag_is_not(Builder *b, Operand value, Tag tag) {
  return test_word(b, value.tag, IF_NOT_EQUAL, tag);
}
static inline Test test_truthy(Builder *b, Operand value) {
  return test_word(b, value.tag, IF_ABOVE, TAG_FALSE);
}
static inline Test test_is_number(Builder *b, Operand value) {
  return test_word(b, node_with(b, IR_ADD, value.tag, -TAG_INTEGER), IF_BELOW, 2);
}
static inline Test test_negated(Test test) {
  return (Test){condition_negated(test.condition), test.left, test.right};
}

// 1 or 0.
Node *test_value(Builder *b, Test test);

// Starts the first path.
void path_start(Builder *b);

// The current path goes to `join`, and there is none until the next path_resume().
void path_jump(Builder *b, Join *join);

// The current path goes to `join` if the test holds, and otherwise goes on.
void path_branch(Builder *b, Test test, Join *join);

// The same, and the code for that case is kept out of the way.
void path_branch_rarely(Builder *b, Test test, Join *join);

// Goes on with the paths in `join` and the current one, if there are any.
bool path_resume(Builder *b, Join *join);

// Goes on in a new block.
void path_continue_in(Builder *b, Block *block);

// The current block has been given its last node.
void path_end(Builder *b);

// path_jump(), with a value for path_receive(). Either part may be NULL on all paths.
static inline void path_send(Builder *b, Operand value, Join *join) {
  b->state->carried = value;
  path_jump(b, join);
}
static inline void path_send_word(Builder *b, Node *node, Join *join) {
  path_send(b, (Operand){node, NULL}, join);
}
Operand path_receive(Builder *b, Join *join);

// ---- Speculation ----
// Until an instruction has made its last requirement, it may neither set a slot nor have an effect.

// Goes on only where the test holds. Elsewhere the instruction's fallback or the interpreter does
// the whole instruction.
void require(Builder *b, Test test, ExitReason reason);

// A guard, even where the test is known to fail.
void path_guard(Builder *b, Test test, ExitReason reason);

// For what holds though no code has tested it.
void path_assume(Builder *b, Test test);

// A requirement that never holds.
void give_up(Builder *b, ExitReason reason);

static inline void require_tag(Builder *b, Operand value, Tag tag) {
  require(b, tag_is(b, value, tag), EXIT_WRONG_TYPE);
}

// path_branch() if the case has been seen, and otherwise the requirement that it does not arise.
static inline void path_branch_if_seen(Builder *b, bool is_seen, Test test, Join *join,
                                       ExitReason reason) {
  if (is_seen) {
    path_branch(b, test, join);
  } else {
    require(b, test_negated(test), reason);
  }
}

// ---- For merge.c and loops.c ----

State *path_copy(Builder *b);

// Merges a list of two or more paths into the current one.
void paths_merge(Builder *b, State *paths);

void path_place_block(Builder *b, Block *block);
void path_recycle(Builder *b, State *state);
