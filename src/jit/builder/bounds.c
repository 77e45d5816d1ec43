#include "jit/builder/bounds.h"

// A longer sum is checked in the loop. This bounds the recursion over its terms.
enum { TERM_LIMIT = 8 };

static bool is_header_phi(const Builder *b, const Node *node) {
  const Block *header = b->loop->header;
  return node->op == IR_PHI && header->phis.count && node->id >= header->phis.items[0]->id;
}

static bool is_invariant(const Builder *b, const Node *node) {
  return ir_is_rematerialised(node) || (node->id < b->loop_first_id && !is_header_phi(b, node));
}

static bool is_variable(const CountingLoop *counting, const Node *node) {
  return node == counting->variables[0] || node == counting->variables[1];
}

// Whether `node` is the loop's variable plus at most `room` things that do not change.
static bool follows_variable(const Builder *b, const Node *node, int room) {
  if (is_variable(b->counting, node)) return true;
  if (node->op != IR_ADD || room == 0) return false;
  return (is_invariant(b, node->inputs[1]) && follows_variable(b, node->inputs[0], room - 1)) ||
         (is_invariant(b, node->inputs[0]) && follows_variable(b, node->inputs[1], room - 1));
}

// What `node` is when the variable is `value`.
static Node *evaluate(Builder *b, Node *node, Node *value) {
  if (is_variable(b->counting, node)) return value;
  if (is_invariant(b, node)) return node;
  Node *left = evaluate(b, node->inputs[0], value), *right = evaluate(b, node->inputs[1], value);
  return node_compute(b, IR_ADD, left, right);
}

static void check_before_loop(Builder *b, Node *index, Node *length) {
  CountingLoop *counting = b->counting;
  State *inside = b->state;
  Activation *frame = b->frame;
  uint32_t pc = counting->frame->pc;
  b->state = counting->entry;
  b->frame = counting->frame;
  b->frame->pc = counting->last_pc;
  Node *lowest = evaluate(b, index, counting->lowest),
       *highest = evaluate(b, index, counting->highest);
  // As guards, even if they are sure to fail: the loop has been built on this path.
  path_guard(b, (Test){IF_BELOW_EQUAL, lowest, highest}, EXIT_BOUNDS);
  path_guard(b, (Test){IF_BELOW, highest, length}, EXIT_BOUNDS);
  counting->is_relied_on = true;
  b->frame->pc = pc;
  b->frame = frame;
  b->state = inside;
}

void check_bounds(Builder *b, Node *index, Node *length, Join *outside) {
  const CountingLoop *counting = b->counting;
  Test is_inside = {IF_BELOW, index, length};
  if (outside) return path_branch(b, test_negated(is_inside), outside);
  bool can_hoist = counting && counting->loop == b->loop && !b->fallback && is_reachable(b) &&
                   is_invariant(b, length) && follows_variable(b, index, TERM_LIMIT);
  if (!can_hoist) return require(b, is_inside, EXIT_NO_VALUE);
  check_before_loop(b, index, length);
  path_assume(b, is_inside);
}
