// Chooses the loops that get a fast loop, and makes all of it but the body:
//
//   if too few iterations are left, go to the original loop
//   repeat
//     poll
//     the preamble; count the iterations for which every range test holds, up to a *stretch*
//     repeat
//       test the tags of a group
//       the body, for a group
//     until that count is done
//   until it was less than a whole stretch
//   the original loop
//
// Any test that fails goes to the original loop too.
#include "jit/versioning/versioning.h"

#include "jit/versioning/unrolling.h"
#include "jit/versioning/vectors.h"

// The most iterations between two polls. Each is at most a few hundred instructions, unless it
// calls a helper: the remainder of a huge float by a tiny one takes thousands.
enum { STRETCH = 1024, STRETCH_WITH_HELPERS = 64 };

// The tags of a group are one word, so a group has at most eight iterations.
enum { LARGEST_GROUP = 4, GROUP_COST_LIMIT = 96 };
static_assert((STRETCH | STRETCH_WITH_HELPERS) % LARGEST_GROUP == 0,
              "a stretch is made of whole groups");

// With fewer iterations left than this, a fast loop would not win back what it takes to start.
enum { LEAST_ITERATION_COUNT = 8 };

// A fast loop must save a third of what it still costs. A graph this large gets no more of them.
enum { COST_PER_SAVING = 3, GRAPH_NODE_LIMIT = 6000 };

// ---- Counting iterations ----

static int64_t stretch_of(const Plan *plan) {
  return plan->calls_helpers ? STRETCH_WITH_HELPERS : STRETCH;
}

static Node *add_linear(Construction *b, Linear linear, Node *counter) {
  Node *word = counter;
  if (linear.sign < 0) {
    word = ADD_NODE(b, IR_SUBTRACT, TYPE_WORD, linear.term ? linear.term : make_word(b->graph, 0),
                    counter);
  } else if (linear.term) {
    word = ADD_NODE(b, IR_ADD, TYPE_WORD, linear.term, counter);
  }
  return add_constant_to(b, word, linear.offset);
}

// For how many iterations the test surely holds, as an unsigned number. It goes to `leaving` if the
// test fails at once.
static Node *add_range(Construction *b, const Plan *plan, RangeTest test, Node **variables,
                       bool is_rare, Meeting *leaving) {
  Node *word = add_linear(b, test.left, variables[plan->counter_index]);
  if (test.condition != IF_NOT_EQUAL)
    go_to_if(b, condition_negated(test.condition), word, test.limit, is_rare, leaving, variables);
  if (test.left.sign == plan->step) return ADD_NODE(b, IR_SUBTRACT, TYPE_WORD, test.limit, word);
  if (test.condition == IF_BELOW || test.condition == IF_BELOW_EQUAL) return word;
  return ADD_NODE(b, IR_SUBTRACT, TYPE_WORD, word, test.limit);
}

static bool is_in_preamble(const Plan *plan, const Node *node) {
  for (int i = 0; i < plan->preamble.count; i++) {
    if (plan->preamble.items[i] == node) return true;
  }
  return false;
}

// The test that most likely ends the loop, if it can be made without the preamble; or NULL.
static const RangeTest *find_quick_test(const Plan *plan) {
  for (int i = plan->range_tests.count; i-- > 0;) {
    const RangeTest *test = &plan->range_tests.items[i];
    if (!test->left.term && !is_in_preamble(plan, test->limit)) return test;
  }
  return NULL;
}

// Returns a multiple of the group's size, from that up to a stretch.
static Node *add_count(Construction *b, const Plan *plan, int group_size, Node **variables,
                       Meeting *leaving) {
  Node *count = make_word(b->graph, stretch_of(plan));
  for (int i = 0; i < plan->range_tests.count; i++) {
    Node *range = add_range(b, plan, plan->range_tests.items[i], variables, true, leaving);
    count = ADD_NODE(b, IR_SELECT, TYPE_WORD, range, count, range, count);
    count->condition = IF_BELOW;
  }
  if (group_size > 1)
    count = ADD_NODE(b, IR_AND, TYPE_WORD, count, make_word(b->graph, -group_size));
  go_to_if(b, IF_EQUAL, count, make_word(b->graph, 0), true, leaving, variables);
  return count;
}

// ---- The loops ----

static void add_preamble(Construction *b, const Plan *plan, Node **variables, Meeting *leaving) {
  for (int i = 0; i < plan->preamble.count; i++) {
    Node *node = plan->preamble.items[i];
    if (node->op == IR_GUARD) {
      go_to_if(b, condition_negated(node->condition), node->inputs[0], node->inputs[1], true,
               leaving, variables);
    } else {
      add(b, node);
    }
  }
}

static void add_tag_test(Construction *b, const Group *group, TagTest test, Node **variables,
                         Meeting *leaving) {
  Address address = stream_span(group, test.address, 0, 0, group->size);
  address.width = group->size;
  Node *tags = add_access(b, IR_LOAD, TYPE_WORD, address, NULL);
  if (test.tag != TAG_NIL) {
    Node *expected = make_word(b->graph, repeated_byte(test.tag, group->size));
    return go_to_if(b, IF_NOT_EQUAL, tags, expected, true, leaving, variables);
  }
  static_assert(TAG_NIL == 0 && TAG_COUNT <= 0x80, "only a nil has its top bit set by taking one");
  Node *lessened = add_constant_to(b, tags, -repeated_byte(1, group->size));
  Node *top_bits = make_word(b->graph, repeated_byte(0x80, group->size));
  go_to_if(b, IF_ANY_BIT, lessened, top_bits, true, leaving, variables);
}

// The inner loop. Returns the variables as they are where it stops, for whatever reason.
static Node **add_groups(Construction *b, Group group, Vectors *vectors, Node **before,
                         Node *count) {
  const Plan *plan = group.plan;
  int variable_count = plan->loop->header->phis.count, at = plan->counter_index;
  Node *end = ADD_NODE(b, plan->step > 0 ? IR_ADD : IR_SUBTRACT, TYPE_WORD, before[at], count);

  // Tags run downward, so the loop has the counter's negation as one more variable.
  Node **entering = ARENA_NEW(b->graph->arena, Node *, variable_count + 1);
  entering[variable_count] =
      ADD_NODE(b, IR_SUBTRACT, TYPE_WORD, make_word(b->graph, 0), before[at]);
  memcpy(entering, vectors ? add_vector_prologue(b, vectors, before) : before,
         (size_t)variable_count * sizeof(Node *));
  Node **variables = begin_loop(b, entering, variable_count + 1);
  group.counter = variables[at];
  group.negated_counter = variables[variable_count];

  Meeting stopped = {0};
  for (int i = 0; i < plan->tag_tests.count; i++)
    add_tag_test(b, &group, plan->tag_tests.items[i], variables, &stopped);
  Node **next = ARENA_NEW(b->graph->arena, Node *, variable_count + 1);
  memcpy(next,
         vectors ? add_vector_group(b, vectors, &group, variables)
                 : add_unrolled_group(b, &group, variables, &stopped),
         (size_t)variable_count * sizeof(Node *));
  b->origin = plan->loop->header->first;
  next[variable_count] =
      add_constant_to(b, group.negated_counter, (int64_t)-plan->step * group.size);
  repeat_if(b, IF_NOT_EQUAL, next[at], end, next);

  go_to(b, &stopped, next);
  Node **latest = meet(b, &stopped, variable_count);
  return vectors ? add_vector_epilogue(b, vectors, before, latest) : latest;
}

// Leaves the current path where the original loop is to start, and returns its variables there.
static Node **add_fast_loop(Construction *b, Group group, Vectors *vectors) {
  const Plan *plan = group.plan;
  const Block *header = plan->loop->header;
  int variable_count = header->phis.count, at = plan->counter_index;
  Node **entering = ARENA_NEW(b->graph->arena, Node *, variable_count);
  for (int i = 0; i < variable_count; i++) entering[i] = header->phis.items[i]->inputs[0];

  Meeting done = {0}, refused = {0};
  const RangeTest *quick_test = find_quick_test(plan);
  if (quick_test) {
    Node *range = add_range(b, plan, *quick_test, entering, false, &done);
    go_to_if(b, IF_BELOW, range, make_word(b->graph, LEAST_ITERATION_COUNT), false, &done,
             entering);
  }

  Node **variables = begin_loop(b, entering, variable_count);
  add_poll(b, plan, variables);
  add_preamble(b, plan, variables, &refused);
  Node *count = add_count(b, plan, group.size, variables, &refused);
  if (vectors) add_overlap_tests(b, vectors, count, variables, &refused);
  Meeting accepted = {0};
  go_to(b, &accepted, variables);
  meet(b, &refused, variable_count);
  go_to(b, &done, variables);
  meet(b, &accepted, variable_count);

  Node **after = add_groups(b, group, vectors, variables, count);
  Node *stretch_end = add_constant_to(b, variables[at], plan->step * stretch_of(plan));
  repeat_if(b, IF_EQUAL, after[at], stretch_end, after);
  // The register allocator favours the first hot path to a block. That should be the one of a short
  // loop, for which moving values about would be a large part of the work.
  b->block->is_cold = quick_test != NULL;
  go_to(b, &done, after);
  Node **starting = meet(b, &done, variable_count);
  b->block->is_cold = false;
  return starting;
}

// ---- The graph ----

// Puts the new blocks between the loop's header and the block that led to it.
static void splice(Construction *b, Block *header, Node *const *variables) {
  Graph *graph = b->graph;
  Block *before = header->predecessors.items[0];
  before->successors[0] = NULL;
  ir_add_edge(graph, before, b->blocks.items[0]);
  add(b, make_node(graph, b->origin, IR_JUMP, TYPE_NONE, 0, NULL));
  b->block->successors[0] = header;
  header->predecessors.items[0] = b->block;
  for (int i = 0; i < header->phis.count; i++) header->phis.items[i]->inputs[0] = variables[i];

  int first = header->index, moved_count = graph->blocks.count - first;
  for (int i = 0; i < b->blocks.count; i++) VECTOR_PUSH(graph->arena, graph->blocks, NULL);
  Block **place = graph->blocks.items + first;
  memmove(place + b->blocks.count, place, (size_t)moved_count * sizeof(Block *));
  memcpy(place, b->blocks.items, (size_t)b->blocks.count * sizeof(Block *));
  for (int i = first; i < graph->blocks.count; i++) graph->blocks.items[i]->index = i;
}

// Whether the loop is known to end before a fast loop would be entered.
static bool is_surely_short(const Plan *plan) {
  const RangeTest *test = find_quick_test(plan);
  const Node *start = plan->loop->header->phis.items[plan->counter_index]->inputs[0];
  if (!test || !ir_is_constant(test->limit) || !ir_is_constant(start)) return false;
  uint64_t distance = (uint64_t)test->limit->integer - (uint64_t)start->integer;
  return MINIMUM(distance, -distance) < LEAST_ITERATION_COUNT;
}

static bool has_streams(const Plan *plan) {
  for (int i = 0; i < plan->blocks.count; i++) {
    for (const Node *node = plan->blocks.items[i]->first; node; node = node->next) {
      if (node->note->address.sign) return true;
    }
  }
  return false;
}

static bool version_loop(Graph *graph, const Loop *loop, const Target *target, int lane_count) {
  Plan *plan = survey_loop(graph, loop);
  if (!plan || !plan->range_tests.count || !has_streams(plan) || is_surely_short(plan))
    return false;
  // A vector is never spilled. One register is left for a float that is to be spread.
  int register_count = __builtin_popcountll(target->float_registers) - 1;
  Vectors *vectors = lane_count ? vectors_plan(plan, lane_count, register_count) : NULL;
  Group group = {plan, LARGEST_GROUP};
  if (vectors) {
    graph->lane_count = lane_count;
  } else {
    if (plan->saving * COST_PER_SAVING < plan->cost) return false;
    while (group.size > 1 && group.size * plan->cost > GROUP_COST_LIMIT) group.size /= 2;
  }
  Construction b = {graph, loop->header->first, .loop = loop->parent};
  start_path(&b);
  Node **variables = add_fast_loop(&b, group, vectors);
  splice(&b, loop->header, variables);
  return true;
}

bool version_loops(Graph *graph, const Target *target, int lane_count) {
  assert(lane_count <= LARGEST_GROUP);
  bool has_changed = false;
  for (int i = 0; i < graph->blocks.count && graph->node_count < GRAPH_NODE_LIMIT; i++) {
    const Block *block = graph->blocks.items[i];
    if (!block_is_loop_header(block)) continue;
    has_changed |= version_loop(graph, block->loop, target, lane_count);
    i = block->index;
  }
  return has_changed;
}
