// Makes the plan for a loop, in one walk through its blocks. The walk follows only the ways that
// the fast loop will take, so what the others change does not count against it.
//
// Moving a load before the loop is safe only if the tests that protect it move too. The builder
// protects a load at an invariant address by tests of tags, shapes and lengths. A loop that changes
// any layout gets no plan, so those tests are invariant, and they come before the load in the
// preamble. If a test that might be one of them has to stay in the loop, the walk becomes *wary*,
// and moves nothing more.
#include "jit/versioning/plan.h"

// Larger loops gain too little to pay for being compiled again.
enum { NODE_LIMIT = 200, VARIABLE_LIMIT = 10 };

// An offset this small can be scaled, and added to others, within 32 bits.
enum { OFFSET_LIMIT = 1 << 16 };

enum { COMPOSITE_COST = 10 };

typedef struct Survey {
  Plan *plan;
  bool *goes_round;  // by block, from the header: whether a path from it comes back there
  bool *is_reached;  // likewise: whether the fast loop runs it
  // What the walk takes the fast loop to change: memory, and the tags that it writes to cells. The
  // walk is repeated if it finds more.
  AliasSet changed;
  TagSet stored_tags;
  bool is_wary;
  bool has_effect;  // an earlier node of the iteration may have had one
} Survey;

static int place_in_loop(const Loop *loop, const Block *block) {
  return block->index - loop->header->index;
}

static bool goes_round(const Survey *s, const Block *block) {
  const Loop *loop = s->plan->loop;
  return block->index <= loop->last->index && s->goes_round[place_in_loop(loop, block)];
}

static LoopNote *new_note(const Survey *s, Node *node) {
  node->note = ARENA_NEW(s->plan->graph->arena, LoopNote, 1);
  node->note->plan = s->plan;
  return node->note;
}

static void make_invariant(LoopNote *note, Node *invariant) {
  note->fate = FATE_INVARIANT;
  note->invariant = invariant;
}

// ---- The preamble ----

static bool is_same_operation(const Node *a, const Node *b) {
  bool is_same = a->op == b->op && a->type == b->type && a->condition == b->condition &&
                 a->width == b->width && a->scale == b->scale && a->offset == b->offset;
  for (uint32_t i = 0; is_same && i < a->input_count; i++)
    is_same = is_same_value(a->inputs[i], b->inputs[i]);
  return is_same;
}

// Returns the node, or one that the preamble has for the same value already.
static Node *add_to_preamble(Plan *plan, Node *node) {
  for (int i = 0; i < plan->preamble.count; i++) {
    if (is_same_operation(plan->preamble.items[i], node)) return plan->preamble.items[i];
  }
  VECTOR_PUSH(plan->graph->arena, plan->preamble, node);
  return node;
}

static Node *make_pair(Plan *plan, IrOp op, IrType type, Node *left, Node *right) {
  return make_node(plan->graph, plan->loop->header->first, op, type, 2, (Node *[]){left, right});
}

// A sum or a difference of terms, either of which may be NULL.
static Node *combine_terms(Plan *plan, IrOp op, Node *left, Node *right) {
  if (!right || (!left && op == IR_ADD)) return left ? left : right;
  if (!left) left = make_word(plan->graph, 0);
  return add_to_preamble(plan, make_pair(plan, op, TYPE_WORD, left, right));
}

static bool has_invariant_inputs(const Plan *plan, const Node *node) {
  for (uint32_t i = 0; i < node->input_count; i++) {
    if (node->inputs[i] && !invariant_of(plan, node->inputs[i])) return false;
  }
  return true;
}

// An operand of a phi may be from a block that the fast loop does not run, and so have no note.
static bool may_be_invariant(const Plan *plan, const Node *node) {
  for (uint32_t i = 0; i < node->input_count; i++) {
    const LoopNote *note = note_of(plan, source_of(plan, node->inputs[i]));
    if (note && note->fate != FATE_INVARIANT && !note->may_be_invariant) return false;
  }
  return true;
}

// Whether the node gives the same in every iteration, if its operands are the same. Arithmetic on
// floats does, but may raise an exception, and so may not run earlier than the program has it.
static bool is_steady(const Survey *s, const Node *node) {
  if (node->op == IR_LOAD) {
    // A slot of the stack may be an open upvalue.
    if (node->inputs[0]->op == IR_BASE) return !(s->changed & ALIAS_UPVALUES);
    return node->outlasts && !(s->changed & ~node->outlasts);
  }
  if (node->op == IR_FIND_SLOT || node->op == IR_FIND_KEY) return true;
  return ir_properties(node) & IR_PURE && (node->type == TYPE_WORD || node->input_count == 1) &&
         node->op != IR_FLOAT_ROOT && node->op != IR_TO_SINGLE && node->op != IR_FROM_SINGLE;
}

static void hoist(Survey *s, const Node *node) {
  Node *copy = make_copy(s->plan->graph, node);
  for (uint32_t i = 0; i < node->input_count; i++)
    copy->inputs[i] = invariant_of(s->plan, node->inputs[i]);
  make_invariant(node->note, add_to_preamble(s->plan, copy));
  s->plan->saving++;
}

// ---- Linear words ----

static Linear linear_of(const Plan *plan, Node *node) {
  const LoopNote *note = note_of(plan, source_of(plan, node));
  return note ? note->value : (Linear){0};
}

static bool is_small(int64_t offset) { return offset > -OFFSET_LIMIT && offset < OFFSET_LIMIT; }

// An operand of a sum, which is linear or invariant. The sign of an invariant one is 0.
static Linear as_summand(const Plan *plan, Node *node) {
  Node *invariant = invariant_of(plan, node);
  if (!invariant) return linear_of(plan, node);
  if (ir_is_constant(invariant) && is_small(invariant->integer))
    return (Linear){.offset = (int32_t)invariant->integer};
  return (Linear){.term = invariant};
}

static Linear find_linear_value(Plan *plan, const Node *node) {
  if (node->op != IR_ADD && node->op != IR_SUBTRACT) return (Linear){0};
  if (!invariant_of(plan, node->inputs[0]) == !invariant_of(plan, node->inputs[1]))
    return (Linear){0};
  Linear left = as_summand(plan, node->inputs[0]), right = as_summand(plan, node->inputs[1]);
  int factor = node->op == IR_ADD ? 1 : -1;
  Linear sum = {left.sign + factor * right.sign, left.offset + factor * right.offset};
  if (!sum.sign || !is_small(sum.offset)) return (Linear){0};
  sum.term = combine_terms(plan, node->op, left.term, right.term);
  return sum;
}

// Tags are addressed by a linear base alone, and all else by an invariant base and a linear index.
static Linear find_stream(Plan *plan, const Node *access) {
  Node *base = access->inputs[0], *index = access->inputs[1];
  Linear moving = linear_of(plan, index ? index : base);
  if (!moving.sign || !is_small(access->offset)) return (Linear){0};
  Linear stream = {moving.sign, moving.offset * (1 << access->scale) + access->offset, moving.term};
  if (!index) return stream.term ? stream : (Linear){0};
  if (!(stream.term = invariant_of(plan, base))) return (Linear){0};
  if (!moving.term) return stream;
  Node *start = make_pair(plan, IR_ADDRESS, TYPE_WORD, stream.term, moving.term);
  start->scale = access->scale;
  stream.term = add_to_preamble(plan, start);
  return stream;
}

static bool is_same_linear(Linear a, Linear b) {
  return a.sign == b.sign && a.offset == b.offset && is_same_value(a.term, b.term);
}

// ---- Tags ----

static bool loads_tags_of_stream(const Plan *plan, const Node *node) {
  const LoopNote *note = note_of(plan, node);
  return note && node->op == IR_LOAD && note->address.sign && node->outlasts == ~ALIAS_ITEM_TAG;
}

// The tag that a guard of the loop expects a load to give, or TAG_NIL if none does.
static Tag expected_tag(const Survey *s, const Block *block, const Node *load) {
  const Plan *plan = s->plan;
  for (int i = block->index; i <= plan->loop->last->index; i++) {
    for (const Node *node = plan->graph->blocks.items[i]->first; node; node = node->next) {
      if (node->op == IR_GUARD && node->condition == IF_EQUAL && node->inputs[0] == load &&
          ir_is_constant(node->inputs[1])) {
        return (Tag)node->inputs[1]->integer;
      }
    }
  }
  return TAG_NIL;
}

static void add_tag_test(Plan *plan, TagTest test) {
  plan->saving += 2;
  for (int i = 0; i < plan->tag_tests.count; i++) {
    const TagTest *other = &plan->tag_tests.items[i];
    if (other->tag == test.tag && is_same_linear(other->address, test.address)) return;
  }
  VECTOR_PUSH(plan->graph->arena, plan->tag_tests, test);
}

// A test at the start of a group holds to its end only if no store in between can undo it.
static bool try_to_assume_tag(Survey *s, const Block *block, const Node *load) {
  if (s->is_wary || !loads_tags_of_stream(s->plan, load)) return false;
  Tag tag = expected_tag(s, block, load);
  if (tag == TAG_NIL || s->stored_tags & ~TAG_BIT(tag)) return false;
  add_tag_test(s->plan, (TagTest){load->note->address, tag});
  make_invariant(load->note, make_word(s->plan->graph, tag));
  return true;
}

static bool try_to_assume_value(Survey *s, Condition condition, const Node *left,
                                const Node *right) {
  if (s->is_wary || condition != IF_NOT_EQUAL || !ir_is_integer(right, TAG_NIL) ||
      !loads_tags_of_stream(s->plan, left) || s->stored_tags & TAG_BIT(TAG_NIL)) {
    return false;
  }
  add_tag_test(s->plan, (TagTest){left->note->address, TAG_NIL});
  return true;
}

// ---- Tests ----

static bool is_upper_bound(Condition condition) {
  return condition == IF_BELOW || condition == IF_BELOW_EQUAL || condition == IF_LESS ||
         condition == IF_LESS_EQUAL;
}

static bool is_lower_bound(Condition condition) {
  return is_upper_bound(condition_negated(condition));
}

static bool is_unsigned_bound(Condition condition) {
  return (is_upper_bound(condition) || is_lower_bound(condition)) &&
         !condition_is_signed(condition);
}

// The test with its linear operand on the left. The `limit` is NULL unless the other is invariant.
static RangeTest as_range_test(const Plan *plan, const Node *test, Condition condition) {
  if (condition_is_float(condition)) return (RangeTest){0};
  int side = !linear_of(plan, test->inputs[0]).sign;
  Linear left = linear_of(plan, test->inputs[side]);
  if (!left.sign) return (RangeTest){0};
  return (RangeTest){side ? condition_swapped(condition) : condition, left,
                     invariant_of(plan, test->inputs[!side])};
}

// The word must be moving toward its limit, or toward zero if it has an unsigned upper bound.
static bool try_to_assume_range(Plan *plan, RangeTest test) {
  if (!test.limit) return false;
  bool is_rising = test.left.sign == plan->step;
  bool has_end = test.condition == IF_NOT_EQUAL ||
                 (is_upper_bound(test.condition) ? is_rising || !condition_is_signed(test.condition)
                                                 : is_lower_bound(test.condition) && !is_rising);
  if (!has_end) return false;
  for (int i = 0; i < plan->range_tests.count; i++) {
    const RangeTest *other = &plan->range_tests.items[i];
    if (other->condition == test.condition && is_same_linear(other->left, test.left) &&
        is_same_value(other->limit, test.limit)) {
      return true;
    }
  }
  VECTOR_PUSH(plan->graph->arena, plan->range_tests, test);
  return true;
}

// Whether the fast loop can do without the test, if it is to give `outcome` every time.
static bool try_to_assume(Survey *s, const Node *test, bool outcome) {
  Plan *plan = s->plan;
  Condition condition = outcome ? test->condition : condition_negated(test->condition);
  Node *left = invariant_of(plan, test->inputs[0]), *right = invariant_of(plan, test->inputs[1]);
  if (!left || !right) {
    return try_to_assume_range(plan, as_range_test(plan, test, condition)) ||
           try_to_assume_value(s, condition, source_of(plan, test->inputs[0]), right);
  }
  if (ir_is_constant(left) && ir_is_constant(right)) return condition_holds(condition, left, right);
  if (s->is_wary) return false;
  Node *guard = make_pair(plan, IR_GUARD, TYPE_NONE, left, right);
  guard->condition = condition;
  add_to_preamble(plan, guard);
  return true;
}

// Whether a test that stays in the loop might be what makes a later access safe. It might if it may
// be invariant, or is of a stream's bounds, or is of a tag that paths have merged.
static bool may_protect(const Plan *plan, const Node *test) {
  if (may_be_invariant(plan, test)) return true;
  RangeTest range = as_range_test(plan, test, test->condition);
  if (range.left.sign) return is_unsigned_bound(range.condition);
  const Node *left = source_of(plan, test->inputs[0]), *right = test->inputs[1];
  return left->op == IR_PHI && ir_is_constant(right) && (uint64_t)right->integer <= TAG_COUNT;
}

static void keep_test(Survey *s, const Node *test, Fate fate) {
  test->note->fate = fate;
  s->is_wary |= may_protect(s->plan, test);
  s->plan->cost++;
}

static void settle_test(Survey *s, const Node *test) {
  test->note->fate = FATE_SETTLED;
  s->plan->saving++;
}

// The way that a branch is expected to take in every iteration, or -1.
static int usual_way(const Survey *s, const Block *block) {
  const Node *test = block->last;
  Block *const *ways = block->successors;
  if (goes_round(s, ways[0]) != goes_round(s, ways[1])) return goes_round(s, ways[1]);
  Node *left = invariant_of(s->plan, test->inputs[0]);
  Node *right = invariant_of(s->plan, test->inputs[1]);
  if (left && right && ir_is_constant(left) && ir_is_constant(right))
    return !condition_holds(test->condition, left, right);
  if (ways[0]->is_cold != ways[1]->is_cold) return ways[0]->is_cold;
  // An access that has also been outside its array is taken to be inside.
  RangeTest range = as_range_test(s->plan, test, test->condition);
  return range.limit && is_unsigned_bound(range.condition) ? is_lower_bound(range.condition) : -1;
}

static bool survey_branch(Survey *s, const Block *block) {
  const Node *test = block->last;
  int way = test->note->way = usual_way(s, block);
  const Block *other = way < 0 ? NULL : block->successors[!way];
  if (other && try_to_assume(s, test, way == 0)) {
    settle_test(s, test);
  } else if (!other || goes_round(s, other)) {
    keep_test(s, test, FATE_COPIED);
  } else if (other->first->op == IR_EXIT) {
    keep_test(s, test, FATE_EXITS);
  } else {
    // The original loop will do this iteration from its start.
    if (s->has_effect) return false;
    keep_test(s, test, FATE_HANDS_OVER);
  }
  return true;
}

// ---- Nodes ----

// The fast loop polls seldom, so each of its nodes must take little time and no memory.
static bool is_brief(const Node *node) {
  switch (node->op) {
    case IR_HELPER:
      for (uint32_t i = 0; i < node->input_count; i++) {
        if (node->inputs[i]->type != TYPE_FLOAT) return false;
      }
      return node->input_count && node->type == TYPE_FLOAT;
    case IR_STORE:
    case IR_BARRIER:
    case IR_CHARGE:
    case IR_COUNT:
    case IR_FIND_KEY: return true;
    default: return !(ir_properties(node) & (IR_HAS_EFFECT | IR_COMPOSITE));
  }
}

static bool survey_node(Survey *s, const Block *block, Node *node) {
  Plan *plan = s->plan;
  LoopNote *note = new_note(s, node);
  if (node->op == IR_JUMP || node == plan->loop->header->first) return true;
  // A profile should show the loops that there would be without it.
  if (node->op == IR_SAMPLE) return true;
  if (node->op == IR_BRANCH) return survey_branch(s, block);
  if (node->op == IR_GUARD) {
    try_to_assume(s, node, true) ? settle_test(s, node) : keep_test(s, node, FATE_COPIED);
    return true;
  }
  if (!s->is_wary && has_invariant_inputs(plan, node) && is_steady(s, node)) {
    hoist(s, node);
    return true;
  }
  if (!is_brief(node)) return false;
  note->may_be_invariant = may_be_invariant(plan, node);
  if (node->op == IR_LOAD || node->op == IR_STORE) note->address = find_stream(plan, node);
  note->value = find_linear_value(plan, node);
  // Most linear words are only for the addresses of streams, which do without them.
  if (note->value.sign) plan->saving++;
  if (note->value.sign || try_to_assume_tag(s, block, node)) return true;
  plan->calls_helpers |= node->op == IR_HELPER;
  s->has_effect |= ir_properties(node) & IR_HAS_EFFECT;
  bool is_long = ir_properties(node) & IR_COMPOSITE ? node->op != IR_COUNT : node->op == IR_HELPER;
  plan->cost += is_long ? COMPOSITE_COST : 1;
  return true;
}

static void survey_phi(Survey *s, const Block *block, Node *phi) {
  const Plan *plan = s->plan;
  LoopNote *note = new_note(s, phi);
  note->may_be_invariant = may_be_invariant(plan, phi);
  Node *only = NULL;
  for (uint32_t i = 0; i < phi->input_count; i++) {
    if (!s->is_reached[place_in_loop(plan->loop, block->predecessors.items[i])]) continue;
    Node *input = source_of(plan, phi->inputs[i]), *invariant = invariant_of(plan, input);
    if (only && !is_same_value(only, invariant ? invariant : input)) return;
    only = invariant ? invariant : input;
  }
  if (!only || only->type != phi->type) return;
  note->fate = FATE_PASSED_ON;
  note->source = only;
}

// ---- The loop ----

// What a variable gains in each iteration, if that is 1 or -1; otherwise 0.
static int unit_step(const Node *phi) {
  const Node *next = phi->inputs[1];
  if (next->op != IR_ADD || next->inputs[0] != phi) return 0;
  return ir_is_integer(next->inputs[1], 1) - ir_is_integer(next->inputs[1], -1);
}

// Another variable that moves by one keeps its distance from the counter, or from its negation.
static void survey_variables(Survey *s) {
  Plan *plan = s->plan;
  const Block *header = plan->loop->header;
  Node *start = header->phis.items[plan->counter_index]->inputs[0];
  for (int i = 0; i < header->phis.count; i++) {
    Node *phi = header->phis.items[i];
    Linear *value = &new_note(s, phi)->value;
    value->sign = unit_step(phi) * plan->step;
    if (value->sign && i != plan->counter_index)
      value->term =
          combine_terms(plan, value->sign > 0 ? IR_SUBTRACT : IR_ADD, phi->inputs[0], start);
  }
}

static bool walk(Survey *s) {
  Plan *plan = s->plan;
  const Loop *loop = plan->loop;
  survey_variables(s);
  s->is_reached[0] = true;
  for (int index = loop->header->index; index <= loop->last->index; index++) {
    Block *block = plan->graph->blocks.items[index];
    if (!s->is_reached[place_in_loop(loop, block)]) continue;
    VECTOR_PUSH(plan->graph->arena, plan->blocks, block);
    for (int i = 0; i < block->phis.count && block != loop->header; i++)
      survey_phi(s, block, block->phis.items[i]);
    for (Node *node = block->first; node; node = node->next) {
      if (!survey_node(s, block, node)) return false;
    }
    const LoopNote *last = block->last->note;
    for (int way = 0; way < 2 && block->successors[way]; way++) {
      if (last->fate == FATE_COPIED || last->way == way)
        s->is_reached[place_in_loop(loop, block->successors[way])] = true;
    }
  }
  return true;
}

// Adds what a block changes to what the survey assumes. Returns whether that was more.
static bool learn_changes(Survey *s, const Block *block) {
  const Survey before = *s;
  s->changed |= block->changed;
  for (const Node *node = block->first; node; node = node->next) {
    if (node->op != IR_STORE) continue;
    const Node *value = node->inputs[2];
    if (node->inputs[0]->op == IR_BASE) {
      s->changed |= ALIAS_UPVALUES;
    } else if (node->width == sizeof(Tag) && block->changed & ALIAS_ITEM_TAG) {
      bool is_tag = ir_is_constant(value) && (uint64_t)value->integer < TAG_COUNT;
      s->stored_tags |= is_tag ? TAG_BIT(value->integer) : (TagSet)~0U;
    }
  }
  return s->changed != before.changed || s->stored_tags != before.stored_tags;
}

// A `for` has the last of the variables that move by one, since its registers are the newest.
static int find_counter(const Block *header) {
  int index = header->phis.count - 1;
  while (index >= 0 && !unit_step(header->phis.items[index])) index--;
  return index;
}

static bool is_small_and_innermost(const Graph *graph, const Loop *loop) {
  int node_count = 0;
  for (int i = loop->header->index; i <= loop->last->index; i++) {
    const Block *block = graph->blocks.items[i];
    for (const Node *node = block->first; node; node = node->next) node_count++;
    if (block->loop != loop || node_count > NODE_LIMIT) return false;
  }
  return true;
}

static void find_ways_round(Survey *s, const Graph *graph, const Loop *loop) {
  for (int i = loop->last->index; i >= loop->header->index; i--) {
    const Block *block = graph->blocks.items[i];
    for (int way = 0; way < 2 && block->successors[way]; way++) {
      const Block *next = block->successors[way];
      if (next == loop->header || (next->index > i && goes_round(s, next)))
        s->goes_round[place_in_loop(loop, block)] = true;
    }
  }
}

Plan *survey_loop(Graph *graph, const Loop *loop) {
  const Block *header = loop->header;
  if (header->predecessors.count != 2 || header->is_cold || header->first->op != IR_POLL ||
      header->phis.count > VARIABLE_LIMIT || loop->reaches_c_memory) {
    return NULL;
  }
  int counter_index = find_counter(header), block_count = place_in_loop(loop, loop->last) + 1;
  if (counter_index < 0 || !is_small_and_innermost(graph, loop)) return NULL;
  const Plan empty = {graph, loop, counter_index, unit_step(header->phis.items[counter_index])};
  Survey s = {arena_copy(graph->arena, &empty, sizeof empty),
              ARENA_NEW(graph->arena, bool, block_count)};
  find_ways_round(&s, graph, loop);
  learn_changes(&s, header);
  const AliasSet layouts =
      ALIAS_LAYOUT | ALIAS_FORWARDING | ALIAS_METATABLE | ALIAS_UPVALUE_LOCATION | ALIAS_RUNS_LUA;
  while (!(s.changed & layouts)) {
    s.is_reached = ARENA_NEW(graph->arena, bool, block_count);
    if (!walk(&s)) return NULL;
    bool has_learnt = false;
    for (int i = 0; i < s.plan->blocks.count; i++)
      has_learnt |= learn_changes(&s, s.plan->blocks.items[i]);
    if (!has_learnt) return s.plan;
    s.plan = arena_copy(graph->arena, &empty, sizeof empty);
    s.is_wary = s.has_effect = false;
  }
  return NULL;
}
