// Decides whether an index follows its loop's variable, and if so moves its check to before the
// loop. Only the innermost loop is considered, and only indexes that are sums, like `i + offset`.
#include "jit/builder/bounds.h"

// A longer sum is checked in the loop. This bounds the recursion over its terms.
enum { TERM_LIMIT = 8 };

static bool is_header_phi(const Context *c, const Node *node) {
  const Block *header = c->builder->innermost.loop->header;
  return node->op == IR_PHI && header->phis.count && node->id >= header->phis.items[0]->id;
}

// Nodes are numbered as they are made, so this is one from before the loop. The header's phis are
// made just before it too, and they do change.
static bool is_invariant(const Context *c, const Node *node) {
  return ir_is_rematerialised(node) ||
         (node->id < c->builder->innermost.first_id && !is_header_phi(c, node));
}

static bool is_variable(const CountingLoop *counting, const Node *node) {
  return node == counting->variables[0] || node == counting->variables[1];
}

// Whether `node` is the loop's variable plus or minus at most `room` things that do not change.
static bool follows_variable(const Context *c, const Node *node, int room) {
  if (is_variable(c->builder->innermost.counting, node)) return true;
  if ((node->op != IR_ADD && node->op != IR_SUBTRACT) || room == 0) return false;
  if (is_invariant(c, node->inputs[1])) return follows_variable(c, node->inputs[0], room - 1);
  return node->op == IR_ADD && is_invariant(c, node->inputs[0]) &&
         follows_variable(c, node->inputs[1], room - 1);
}

// What `node` is when the variable is `value`.
static Node *evaluate(const Context *c, Node *node, Node *value) {
  if (is_variable(c->builder->innermost.counting, node)) return value;
  if (is_invariant(c, node)) return node;
  Node *left = evaluate(c, node->inputs[0], value), *right = evaluate(c, node->inputs[1], value);
  return node_compute(c, node->op, left, right);
}

// The guards go at the end of the block before the loop, which is still open for the purpose.
static void check_before_loop(CountingLoop *counting, Node *index, Node *length) {
  const Context *c = &counting->end;
  State *inside = path_switch(c, counting->entry);
  Node *lowest = evaluate(c, index, counting->lowest);
  Node *highest = evaluate(c, index, counting->highest);
  // Both comparisons are unsigned, so together they also rule out a negative index. They must not
  // end that path even if they are sure to fail, since the loop is built on it.
  path_guard(c, (Test){IF_BELOW_EQUAL, lowest, highest}, EXIT_BOUNDS);
  path_guard(c, (Test){IF_BELOW, highest, length}, EXIT_BOUNDS);
  counting->is_relied_on = true;
  path_switch(c, inside);
}

static bool can_hoist(const Context *c, const Node *index, const Node *length) {
  return c->builder->innermost.counting && allows(c, MAY_TRUST_FEEDBACK) && is_reachable(c) &&
         is_invariant(c, length) && follows_variable(c, index, TERM_LIMIT);
}

bool index_has_risen(const Context *c, const Node *index, const Node *length) {
  return can_hoist(c, index, length) && c->builder->innermost.counting->has_risen;
}

bool check_bounds(const Context *c, Node *index, Node *length, Join *outside) {
  Test is_inside = {IF_BELOW, index, length};
  if (outside) return path_branch(c, test_negated(is_inside), outside);
  if (!can_hoist(c, index, length)) return require(c, is_inside, EXIT_NO_VALUE);
  check_before_loop(c->builder->innermost.counting, index, length);
  path_assume(c, is_inside);
  return true;
}
