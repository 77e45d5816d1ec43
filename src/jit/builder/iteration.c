// The two `for` statements. Their registers are described in model/opcodes.h.
#include <math.h>

#include "jit/builder/instructions.h"

enum { ITERATOR, SUBJECT, CONTROL, CLOSING, FIRST_RESULT };

static Join *jump_arrival(const Builder *b) {
  return arrival_at(b, jump_target(b->frame->function->code, b->frame->pc));
}

// ---- Numeric ----

static Operand float_operand(Builder *b, Node *number) {
  return operand_tagged(b, TAG_FLOAT, number);
}
static Operand integer(Builder *b, Node *word) { return operand_tagged(b, TAG_INTEGER, word); }

static void count_in_one_direction(Builder *b, int loop, bool is_upward) {
  Node *first = slot_payload(b, loop + FOR_INDEX), *step = slot_payload(b, loop + FOR_STEP);
  Operand bound = slot_get(b, loop + FOR_LAST);
  Join floats = {0}, done = {0};
  path_branch_if_seen(b, has_seen(b, SEEN_INTEGER_FLOAT), tag_is_not(b, bound, TAG_INTEGER),
                      &floats, EXIT_WRONG_TYPE);
  path_send_word(b, bound.payload, &done);
  if (path_resume(b, &floats)) {
    require_tag(b, bound, TAG_FLOAT);
    Node *number = node_as_float(b, bound.payload);
    Join is_infinite = {0};
    Test beyond = {IF_FLOAT_EQUAL, number, node_float(b, is_upward ? INFINITY : -INFINITY)};
    path_branch(b, beyond, &is_infinite);
    path_send_word(b, float_rounded(b, number, !is_upward), &done);
    if (path_resume(b, &is_infinite)) {
      path_send_word(b, node_word(b, is_upward ? INT64_MAX : INT64_MIN), &done);
    }
  }
  Node *last = path_receive(b, &done).tag;
  path_branch(b, (Test){is_upward ? IF_GREATER : IF_LESS, first, last}, jump_arrival(b));
  if (!is_reachable(b)) return;

  if (!ir_is_integer(step, is_upward ? 1 : -1)) {
    Node *span = node_compute(b, IR_SUBTRACT, is_upward ? last : first, is_upward ? first : last);
    Node *stride = is_upward ? step : node_compute(b, IR_SUBTRACT, node_word(b, 0), step);
    Node *count = node_compute(b, IR_DIVIDE_UNSIGNED, span, stride);
    last = node_compute(b, IR_ADD, first, node_compute(b, IR_MULTIPLY, count, step));
  }
  slot_set(b, loop + FOR_LAST, integer(b, last));
  slot_set(b, loop + FOR_VARIABLE, integer(b, first));
  path_jump(b, next_instruction(b));
}

static void prepare_integers(Builder *b, int loop) {
  Node *step = slot_payload(b, loop + FOR_STEP);
  Join downward = {0};
  path_branch(b, test_word(b, step, IF_LESS_EQUAL, 0), &downward);
  if (is_reachable(b)) count_in_one_direction(b, loop, true);
  if (!path_resume(b, &downward)) return;
  require(b, test_word(b, step, IF_NOT_EQUAL, 0), EXIT_WRONG_TYPE);
  if (is_reachable(b)) count_in_one_direction(b, loop, false);
}

// Goes to `join` if the test for the direction of a float step holds.
static void branch_by_direction(Builder *b, Node *step, Test upward, Test downward, Join *join) {
  Join is_upward = {0}, done = {0};
  path_branch(b, (Test){IF_FLOAT_LESS, node_float(b, 0), step}, &is_upward);
  path_branch(b, downward, join);
  path_jump(b, &done);
  if (path_resume(b, &is_upward)) path_branch(b, upward, join);
  path_resume(b, &done);
}

static void prepare_floats(Builder *b, int loop) {
  Node *numbers[3];
  for (int i = 0; i < 3; i++) {
    TagSet subtypes = TAG_BIT(TAG_INTEGER) | TAG_BIT(TAG_FLOAT);
    numbers[i] = number_as_float(b, slot_get(b, loop + i), subtypes, false);
  }
  require(b, (Test){IF_FLOAT_NOT_EQUAL, numbers[FOR_STEP], node_float(b, 0)}, EXIT_WRONG_TYPE);
  branch_by_direction(
      b, numbers[FOR_STEP], (Test){IF_FLOAT_LESS, numbers[FOR_LAST], numbers[FOR_INDEX]},
      (Test){IF_FLOAT_LESS, numbers[FOR_INDEX], numbers[FOR_LAST]}, jump_arrival(b));
  for (int i = 0; i < 3; i++) slot_set(b, loop + i, float_operand(b, numbers[i]));
  slot_set(b, loop + FOR_VARIABLE, float_operand(b, numbers[FOR_INDEX]));
}

void build_for_prepare(Builder *b) {
  int loop = slot_of(b, b->instruction.a);
  Join floats = {0};
  bool takes_floats = has_seen(b, SEEN_FLOATS);
  path_branch_if_seen(b, takes_floats, tag_is_not(b, slot_get(b, loop + FOR_INDEX), TAG_INTEGER),
                      &floats, EXIT_WRONG_TYPE);
  path_branch_if_seen(b, takes_floats, tag_is_not(b, slot_get(b, loop + FOR_STEP), TAG_INTEGER),
                      &floats, EXIT_WRONG_TYPE);
  if (!has_seen(b, SEEN_INTEGERS | SEEN_INTEGER_FLOAT)) give_up(b, EXIT_WRONG_TYPE);
  if (is_reachable(b)) prepare_integers(b, loop);
  if (path_resume(b, &floats)) prepare_floats(b, loop);
}

static void advance(Builder *b, int loop, Operand index) {
  slot_set(b, loop + FOR_INDEX, index);
  slot_set(b, loop + FOR_VARIABLE, index);
  path_jump(b, jump_arrival(b));
}

// Code that is entered on the way has not seen the step being loaded, but can check for it.
static void recall_step(Builder *b, int loop, uint32_t prepare_pc) {
  const JobFunction *function = b->frame->function;
  if (b->fallback || prepare_pc - 1 >= function->length) return;
  Instruction load = function->code[prepare_pc - 1];
  Operand step = slot_get(b, loop + FOR_STEP);
  if (load.opcode != OP_LOAD_INTEGER || slot_of(b, load.a) != loop + FOR_STEP) return;
  if (ir_is_constant(step.payload) || function->sites[prepare_pc].flags & SEEN_FLOATS) return;
  require(b, tag_is(b, step, TAG_INTEGER), EXIT_BAD_OPERAND);
  require(b, test_word(b, node_as_word(b, step.payload), IF_EQUAL, load.wide), EXIT_BAD_OPERAND);
  slot_at(b->state, loop + FOR_STEP)->payload = node_word(b, load.wide);
}

void build_for_loop(Builder *b) {
  int loop = slot_of(b, b->instruction.a);
  uint32_t prepare_pc = jump_target(b->frame->function->code, b->frame->pc) - 1;
  recall_step(b, loop, prepare_pc);
  Operand step = slot_get(b, loop + FOR_STEP);
  Node *index = slot_payload(b, loop + FOR_INDEX), *last = slot_payload(b, loop + FOR_LAST);
  // The tag is unknown only where the loop was entered on the way, or is of both kinds.
  bool takes_floats = b->fallback || prepare_pc >= b->frame->function->length ||
                      b->frame->function->sites[prepare_pc].flags & SEEN_FLOATS ||
                      operand_known_tag(b, step) == TAG_FLOAT;
  Join floats = {0};
  path_branch_if_seen(b, takes_floats, tag_is_not(b, step, TAG_INTEGER), &floats, EXIT_BAD_OPERAND);
  if (is_reachable(b)) {
    Node *current = node_as_word(b, index);
    Test is_last = {IF_EQUAL, current, node_as_word(b, last)};
    path_branch(b, is_last, next_instruction(b));
    advance(b, loop, integer(b, node_compute(b, IR_ADD, current, step.payload)));
  }
  if (!path_resume(b, &floats)) return;
  Node *stride = node_as_float(b, step.payload), *limit = node_as_float(b, last);
  Node *next = node_compute(b, IR_FLOAT_ADD, node_as_float(b, index), stride);
  branch_by_direction(b, stride, (Test){IF_FLOAT_NOT_LESS_EQUAL, next, limit},
                      (Test){IF_FLOAT_NOT_LESS_EQUAL, limit, next}, next_instruction(b));
  advance(b, loop, float_operand(b, next));
}

// ---- Generic ----

static void set_position(Builder *b, int loop, Node *position) {
  slot_set(b, loop + CLOSING, operand_tagged(b, TAG_NIL, position));
}

void build_iterate_prepare(Builder *b) {
  int loop = slot_of(b, b->instruction.a);
  Join closable = {0};
  path_branch_rarely(b, tag_is_not(b, slot_get(b, loop + CLOSING), TAG_NIL), &closable);
  set_position(b, loop, node_word(b, 0));
  path_jump(b, jump_arrival(b));
  if (path_resume(b, &closable)) build_operation(b);
  path_jump(b, jump_arrival(b));
}

static void yield_pair(Builder *b, int loop, Operand key, Operand value) {
  Operand pair[] = {key, value};
  for (int i = 0; i < b->instruction.c; i++) {
    slot_set(b, loop + FIRST_RESULT + i, i < 2 ? pair[i] : operand_bare(b, TAG_NIL));
  }
  path_jump(b, next_instruction(b));
}

static void yield_nothing(Builder *b, int loop) {
  yield_pair(b, loop, operand_bare(b, TAG_NIL), operand_bare(b, TAG_NIL));
}

// The next index whose cell has a value, where `start` is one more than the last. Goes to
// `exhausted` if there is none.
static Node *find_value(Builder *b, Node *cells, bool are_slots, Node *start, Node *end,
                        Operand *value, Join *exhausted) {
  Node *index = NODE(b, IR_NEXT, TYPE_WORD, cells, start, end);
  index->integer = are_slots;
  path_branch(b, (Test){IF_ABOVE_EQUAL, index, end}, exhausted);
  value->tag = node_read(b, cells_tag_address(b, cells, index), TYPE_WORD);
  value->payload = node_read(b, cells_payload_address(cells, index), TYPE_WORD);
  return index;
}

static void traverse(Builder *b, int loop, Node *table) {
  Node *position = slot_payload(b, loop + CLOSING);
  Join started = {0}, past_array = {0}, in_slots = {0}, exhausted = {0};
  require(b, tag_is(b, slot_get(b, loop + CLOSING), TAG_NIL), EXIT_BUILTIN);
  path_branch(b, test_word(b, position, IF_NOT_EQUAL, 0), &started);
  require(b, tag_is(b, slot_get(b, loop + CONTROL), TAG_NIL), EXIT_BUILTIN);
  if (!path_resume(b, &started)) return;

  Node *slot_start = node_with(b, IR_ADD, position, -(int64_t)POSITION_IN_SLOTS);
  b->state->carried.tag = slot_start;
  path_branch(b, test_word(b, slot_start, IF_GREATER_EQUAL, 0), &in_slots);
  b->state->carried.tag = NULL;
  Operand value;
  Node *index = find_value(b, table_array(b, table), false, position, table_array_length(b, table),
                           &value, &past_array);
  Node *key = node_with(b, IR_ADD, index, 1);
  set_position(b, loop, key);
  yield_pair(b, loop, integer(b, key), value);

  if (path_resume(b, &past_array)) path_send_word(b, node_word(b, 0), &in_slots);
  slot_start = path_receive(b, &in_slots).tag;
  Node *shape = table_shape(b, table);
  Node *count = node_load(b, MEMBER(shape, Shape, count), ALIAS_DICTIONARY);
  index = find_value(b, table_slots(b, table), true, slot_start, count, &value, &exhausted);
  _Static_assert(sizeof(Key) == 16, "a key's address is made with a scale of 8");
  Node *twice = node_compute(b, IR_ADD, index, index);
  Address payload = {shape, twice, 3, offsetof(Shape, keys) + offsetof(Key, as), sizeof(Payload)};
  Address tag = {shape, twice, 3, offsetof(Shape, keys) + offsetof(Key, check), sizeof(Tag)};
  Operand found = {node_read(b, tag, TYPE_WORD), node_read(b, payload, TYPE_WORD)};
  path_assume(b, tag_is_not(b, found, TAG_NIL));
  set_position(b, loop, node_with(b, IR_ADD, index, (int64_t)POSITION_IN_SLOTS + 1));
  yield_pair(b, loop, found, value);
  if (path_resume(b, &exhausted)) yield_nothing(b, loop);
}

static void step_through_items(Builder *b, int loop, Node *table) {
  Operand control = slot_get(b, loop + CONTROL);
  require(b, tag_is(b, control, TAG_INTEGER), EXIT_BUILTIN);
  if (!is_reachable(b)) return;
  Node *index = control.payload, *key = node_with(b, IR_ADD, index, 1);
  Join outside = {0}, ended = {0};
  path_branch(b, (Test){IF_ABOVE_EQUAL, index, table_array_length(b, table)}, &outside);
  Cell cell = cell_of_item(b, table, index);
  path_branch(b, test_word(b, cell_read_tag(b, &cell), IF_EQUAL, TAG_NIL), &ended);
  yield_pair(b, loop, integer(b, key), cell_read(b, &cell));
  if (path_resume(b, &outside)) {
    Join sparse = {0};
    path_branch_rarely(b, table_has_flag(b, table, TABLE_IS_SPARSE), &sparse);
    path_branch_rarely(b, test_word(b, index, IF_LESS, 0), &sparse);
    path_jump(b, &ended);
    if (path_resume(b, &sparse)) {
      Operand item = operand_from_helper(b, HELPER(b, TABLE_GET_SPARSE, table, key));
      path_branch(b, tag_is(b, item, TAG_NIL), &ended);
      yield_pair(b, loop, integer(b, key), item);
    }
  }
  if (!path_resume(b, &ended)) return;
  require_no_metamethod(b, table, EVENT_INDEX);
  yield_nothing(b, loop);
}

// Builds a step of `next` or `ipairs` on the paths where that is the iterator.
static void iterate_inline(Builder *b, int loop, Builtin builtin, Join *others, bool has_others) {
  Operand iterator = slot_get(b, loop + ITERATOR), subject = slot_get(b, loop + SUBJECT);
  Test is_other = {IF_NOT_EQUAL, iterator.payload, node_symbol(b, SYMBOL_BUILTIN, builtin)};
  path_branch_if_seen(b, has_others, tag_is_not(b, iterator, TAG_C_FUNCTION), others,
                      EXIT_WRONG_CALLEE);
  path_branch_if_seen(b, has_others, is_other, others, EXIT_WRONG_CALLEE);
  require(b, tag_is(b, subject, TAG_TABLE), EXIT_BUILTIN);
  if (is_reachable(b))
    (builtin == BUILTIN_NEXT ? traverse : step_through_items)(b, loop, subject.payload);
}

// Whether `next` is not among the site's callees, but could be called along with them.
static bool may_call_unseen_next(const Builder *b) {
  bool calls_c = b->fallback || has_seen(b, SEEN_MANY_CALLEES);
  for (int i = 0; i < b->site.count; i++) {
    CalleeId callee = b->site.callees[i];
    if (callee == CALLEE_FIRST_BUILTIN + BUILTIN_NEXT) return false;
    calls_c |= callee != CALLEE_FIRST_BUILTIN + BUILTIN_IPAIRS_STEP &&
               callee_id_tag(callee) == TAG_C_FUNCTION;
  }
  return calls_c;
}

void build_iterate_call(Builder *b) {
  int loop = slot_of(b, b->instruction.a), other_count = 0;
  Join others = {0}, called = {0};
  Join *fallback = b->fallback;
  if (fallback) b->fallback = &called;
  // A call of `next` goes on from the last key, and the interpreter from its position. Those differ
  // if the loop adds keys, so machine code must not call it either.
  if (may_call_unseen_next(b)) iterate_inline(b, loop, BUILTIN_NEXT, &others, true);
  // What is not built here is left in the list, for dispatch_call().
  for (int i = 0; i < b->site.count; i++) {
    Builtin builtin = (Builtin)(b->site.callees[i] - CALLEE_FIRST_BUILTIN);
    if (builtin != BUILTIN_NEXT && builtin != BUILTIN_IPAIRS_STEP) {
      b->site.callees[other_count++] = b->site.callees[i];
    } else if (path_resume(b, &others)) {
      bool has_others = other_count || i + 1 < b->site.count || has_seen(b, SEEN_MANY_CALLEES);
      iterate_inline(b, loop, builtin, &others, has_others);
    }
  }
  b->site.count = (uint8_t)other_count;
  b->fallback = fallback;
  path_resume(b, &others);
  if (!path_resume(b, &called)) return;

  // The position that a traversal keeps would fall behind.
  Join closable = {0};
  path_branch(b, tag_is_not(b, slot_get(b, loop + CLOSING), TAG_NIL), &closable);
  set_position(b, loop, node_word(b, 0));
  path_resume(b, &closable);
  dispatch_call(b, (Call){.caller = b->frame,
                          .slot = loop + FIRST_RESULT,
                          .argument_count = node_word(b, 2),
                          .wanted = b->instruction.c});
}

void build_iterate_loop(Builder *b) {
  int loop = slot_of(b, b->instruction.a);
  path_branch(b, tag_is(b, slot_get(b, loop + FIRST_RESULT), TAG_NIL), next_instruction(b));
  slot_set(b, loop + CONTROL, slot_get(b, loop + FIRST_RESULT));
  path_jump(b, jump_arrival(b));
}
