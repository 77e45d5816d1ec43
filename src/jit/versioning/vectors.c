// Decides whether an iteration can be done in lanes, and makes the nodes. The iteration must be
// straight code. It may load and store streams, load from invariant addresses, compute with the
// operations that have lanes, and accumulate integers. A sum of floats depends on its order, so a
// loop that has one is only unrolled.
#include "jit/versioning/vectors.h"

enum { OVERLAP_TEST_LIMIT = 12, PAYLOAD_SCALE = 3 };

// A value that is the same in every lane and every iteration.
typedef struct Spread {
  Node *scalar;  // an invariant; or a load of the loop, from an invariant address
  Node *vector;
} Spread;

// One operation on vectors.
typedef struct Step {
  Node *node;
  const Node *accumulator;  // the variable that it adds to, or NULL
  int last_use;             // the index of the last step that reads it
} Step;

struct Vectors {
  const Plan *plan;
  int lane_count;
  VECTOR(Step) steps;
  VECTOR(Spread) spreads;
  VECTOR(const Node *) accesses;    // of payloads, in their order
  VECTOR(const Node *) tag_stores;  // all of one constant, so their order does not matter
  VECTOR(const Node *) counts;      // each is made once for a whole group
  IrOp *accumulations;              // by variable: how its lanes are combined in the end
};

static bool is_stream(const Node *access) { return access->note->address.sign; }

static bool is_linear_variable(const Plan *plan, int index) {
  return plan->loop->header->phis.items[index]->note->value.sign;
}

// The value with which a variable starts the next iteration.
static Node *next_value(const Plan *plan, int index) {
  return source_of(plan, plan->loop->header->phis.items[index]->inputs[1]);
}

// The operands that are vectors. The distance of a shift is not one.
static uint32_t first_lane_input(const Node *node) { return node->op == IR_STORE ? 2 : 0; }
static uint32_t lane_input_end(const Node *node) {
  if (node->op == IR_LOAD) return 0;
  return node->op == IR_SHIFT_LEFT || node->op == IR_SHIFT_RIGHT ? 1 : node->input_count;
}

// A vector has no type, so a change of type is no step. The result is invariant or of the loop.
static Node *lane_source(const Plan *plan, Node *node) {
  for (;; node = node->inputs[0]) {
    Node *invariant = invariant_of(plan, node);
    if (invariant) return invariant;
    node = source_of(plan, node);
    if (node->op != IR_FLOAT_FROM_BITS && node->op != IR_FLOAT_TO_BITS) return node;
  }
}

// ---- Planning ----

static Spread *find_spread(const Vectors *v, const Node *scalar) {
  for (int i = 0; i < v->spreads.count; i++) {
    if (is_same_value(v->spreads.items[i].scalar, scalar)) return &v->spreads.items[i];
  }
  return NULL;
}

static Step *find_step(const Vectors *v, const Node *node) {
  for (int i = 0; i < v->steps.count; i++) {
    if (v->steps.items[i].node == node) return &v->steps.items[i];
  }
  return NULL;
}

static void add_spread(Vectors *v, Node *scalar) {
  if (!find_spread(v, scalar)) VECTOR_PUSH(v->plan->graph->arena, v->spreads, {scalar});
}

// Lanes can be combined in any order only by these. Subtracting from a sum is adding to it.
static IrOp accumulation_of(IrOp op) {
  if (op == IR_SUBTRACT) return IR_ADD;
  return op == IR_ADD || op == IR_OR || op == IR_XOR ? op : IR_PHI;
}

static int variable_index(const Plan *plan, const Node *node) {
  int index = plan->loop->header->phis.count - 1;
  while (index >= 0 && plan->loop->header->phis.items[index] != node) index--;
  return index;
}

// A lane of an accumulator has only a share of the true value. So it may be used for nothing but to
// accumulate more, in one way throughout.
static bool extend_accumulation(Vectors *v, Step *step, const Node *variable, uint32_t input) {
  IrOp *known = &v->accumulations[variable_index(v->plan, variable)];
  IrOp op = accumulation_of(step->node->op);
  if (op == IR_PHI || step->accumulator || (*known != IR_PHI && *known != op)) return false;
  *known = op;
  step->accumulator = variable;
  return step->node->op != IR_SUBTRACT || input == 0;
}

static bool plan_input(Vectors *v, Step *step, uint32_t input) {
  Node *source = lane_source(v->plan, step->node->inputs[input]);
  if (!note_of(v->plan, source)) add_spread(v, source);
  if (find_spread(v, source)) return true;
  if (source->note->value.sign) return false;
  if (variable_index(v->plan, source) >= 0) return extend_accumulation(v, step, source, input);
  Step *maker = find_step(v, source);
  if (!maker) return false;
  maker->last_use = v->steps.count;
  return !maker->accumulator || extend_accumulation(v, step, maker->accumulator, input);
}

static bool plan_step(Vectors *v, Node *node) {
  Step step = {node, .last_use = v->steps.count};
  for (uint32_t i = first_lane_input(node); i < lane_input_end(node); i++) {
    if (!plan_input(v, &step, i)) return false;
  }
  VECTOR_PUSH(v->plan->graph->arena, v->steps, step);
  return true;
}

static bool plan_tag_store(Vectors *v, const Node *store) {
  const Node *tag = store->inputs[2];
  VECTOR_PUSH(v->plan->graph->arena, v->tag_stores, store);
  return is_stream(store) && !store->scale && ir_is_constant(tag) &&
         is_same_value(tag, v->tag_stores.items[0]->inputs[2]);
}

static bool plan_access(Vectors *v, Node *access) {
  // A tag that is still loaded was only for a test that is settled, or else plan_input() refuses
  // it.
  if (access->width == sizeof(Tag)) return access->op == IR_LOAD || plan_tag_store(v, access);
  if (access->width != sizeof(Payload)) return false;
  VECTOR_PUSH(v->plan->graph->arena, v->accesses, access);
  if (is_stream(access))
    return access->note->address.sign > 0 && access->scale == PAYLOAD_SCALE && plan_step(v, access);
  add_spread(v, access);
  return access->op == IR_LOAD && invariant_of(v->plan, access->inputs[0]) &&
         (!access->inputs[1] || invariant_of(v->plan, access->inputs[1]));
}

static bool plan_node(Vectors *v, Node *node) {
  Fate fate = node->note->fate;
  if (fate == FATE_INVARIANT || fate == FATE_SETTLED || node->note->value.sign) return true;
  switch (node->op) {
    case IR_POLL:
    case IR_SAMPLE:  // a helper would lose the vectors, so the poll takes their samples
    case IR_JUMP:
    case IR_FLOAT_FROM_BITS:
    case IR_FLOAT_TO_BITS: return true;
    case IR_COUNT: VECTOR_PUSH(v->plan->graph->arena, v->counts, node); return true;
    case IR_LOAD:
    case IR_STORE: return plan_access(v, node);
    case IR_SHIFT_LEFT:
    case IR_SHIFT_RIGHT: return ir_is_constant(node->inputs[1]) && plan_step(v, node);
    default: return ir_properties(node) & IR_HAS_LANES && plan_step(v, node);
  }
}

// Each variable must follow the counter, or accumulate.
static bool plan_variables(Vectors *v) {
  const Plan *plan = v->plan;
  for (int i = 0; i < plan->loop->header->phis.count; i++) {
    if (is_linear_variable(plan, i)) continue;
    Step *last = find_step(v, next_value(plan, i));
    if (!last || last->accumulator != plan->loop->header->phis.items[i]) return false;
    last->last_use = v->steps.count;
  }
  return true;
}

// An upper bound on the vectors that are live at once.
static int count_registers(const Vectors *v) {
  int most = 0, held = v->spreads.count;
  for (int i = 0; i < v->plan->loop->header->phis.count; i++)
    held += !is_linear_variable(v->plan, i);
  for (int i = 0; i < v->steps.count; i++) {
    int live = 1;
    for (int k = 0; k < i; k++) live += v->steps.items[k].last_use > i;
    most = MAXIMUM(most, live);
  }
  return held + most;
}

// ---- Overlap ----

static bool either_stores(const Node *a, const Node *b) {
  return a->op == IR_STORE || b->op == IR_STORE;
}

static bool have_one_base(const Node *a, const Node *b) {
  return is_stream(a) && is_stream(b) && a->note->address.term == b->note->address.term;
}

// Take two streams, `early` before `late` in an iteration. With lanes, `early` also comes before
// the `late` of the few iterations before its own. That shows if it then comes to the very cell
// that `late` has in one of those, which it does if `late` is ahead by less than a vector.
static bool is_too_close(const Vectors *v, int64_t lead_bytes) {
  return lead_bytes > 0 && lead_bytes < v->lane_count * (int64_t)sizeof(Payload);
}

static bool plan_overlap_tests(const Vectors *v) {
  int test_count = 0;
  for (int i = 0; i < v->accesses.count; i++) {
    for (int k = i + 1; k < v->accesses.count; k++) {
      const Node *early = v->accesses.items[i], *late = v->accesses.items[k];
      if (!either_stores(early, late)) continue;
      int64_t distance = late->note->address.offset - early->note->address.offset;
      if (!have_one_base(early, late)) {
        test_count++;
      } else if (is_too_close(v, distance * v->plan->step)) {
        return false;
      }
    }
  }
  return test_count <= OVERLAP_TEST_LIMIT;
}

Vectors *vectors_plan(const Plan *plan, int lane_count, int register_count) {
  Arena *arena = plan->graph->arena;
  int variable_count = plan->loop->header->phis.count;
  Vectors *v = ARENA_NEW(arena, Vectors, 1);
  *v = (Vectors){plan, lane_count, .accumulations = ARENA_NEW(arena, IrOp, variable_count)};
  for (int i = 0; i < variable_count; i++) v->accumulations[i] = IR_PHI;
  for (int i = 0; i < plan->blocks.count; i++) {
    for (Node *node = plan->blocks.items[i]->first; node; node = node->next) {
      if (!plan_node(v, node)) return NULL;
    }
  }
  bool fits = plan_variables(v) && count_registers(v) <= register_count && plan_overlap_tests(v);
  return fits ? v : NULL;
}

static Address invariant_address(const Plan *plan, const Node *load) {
  return (Address){invariant_of(plan, load->inputs[0]),
                   invariant_of(plan, load->inputs[1]),
                   load->scale,
                   load->offset,
                   load->width,
                   load->member};
}

// `ahead` less `behind`, in the direction in which the streams move.
static Node *add_lead(Construction *b, const Plan *plan, Node *ahead, Node *behind) {
  return plan->step > 0 ? ADD_NODE(b, IR_SUBTRACT, TYPE_WORD, ahead, behind)
                        : ADD_NODE(b, IR_SUBTRACT, TYPE_WORD, behind, ahead);
}

static void test_two_streams(Construction *b, const Vectors *v, Linear early, Linear late,
                             Node **variables, Meeting *leaving) {
  int64_t distance = (int64_t)v->plan->step * (late.offset - early.offset);
  // This is is_too_close(), as one unsigned comparison.
  Node *lead = add_constant_to(b, add_lead(b, v->plan, late.term, early.term), distance - 1);
  Node *limit = make_word(b->graph, v->lane_count * (int64_t)sizeof(Payload) - 1);
  go_to_if(b, IF_BELOW, lead, limit, true, leaving, variables);
}

// A load from an invariant address is made only once, so no store may come to that address.
static void test_stream_and_cell(Construction *b, const Vectors *v, Linear stream, const Node *load,
                                 Node *count, Node **variables, Meeting *leaving) {
  Group start = {v->plan, .counter = variables[v->plan->counter_index]};
  Node *first =
      add_access(b, IR_ADDRESS, TYPE_WORD, stream_address(&start, stream, PAYLOAD_SCALE, 0), NULL);
  Node *cell = add_access(b, IR_ADDRESS, TYPE_WORD, invariant_address(v->plan, load), NULL);
  Node *lead = add_lead(b, v->plan, cell, first);
  Node *extent = ADD_NODE(b, IR_SHIFT_LEFT, TYPE_WORD, count, make_word(b->graph, PAYLOAD_SCALE));
  go_to_if(b, IF_BELOW, lead, extent, true, leaving, variables);
}

void add_overlap_tests(Construction *b, const Vectors *v, Node *count, Node **variables,
                       Meeting *leaving) {
  for (int i = 0; i < v->accesses.count; i++) {
    for (int k = i + 1; k < v->accesses.count; k++) {
      const Node *early = v->accesses.items[i], *late = v->accesses.items[k];
      if (!either_stores(early, late) || have_one_base(early, late)) continue;
      if (is_stream(early) && is_stream(late)) {
        test_two_streams(b, v, early->note->address, late->note->address, variables, leaving);
      } else {
        const Node *store = is_stream(early) ? early : late, *load = store == early ? late : early;
        test_stream_and_cell(b, v, store->note->address, load, count, variables, leaving);
      }
    }
  }
}

// ---- Making the nodes ----

static Node **new_variables(const Construction *b, const Plan *plan, Node *const *old) {
  return arena_copy(b->graph->arena, old, (size_t)plan->loop->header->phis.count * sizeof(Node *));
}

Node **add_vector_prologue(Construction *b, Vectors *v, Node *const *variables) {
  const Plan *plan = v->plan;
  for (Spread *spread = v->spreads.items; spread < v->spreads.items + v->spreads.count; spread++) {
    Node *scalar = spread->scalar;
    if (note_of(plan, scalar))
      scalar = add_access(b, IR_LOAD, TYPE_WORD, invariant_address(plan, scalar), NULL);
    spread->vector = ADD_NODE(b, IR_SPREAD, TYPE_VECTOR, scalar);
  }
  Node **started = new_variables(b, plan, variables);
  for (int i = 0; i < plan->loop->header->phis.count; i++) {
    if (!is_linear_variable(plan, i))
      started[i] = ADD_NODE(b, IR_SPREAD, TYPE_VECTOR, make_word(b->graph, 0));
  }
  return started;
}

static Node *vector_of(const Vectors *v, Node *node) {
  node = lane_source(v->plan, node);
  const Spread *spread = find_spread(v, node);
  return spread ? spread->vector : node->note->copy;
}

static Node *add_lanewise(Construction *b, const Vectors *v, const Node *node) {
  Node *left = vector_of(v, node->inputs[0]), *made;
  if (node->op == IR_FLOAT_ROOT) return ADD_NODE(b, IR_LANEWISE_ROOT, TYPE_VECTOR, left);
  if (lane_input_end(node) == 1) {
    made = ADD_NODE(b, IR_LANEWISE_SHIFT, TYPE_VECTOR, left, node->inputs[1]);
  } else {
    Node *right = vector_of(v, node->inputs[1]);
    made = ADD_NODE(b, IR_LANEWISE, TYPE_VECTOR, left, right);
  }
  made->lane_op = node->op;
  return made;
}

static Node *add_step(Construction *b, const Vectors *v, const Group *group, int iteration,
                      const Node *node) {
  if (node->op != IR_LOAD && node->op != IR_STORE) return add_lanewise(b, v, node);
  Address lanes = stream_span(group, node->note->address, PAYLOAD_SCALE, iteration, v->lane_count);
  lanes.member = node->member;
  if (node->op == IR_LOAD) return add_access(b, IR_VECTOR_LOAD, TYPE_VECTOR, lanes, NULL);
  return add_access(b, IR_VECTOR_STORE, TYPE_NONE, lanes, vector_of(v, node->inputs[2]));
}

Node **add_vector_group(Construction *b, const Vectors *v, const Group *group, Node **variables) {
  const Plan *plan = v->plan;
  Node *const *phis = plan->loop->header->phis.items;
  int variable_count = plan->loop->header->phis.count;
  variables = new_variables(b, plan, variables);
  for (int iteration = 0; iteration < group->size; iteration += v->lane_count) {
    for (int i = 0; i < variable_count; i++) phis[i]->note->copy = variables[i];
    for (int i = 0; i < v->steps.count; i++) {
      b->origin = v->steps.items[i].node;
      b->origin->note->copy = add_step(b, v, group, iteration, b->origin);
    }
    for (int i = 0; i < variable_count; i++) {
      if (!is_linear_variable(plan, i)) variables[i] = next_value(plan, i)->note->copy;
    }
  }
  for (int i = 0; i < v->counts.count; i++) {
    add(b, make_copy(b->graph, v->counts.items[i]))->pass_count = group->size;
  }
  for (int i = 0; i < v->tag_stores.count; i++) {
    const Node *store = v->tag_stores.items[i];
    Address tags = stream_span(group, store->note->address, 0, 0, group->size);
    tags.width = group->size;
    int64_t pattern = repeated_byte((uint8_t)store->inputs[2]->integer, group->size);
    add_access(b, IR_STORE, TYPE_NONE, tags, make_word(b->graph, pattern));
  }
  for (int i = 0; i < variable_count; i++) {
    int64_t step = (int64_t)phis[i]->note->value.sign * plan->step;
    variables[i] = add_constant_to(b, variables[i], step * group->size);
  }
  return variables;
}

Node **add_vector_epilogue(Construction *b, const Vectors *v, Node *const *before,
                           Node *const *latest) {
  Node **variables = new_variables(b, v->plan, latest);
  for (int i = 0; i < v->plan->loop->header->phis.count; i++) {
    if (is_linear_variable(v->plan, i)) continue;
    variables[i] = before[i];
    for (int lane = 0; lane < v->lane_count; lane++) {
      Node *share = ADD_NODE(b, IR_LANE, TYPE_WORD, latest[i], make_word(b->graph, lane));
      variables[i] = ADD_NODE(b, v->accumulations[i], TYPE_WORD, variables[i], share);
    }
  }
  add(b, make_node(b->graph, b->origin, IR_VECTORS_END, TYPE_NONE, 0, NULL));
  return variables;
}
