// Control flow. The builder is on one *path* at a time. A path can be split by a branch, left in a
// Join, and resumed later, merged with any others that wait there. Where a condition is known there
// is no branch, and the whole path goes one way.
//
// So any branch or requirement may end the current path. That needs no check: on no path, making
// nodes, setting slots, branching and jumping all do nothing. The functions that can end a path
// return whether it goes on, which lets a caller skip work that would be thrown away.
//
// An instruction with two cases looks like this:
//
//   Join floats = {0};
//   path_branch(c, tag_is_not(c, value, TAG_INTEGER), &floats);
//   ... the code for an integer ...
//   path_jump(c, next_instruction(c));
//   if (!path_resume(c, &floats)) return;
//   require_tag(c, value, TAG_FLOAT);
//   ... the code for a float ...
#pragma once

#include "jit/builder/slots.h"

// ---- Tests ----

// A comparison that has not been made into a node yet, and need not be if its outcome is known.
typedef struct Test {
  Condition condition;
  Node *left;
  Node *right;
} Test;

static inline Test test_word(const Context *c, Node *left, Condition condition, int64_t right) {
  return (Test){condition, left, node_word(c, right)};
}
static inline Test tag_is(const Context *c, Operand value, Tag tag) {
  return test_word(c, value.tag, IF_EQUAL, tag);
}
static inline Test tag_is_not(const Context *c, Operand value, Tag tag) {
  return test_word(c, value.tag, IF_NOT_EQUAL, tag);
}
static inline Test test_truthy(const Context *c, Operand value) {
  return test_word(c, value.tag, IF_ABOVE, TAG_FALSE);
}
static inline Test test_is_number(const Context *c, Operand value) {
  _Static_assert(TAG_FLOAT == TAG_INTEGER + 1, "one comparison finds both");
  return test_word(c, node_with(c, IR_ADD, value.tag, -TAG_INTEGER), IF_BELOW, 2);
}
static inline Test test_negated(Test test) {
  return (Test){condition_negated(test.condition), test.left, test.right};
}

// A word that is 1 if the test holds, and 0 if not.
Node *test_value(const Context *c, Test test);

// One of two words, with no branch. The test may not be one of equality between floats.
Node *test_select(const Context *c, Test test, Node *if_true, Node *if_false);

// ---- Paths ----

// Starts the first path of an attempt.
void path_start(const Context *c);

// Leaves the current path in `join`. There is then none until the next path_resume().
void path_jump(const Context *c, Join *join);

// Goes to `join` if the test holds, and otherwise goes on.
bool path_branch(const Context *c, Test test, Join *join);

// The same, and the code for `join` is laid out away from the usual path.
bool path_branch_rarely(const Context *c, Test test, Join *join);

// Goes on with the paths in `join` and the current one, merged. Returns whether there are any.
bool path_resume(const Context *c, Join *join);

// Ends the current path, whose block has been given its last node.
void path_end(const Context *c);

typedef struct Outcomes {
  Join *if_true;
  Join *if_false;
} Outcomes;

// Ends the current path in one outcome or the other.
static inline void decide(const Context *c, Test test, Outcomes outcomes) {
  path_branch(c, test, outcomes.if_true);
  path_jump(c, outcomes.if_false);
}

// The arms of an instruction can each jump to a join with a result, which the merge makes into a
// phi if they differ. Every path to one join must send the same kind of thing: a value, or a word.
static inline void path_send(const Context *c, Operand value, Join *join) {
  c->builder->state->sent_value = value;
  path_jump(c, join);
}
static inline void path_send_word(const Context *c, Node *word, Join *join) {
  c->builder->state->sent_word = word;
  path_jump(c, join);
}

// Sends the word only where the test holds, and otherwise goes on.
void path_send_word_if(const Context *c, Test test, Node *word, Join *join);

// Each resumes the join, and returns what was sent to it.
Operand path_receive(const Context *c, Join *join);
Node *path_receive_word(const Context *c, Join *join);

// ---- Requirements ----
// Code for the expected case states what it needs as requirements. Where one fails, someone else
// does the whole instruction from its start: the context's fallback, or else the interpreter. Hence
// the safety rule, which debug builds assert:
//
//   Until an instruction has made its last requirement, it may neither set a slot nor have an
//   effect.

// Goes on only where the test holds.
bool require(const Context *c, Test test, ExitReason reason);

// A requirement that never holds. It ends the path.
void give_up(const Context *c, ExitReason reason);

static inline bool require_tag(const Context *c, Operand value, Tag tag) {
  return require(c, tag_is(c, value, tag), EXIT_WRONG_TYPE);
}

// Requires that a callee id is a Lua function's. A guard for that is *loose*: if the call that
// follows requires one particular function, the same guard checks that instead.
void require_closure_id(const Context *c, Node *callee_id, ExitReason reason);

// Branches for a case that the feedback has seen. For one that it has not, requires that the case
// does not arise.
static inline bool path_branch_if_seen(const Context *c, bool is_seen, Test test, Join *join,
                                       ExitReason reason) {
  return is_seen ? path_branch(c, test, join) : require(c, test_negated(test), reason);
}

// A requirement that always exits where it fails, and never ends the path: if the test is known to
// fail, it is a guard all the same.
void path_guard(const Context *c, Test test, ExitReason reason);

// The one exception to the safety rule: a guard that follows an effect of its own instruction. It
// exits at this very instruction and never to a fallback, and the VM must know from the reason that
// it is to finish the instruction, not start it again.
void guard_after_effect(const Context *c, Test test, ExitReason reason);

// Records that a test holds, though no code has made it.
void path_assume(const Context *c, Test test);

// ---- For merge.c, loops.c and bounds.c, which work on several paths at once ----

// A second path that knows what the current one does. It has the same block until it is given one.
State *path_copy(const Context *c);

// Makes `state` the current path, and returns the one that was. Neither is ended.
static inline State *path_switch(const Context *c, State *state) {
  State *previous = c->builder->state;
  c->builder->state = state;
  return previous;
}

// Merges a list of two or more paths, and makes the result current.
void paths_merge(const Context *c, State *paths);

// Gives a block the next place in the graph's order. A block that a branch has sent to a join is
// placed only when its path is resumed, so the blocks are in the order in which they are filled.
void path_place_block(const Context *c, Block *block);

// Ends the current path's block with a jump, and goes on in a new one.
void path_start_block(const Context *c);

// Keeps the memory of a State that is no longer needed for the next path_copy().
void path_recycle(const Context *c, State *state);
