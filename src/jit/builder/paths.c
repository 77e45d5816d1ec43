// Builds branches, jumps and guards. Each starts by asking whether the test's outcome is known, and
// each path that goes on learns the outcome as a fact. merge.c is where paths come together again.
#include "jit/builder/paths.h"

#include "jit/builder/countdown.h"
#include "jit/builder/parameters.h"

// ---- What a test tells ----

typedef enum { NEVER, ALWAYS, SOMETIMES } Verdict;

// Puts a rematerialised operand on the right, where an instruction can hold it.
static Test normalise(const Context *c, Test test) {
  test.left = fact_refine(c, test.left);
  test.right = fact_refine(c, test.right);
  if (!ir_is_rematerialised(test.left) || ir_is_rematerialised(test.right)) return test;
  if (condition_is_float(test.condition)) return test;
  return (Test){condition_swapped(test.condition), test.right, test.left};
}

// Different symbols of one kind name different things, though two strings can have one hash. No
// symbol is zero.
static bool surely_differ(const Node *left, const Node *right) {
  if (left->op == IR_SYMBOL && ir_is_symbol(right, left->symbol.kind)) {
    return left->symbol.kind != SYMBOL_STRING_HASH;
  }
  return left->op == IR_SYMBOL && ir_is_integer(right, 0);
}

static FactKey key_of(Test test) {
  return (FactKey){FACT_CONDITION, condition_pair(test.condition), test.left, test.right};
}

// For a phi of constants, such as the tag of a number of either subtype, against a constant.
static Verdict judge_each_input(Test test) {
  uint32_t holding_count = 0;
  for (uint32_t i = 0; i < test.left->input_count; i++) {
    if (!ir_is_constant(test.left->inputs[i])) return SOMETIMES;
    holding_count += condition_holds(test.condition, test.left->inputs[i], test.right);
  }
  return holding_count == 0 ? NEVER : holding_count == test.left->input_count ? ALWAYS : SOMETIMES;
}

// The one constant that a phi can be if it is not `excluded`, or NULL.
static Node *only_other_input(const Node *phi, const Node *excluded) {
  Node *other = NULL;
  for (uint32_t i = 0; i < phi->input_count; i++) {
    Node *input = phi->inputs[i];
    if (input == excluded) continue;
    if (!ir_is_constant(input) || (other && other != input)) return NULL;
    other = input;
  }
  return other;
}

static Verdict judge(const Context *c, Test test) {
  if (ir_is_constant(test.left) && ir_is_constant(test.right)) {
    return condition_holds(test.condition, test.left, test.right) ? ALWAYS : NEVER;
  }
  if ((test.condition == IF_EQUAL || test.condition == IF_NOT_EQUAL) &&
      (test.left == test.right || surely_differ(test.left, test.right))) {
    return (test.left == test.right) == (test.condition == IF_EQUAL) ? ALWAYS : NEVER;
  }
  const Node *holding = fact_find(c, key_of(test));
  if (holding) return holding->integer == test.condition ? ALWAYS : NEVER;
  return test.left->op == IR_PHI && ir_is_constant(test.right) ? judge_each_input(test) : SOMETIMES;
}

// Records that the test holds. Equality with a constant is kept as the node's value, which lets
// every later use fold.
static void learn(const Context *c, Test test) {
  if (test.condition == IF_NOT_EQUAL && test.left->op == IR_PHI) {
    Node *other = only_other_input(test.left, test.right);
    if (other) test = (Test){IF_EQUAL, test.left, other};
  }
  if (test.condition != IF_EQUAL || !ir_is_rematerialised(test.right) ||
      ir_is_rematerialised(test.left) || test.right->op == IR_UNDEFINED) {
    fact_add(c, key_of(test), node_word(c, test.condition), 0);
    return;
  }
  fact_add(c, (FactKey){FACT_VALUE, 0, test.left, NULL}, test.right, 0);
  // A call drops all facts, but leaves the constants in slots. So the slots are told as well.
  State *state = c->builder->state;
  for (Slot *slot = state->slots, *end = slot + 1 + state->slot_end; slot < end; slot++) {
    if (slot->tag == test.left) slot->tag = test.right;
    if (slot->payload == test.left && test.right->op == IR_SYMBOL) slot->payload = test.right;
  }
}

static Node *append_test(const Context *c, IrOp op, IrType type, Test test) {
  Node *node = NODE(c, op, type, test.left, test.right);
  node->condition = test.condition;
  return node;
}

Node *test_value(const Context *c, Test test) {
  test = normalise(c, test);
  Verdict verdict = judge(c, test);
  if (verdict != SOMETIMES) return node_word(c, verdict == ALWAYS);
  return append_test(c, IR_COMPARE, TYPE_WORD, test);
}

Node *test_select(const Context *c, Test test, Node *if_true, Node *if_false) {
  test = normalise(c, test);
  Verdict verdict = judge(c, test);
  if (verdict != SOMETIMES) return verdict == ALWAYS ? if_true : if_false;
  Node *node = NODE(c, IR_SELECT, TYPE_WORD, test.left, test.right, if_true, if_false);
  node->condition = test.condition;
  return node;
}

// ---- States and blocks ----

static State *new_state(const Context *c) {
  State *state = c->builder->spare_states;
  if (!state) return arena_allocate(c->builder->arena, sizeof *state);
  c->builder->spare_states = state->next;
  return state;
}

void path_recycle(const Context *c, State *state) {
  state->next = c->builder->spare_states;
  c->builder->spare_states = state;
}

State *path_copy(const Context *c) {
  const State *state = c->builder->state;
  State *copy = new_state(c);
  memcpy(copy, state, offsetof(State, fact_hashes) + (size_t)state->fact_count);
  memcpy(copy->facts, state->facts, (size_t)state->fact_count * sizeof(Fact *));
  memcpy(copy->slots, state->slots, (size_t)(state->slot_end + 1) * sizeof(Slot));
  return copy;
}

static State *cleared(State *state) {
  memset(state, 0, offsetof(State, fact_hashes));
  state->slot_end = -1;
  return state;
}

void path_place_block(const Context *c, Block *block) {
  block->index = c->builder->graph->blocks.count;
  block->loop = c->builder->innermost.loop;
  VECTOR_PUSH(c->builder->arena, c->builder->graph->blocks, block);
  VECTOR_PUSH(c->builder->arena, c->builder->block_visitors, NULL);
}

void path_start(const Context *c) {
  c->builder->no_path = new_state(c);
  c->builder->state = cleared(new_state(c));
  c->builder->state->block = ir_new_block(c->builder->graph);
  path_place_block(c, c->builder->state->block);
}

void path_start_block(const Context *c) {
  Block *from = c->builder->state->block, *block = ir_new_block(c->builder->graph);
  node_append(c, IR_JUMP, TYPE_NONE, 0, NULL);
  ir_add_edge(c->builder->graph, from, block);
  block->is_cold = from->is_cold;
  path_place_block(c, block);
  c->builder->state->block = block;
}

void path_end(const Context *c) {
  if (is_reachable(c)) path_recycle(c, c->builder->state);
  c->builder->state = cleared(c->builder->no_path);
}

void path_jump(const Context *c, Join *join) {
  if (is_reachable(c)) {
    c->builder->state->next = join->paths;
    join->paths = c->builder->state;
  }
  c->builder->state = cleared(c->builder->no_path);
}

static void follow_edge(const Context *c, Block *from, Test test, bool is_cold) {
  Block *block = c->builder->state->block = ir_new_block(c->builder->graph);
  ir_add_edge(c->builder->graph, from, block);
  block->is_cold = is_cold || from->is_cold;
  learn(c, test);
}

static bool branch(const Context *c, Test test, Join *join, bool is_rare) {
  if (!is_reachable(c)) return false;
  test = normalise(c, test);
  Verdict verdict = judge(c, test);
  if (verdict == ALWAYS) path_jump(c, join);
  if (verdict != SOMETIMES) return verdict == NEVER;

  append_test(c, IR_BRANCH, TYPE_NONE, test);
  Block *from = c->builder->state->block;
  State *staying = path_switch(c, path_copy(c));
  follow_edge(c, from, test, is_rare);
  path_jump(c, join);
  path_switch(c, staying);
  follow_edge(c, from, test_negated(test), false);
  path_place_block(c, staying->block);
  return true;
}

bool path_branch(const Context *c, Test test, Join *join) { return branch(c, test, join, false); }

bool path_branch_rarely(const Context *c, Test test, Join *join) {
  return branch(c, test, join, true);
}

bool path_resume(const Context *c, Join *join) {
  if (!join->paths) return is_reachable(c);
  path_jump(c, join);
  State *paths = join->paths;
  join->paths = NULL;
  if (paths->next) {
    paths_merge(c, paths);
    return true;
  }
  c->builder->state = paths;
  Block *block = paths->block;
  if (block->index < 0) {
    path_place_block(c, block);
  } else if (block->index != c->builder->graph->blocks.count - 1 ||
             block->loop != c->builder->innermost.loop) {
    // Other blocks have been placed since, or a loop has been opened or closed.
    path_start_block(c);
  }
  return true;
}

void path_send_word_if(const Context *c, Test test, Node *word, Join *join) {
  c->builder->state->sent_word = word;
  path_branch(c, test, join);
  c->builder->state->sent_word = NULL;
}

// If nothing was sent there is no path, and any node will do as the answer.
Operand path_receive(const Context *c, Join *join) {
  if (!path_resume(c, join)) return operand_tagged(c, TAG_NIL, node_word(c, 0));
  Operand value = c->builder->state->sent_value;
  c->builder->state->sent_value = (Operand){0};
  return value;
}

Node *path_receive_word(const Context *c, Join *join) {
  if (!path_resume(c, join)) return node_word(c, 0);
  Node *word = c->builder->state->sent_word;
  c->builder->state->sent_word = NULL;
  return word;
}

// ---- Requirements ----

static void assert_safety_rule(const Context *c) {
  (void)c;
  assert(!c->builder->state->is_committed && "a requirement follows a store or an effect");
}

static void make_exit(const Context *c, Node *node, ExitReason reason) {
  node->frame_state = slots_frame_state(c, false);
  node->reason = reason;
}

static void append_guard(const Context *c, Test test, ExitReason reason) {
  make_exit(c, append_test(c, IR_GUARD, TYPE_NONE, test), reason);
  learn(c, test);
}

void path_guard(const Context *c, Test test, ExitReason reason) {
  if (!is_reachable(c)) return;
  assert_safety_rule(c);
  test = normalise(c, test);
  if (judge(c, test) != ALWAYS) append_guard(c, test, reason);
}

void guard_after_effect(const Context *c, Test test, ExitReason reason) {
  // No other exit, earlier or later, may share the frame state of this one.
  c->builder->state->frame_state = NULL;
  c->builder->state->is_committed = false;
  countdown_commit(c);
  path_guard(c, test, reason);
  note_effect(c);
}

void path_assume(const Context *c, Test test) { learn(c, normalise(c, test)); }

void give_up(const Context *c, ExitReason reason) {
  if (!is_reachable(c)) return;
  assert_safety_rule(c);
  if (c->fallback) return path_jump(c, c->fallback);
  Block *block = c->builder->state->block;
  if (!block_first_work(block) && block->predecessors.count) block->is_cold = true;
  make_exit(c, node_append(c, IR_EXIT, TYPE_NONE, 0, NULL), reason);
  path_end(c);
}

// Makes a loose guard of this block and function ask for the very callee that the test does, if
// there is one for the same id. Every path from there comes here or exits, so the test fails no
// more often.
static bool tighten_guard(const Context *c, Test test, ExitReason reason) {
  if (test.condition != IF_EQUAL || !ir_is_symbol(test.right, SYMBOL_FUNCTION_ID)) return false;
  for (int i = 0; i < LOOSE_GUARD_COUNT; i++) {
    LooseGuard *loose = &c->builder->loose_guards[i];
    if (loose->block != c->builder->state->block || loose->tree != c->frame->tree ||
        loose->guard->inputs[0] != test.left) {
      continue;
    }
    Node *guard = loose->guard;
    guard->condition = IF_EQUAL;
    guard->inputs[1] = test.right;
    guard->pc = c->pc;
    guard->reason = reason;
    *loose = (LooseGuard){0};
    return true;
  }
  return false;
}

bool require(const Context *c, Test test, ExitReason reason) {
  if (!is_reachable(c)) return false;
  assert_safety_rule(c);
  if (c->fallback) return path_branch_rarely(c, test_negated(test), c->fallback);
  test = normalise(c, test);
  Verdict verdict = judge(c, test);
  if (verdict == NEVER) give_up(c, reason);
  if (verdict != SOMETIMES) return verdict == ALWAYS;
  if (parameters_guard_at_entry(c, test, reason) || tighten_guard(c, test, reason)) {
    learn(c, test);
  } else {
    append_guard(c, test, reason);
  }
  return true;
}

void require_closure_id(const Context *c, Node *callee_id, ExitReason reason) {
  if (!is_reachable(c)) return;
  Block *block = c->builder->state->block;
  const Node *before = block->last;
  require(c, test_word(c, callee_id, IF_ABOVE_EQUAL, CALLEE_FIRST_FUNCTION), reason);
  if (block->last == before || block->last->op != IR_GUARD) return;
  LooseGuard *guards = c->builder->loose_guards;
  memmove(guards + 1, guards, (LOOSE_GUARD_COUNT - 1) * sizeof *guards);
  guards[0] = (LooseGuard){block->last, block, c->frame->tree};
}
