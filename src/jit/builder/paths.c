#include "jit/builder/paths.h"

#include <math.h>

// ---- What a test tells ----

typedef enum { NEVER, ALWAYS, SOMETIMES } Verdict;

static bool holds_for_constants(Condition condition, const Node *left, const Node *right) {
  int64_t x = left->integer, y = right->integer;
  switch (condition) {
    case IF_EQUAL: return x == y;
    case IF_LESS: return x < y;
    case IF_GREATER: return x > y;
    case IF_BELOW: return (uint64_t)x < (uint64_t)y;
    case IF_ABOVE: return (uint64_t)x > (uint64_t)y;
    case IF_ANY_BIT: return (x & y) != 0;
    case IF_FLOAT_EQUAL: return left->number == right->number;
    // Unlike C's operators, these raise no exception for a NaN.
    case IF_FLOAT_LESS: return isless(left->number, right->number);
    case IF_FLOAT_LESS_EQUAL: return islessequal(left->number, right->number);
    default: return !holds_for_constants(condition_negated(condition), left, right);
  }
}

// Puts a rematerialised operand on the right, where an instruction can hold it.
static Test normalise(Builder *b, Test test) {
  test.left = fact_refine(b, test.left);
  test.right = fact_refine(b, test.right);
  if (!ir_is_rematerialised(test.left) || ir_is_rematerialised(test.right)) return test;
  if (condition_is_float(test.condition)) return test;
  return (Test){condition_swapped(test.condition), test.right, test.left};
}

static bool surely_differ(const Node *left, const Node *right) {
  if (left->op == IR_SYMBOL && ir_is_symbol(right, left->symbol.kind)) {
    return left->symbol.kind != SYMBOL_STRING_HASH;
  }
  return left->op == IR_SYMBOL && ir_is_integer(right, 0);
}

static FactKey key_of(Test test) {
  return (FactKey){FACT_CONDITION, condition_pair(test.condition), test.left, test.right};
}

static Verdict judge(Builder *b, Test test) {
  if (ir_is_constant(test.left) && ir_is_constant(test.right)) {
    return holds_for_constants(test.condition, test.left, test.right) ? ALWAYS : NEVER;
  }
  if ((test.condition == IF_EQUAL || test.condition == IF_NOT_EQUAL) &&
      (test.left == test.right || surely_differ(test.left, test.right))) {
    return (test.left == test.right) == (test.condition == IF_EQUAL) ? ALWAYS : NEVER;
  }
  const Node *holding = fact_find(b, key_of(test));
  if (!holding) return SOMETIMES;
  return holding->integer == test.condition ? ALWAYS : NEVER;
}

static void learn(Builder *b, Test test) {
  if (test.condition != IF_EQUAL || !ir_is_rematerialised(test.right) ||
      ir_is_rematerialised(test.left) || test.right->op == IR_UNDEFINED) {
    fact_add(b, key_of(test), node_word(b, test.condition), 0);
    return;
  }
  fact_add(b, (FactKey){FACT_VALUE, 0, test.left, NULL}, test.right, 0);
  // What a slot knows outlives the facts.
  for (int index = -1; index < b->state->slot_end; index++) {
    Slot *slot = slot_at(b->state, index);
    if (slot->tag == test.left) slot->tag = test.right;
    if (slot->payload == test.left && test.right->op == IR_SYMBOL) slot->payload = test.right;
  }
}

static Node *append_test(Builder *b, IrOp op, IrType type, Test test) {
  Node *node = NODE(b, op, type, test.left, test.right);
  node->condition = test.condition;
  return node;
}

Node *test_value(Builder *b, Test test) {
  test = normalise(b, test);
  Verdict verdict = judge(b, test);
  if (verdict != SOMETIMES) return node_word(b, verdict == ALWAYS);
  return append_test(b, IR_COMPARE, TYPE_WORD, test);
}

// ---- States and blocks ----

static State *new_state(Builder *b) {
  State *state = b->spare_states;
  if (!state) return arena_allocate(b->arena, sizeof *state);
  b->spare_states = state->next;
  return state;
}

void path_recycle(Builder *b, State *state) {
  state->next = b->spare_states;
  b->spare_states = state;
}

State *path_copy(Builder *b) {
  const State *state = b->state;
  State *copy = new_state(b);
  memcpy(copy, state, offsetof(State, fact_hashes) + (size_t)state->fact_count * sizeof(uint32_t));
  memcpy(copy->facts, state->facts, (size_t)state->fact_count * sizeof(Fact *));
  memcpy(copy->slots, state->slots, (size_t)(state->slot_end + 1) * sizeof(Slot));
  return copy;
}

static State *cleared(State *state) {
  memset(state, 0, offsetof(State, fact_hashes));
  state->slot_end = -1;
  return state;
}

void path_place_block(Builder *b, Block *block) {
  block->index = b->graph->blocks.count;
  block->loop = b->loop;
  VECTOR_PUSH(b->arena, b->graph->blocks, block);
}

void path_start(Builder *b) {
  b->spare_states = NULL;
  b->unreachable = new_state(b);
  b->state = cleared(new_state(b));
  b->state->block = ir_new_block(b->graph);
  path_place_block(b, b->state->block);
}

void path_continue_in(Builder *b, Block *block) {
  Block *from = b->state->block;
  node_append(b, IR_JUMP, TYPE_NONE, 0, NULL);
  ir_add_edge(b->graph, from, block);
  block->is_cold = from->is_cold;
  path_place_block(b, block);
  b->state->block = block;
}

void path_end(Builder *b) {
  if (is_reachable(b)) path_recycle(b, b->state);
  b->state = cleared(b->unreachable);
}

void path_jump(Builder *b, Join *join) {
  if (is_reachable(b)) {
    b->state->next = join->paths;
    join->paths = b->state;
  }
  b->state = cleared(b->unreachable);
}

static void follow_edge(Builder *b, Block *from, Test test, bool is_cold) {
  Block *block = b->state->block = ir_new_block(b->graph);
  ir_add_edge(b->graph, from, block);
  block->is_cold = is_cold || from->is_cold;
  learn(b, test);
}

static void branch(Builder *b, Test test, Join *join, bool is_rare) {
  if (!is_reachable(b)) return;
  test = normalise(b, test);
  Verdict verdict = judge(b, test);
  if (verdict == ALWAYS) path_jump(b, join);
  if (verdict != SOMETIMES) return;

  append_test(b, IR_BRANCH, TYPE_NONE, test);
  State *staying = b->state;
  Block *from = staying->block;
  b->state = path_copy(b);
  follow_edge(b, from, test, is_rare);
  path_jump(b, join);
  b->state = staying;
  follow_edge(b, from, test_negated(test), false);
  path_place_block(b, staying->block);
}

void path_branch(Builder *b, Test test, Join *join) { branch(b, test, join, false); }
void path_branch_rarely(Builder *b, Test test, Join *join) { branch(b, test, join, true); }

bool path_resume(Builder *b, Join *join) {
  if (!join->paths) return is_reachable(b);
  path_jump(b, join);
  State *paths = join->paths;
  join->paths = NULL;
  if (paths->next) {
    paths_merge(b, paths);
    return true;
  }
  b->state = paths;
  Block *block = paths->block;
  if (block->index < 0) {
    path_place_block(b, block);
  } else if (block->index != b->graph->blocks.count - 1 || block->loop != b->loop) {
    path_continue_in(b, ir_new_block(b->graph));
  }
  return true;
}

Operand path_receive(Builder *b, Join *join) {
  if (!path_resume(b, join)) return operand_tagged(b, TAG_NIL, node_word(b, 0));
  Operand value = b->state->carried;
  b->state->carried = (Operand){0};
  return value;
}

// ---- Speculation ----

static void make_exit(Builder *b, Node *node, ExitReason reason) {
  node->frame_state = slots_frame_state(b, false);
  node->reason = reason;
}

static void append_guard(Builder *b, Test test, ExitReason reason) {
  make_exit(b, append_test(b, IR_GUARD, TYPE_NONE, test), reason);
  learn(b, test);
}

void path_guard(Builder *b, Test test, ExitReason reason) {
  test = normalise(b, test);
  if (judge(b, test) != ALWAYS) append_guard(b, test, reason);
}

void path_assume(Builder *b, Test test) { learn(b, normalise(b, test)); }

void give_up(Builder *b, ExitReason reason) {
  if (!is_reachable(b)) return;
  if (b->fallback) {
    path_jump(b, b->fallback);
    return;
  }
  Block *block = b->state->block;
  if (!block->first && block->predecessors.count) block->is_cold = true;
  make_exit(b, node_append(b, IR_EXIT, TYPE_NONE, 0, NULL), reason);
  path_end(b);
}

void require(Builder *b, Test test, ExitReason reason) {
  if (!is_reachable(b)) return;
  if (b->fallback) {
    path_branch_rarely(b, test_negated(test), b->fallback);
    return;
  }
  test = normalise(b, test);
  Verdict verdict = judge(b, test);
  if (verdict == NEVER) give_up(b, reason);
  if (verdict == SOMETIMES) append_guard(b, test, reason);
}
