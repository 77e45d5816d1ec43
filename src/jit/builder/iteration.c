// Builds the steps of numeric `for` loops, and of generic ones.
#include "jit/builder/iteration.h"

#include <math.h>

#include "jit/builder/arithmetic.h"
#include "jit/builder/calls.h"
#include "jit/builder/countdown.h"
#include "jit/builder/events.h"
#include "jit/builder/instructions.h"
#include "jit/builder/items.h"
#include "jit/builder/operands.h"
#include "jit/builder/operations.h"
#include "jit/builder/shapes.h"
#include "jit/builder/walk.h"
#include "model/builtins.h"

// ---- Numeric ----

static Operand float_operand(const Context *c, Node *number) {
  return operand_tagged(c, TAG_FLOAT, number);
}
static Operand integer(const Context *c, Node *word) {
  return operand_tagged(c, TAG_INTEGER, word);
}

// Starts an integer loop whose step has that sign. It skips an empty loop, and otherwise replaces
// the limit by the last value that the index will take.
static void count_in_one_direction(const Context *c, int loop, bool is_upward) {
  Node *first = slot_payload(c, loop + NUMERIC_FOR_GIVEN_START),
       *step = slot_payload(c, loop + NUMERIC_FOR_GIVEN_STEP);
  Operand bound = slot_get(c, loop + NUMERIC_FOR_GIVEN_LIMIT);
  Join floats = {0}, done = {0};
  path_branch_if_seen(c, has_seen(c, SEEN_INTEGER_FLOAT), tag_is_not(c, bound, TAG_INTEGER),
                      &floats, EXIT_WRONG_TYPE);
  path_send_word(c, bound.payload, &done);
  if (path_resume(c, &floats)) {
    require_tag(c, bound, TAG_FLOAT);
    Node *number = node_as_float(c, bound.payload);
    Join is_infinite = {0};
    Test beyond = {IF_FLOAT_EQUAL, number, node_float(c, is_upward ? INFINITY : -INFINITY)};
    path_branch(c, beyond, &is_infinite);
    path_send_word(c, float_rounded(c, number, !is_upward), &done);
    if (path_resume(c, &is_infinite)) {
      path_send_word(c, node_word(c, is_upward ? INT64_MAX : INT64_MIN), &done);
    }
  }
  Node *last = path_receive_word(c, &done);
  if (!path_branch(c, (Test){is_upward ? IF_GREATER : IF_LESS, first, last}, jump_arrival(c)))
    return;

  if (!ir_is_integer(step, is_upward ? 1 : -1)) {
    Node *span = node_compute(c, IR_SUBTRACT, is_upward ? last : first, is_upward ? first : last);
    Node *stride = is_upward ? step : node_compute(c, IR_SUBTRACT, node_word(c, 0), step);
    Node *count = node_compute(c, IR_DIVIDE_UNSIGNED, span, stride);
    last = node_compute(c, IR_ADD, first, node_compute(c, IR_MULTIPLY, count, step));
  }
  slot_set(c, loop + NUMERIC_FOR_LIMIT, integer(c, last));
  if (DIALECT_LOOP_VARIABLE_IS_CONTROL) slot_set(c, loop + NUMERIC_FOR_STEP, integer(c, step));
  slot_set(c, loop + NUMERIC_FOR_VARIABLE, integer(c, first));
  path_jump(c, next_instruction(c));
}

static void prepare_integers(const Context *c, int loop) {
  Node *step = slot_payload(c, loop + NUMERIC_FOR_GIVEN_STEP);
  Join downward = {0};
  if (path_branch(c, test_word(c, step, IF_LESS_EQUAL, 0), &downward))
    count_in_one_direction(c, loop, true);
  if (!path_resume(c, &downward)) return;
  if (require(c, test_word(c, step, IF_NOT_EQUAL, 0), EXIT_WRONG_TYPE))
    count_in_one_direction(c, loop, false);
}

// Goes to `join` if the test for the direction of a float step holds.
static void branch_by_direction(const Context *c, Node *step, Test upward, Test downward,
                                Join *join) {
  Join is_upward = {0}, done = {0};
  path_branch(c, (Test){IF_FLOAT_LESS, node_float(c, 0), step}, &is_upward);
  path_branch(c, downward, join);
  path_jump(c, &done);
  if (path_resume(c, &is_upward)) path_branch(c, upward, join);
  path_resume(c, &done);
}

static void prepare_floats(const Context *c, int loop) {
  Node *numbers[NUMERIC_FOR_OPERAND_COUNT];
  for (int i = 0; i < NUMERIC_FOR_OPERAND_COUNT; i++) {
    numbers[i] = number_as_float(c, slot_get(c, loop + i), BOTH_SUBTYPES, false);
  }
  Node *first = numbers[NUMERIC_FOR_GIVEN_START], *limit = numbers[NUMERIC_FOR_GIVEN_LIMIT];
  Node *step = numbers[NUMERIC_FOR_GIVEN_STEP];
  require(c, (Test){IF_FLOAT_NOT_EQUAL, step, node_float(c, 0)}, EXIT_WRONG_TYPE);
  branch_by_direction(c, step, (Test){IF_FLOAT_LESS, limit, first},
                      (Test){IF_FLOAT_LESS, first, limit}, jump_arrival(c));
  slot_set(c, loop + NUMERIC_FOR_INDEX, float_operand(c, first));
  slot_set(c, loop + NUMERIC_FOR_LIMIT, float_operand(c, limit));
  slot_set(c, loop + NUMERIC_FOR_STEP, float_operand(c, step));
  slot_set(c, loop + NUMERIC_FOR_VARIABLE, float_operand(c, first));
}

void build_for_prepare(const Context *c) {
  int loop = slot_of(c, c->instruction.a);
  Join floats = {0};
  bool takes_floats = has_seen(c, SEEN_FLOATS);
  path_branch_if_seen(c, takes_floats,
                      tag_is_not(c, slot_get(c, loop + NUMERIC_FOR_GIVEN_START), TAG_INTEGER),
                      &floats, EXIT_WRONG_TYPE);
  path_branch_if_seen(c, takes_floats,
                      tag_is_not(c, slot_get(c, loop + NUMERIC_FOR_GIVEN_STEP), TAG_INTEGER),
                      &floats, EXIT_WRONG_TYPE);
  if (!has_seen(c, SEEN_INTEGERS | SEEN_INTEGER_FLOAT)) give_up(c, EXIT_WRONG_TYPE);
  if (is_reachable(c)) prepare_integers(c, loop);
  if (path_resume(c, &floats)) prepare_floats(c, loop);
}

static void advance(const Context *c, int loop, Operand index) {
  slot_set(c, loop + NUMERIC_FOR_INDEX, index);
  slot_set(c, loop + NUMERIC_FOR_VARIABLE, index);
  path_jump(c, jump_arrival(c));
}

// Machine code that is entered in the middle of a loop has not built its FOR_PREPARE, and so does
// not know the step. If the bytecode loads a constant there, this requires the step to be that.
static void recall_step(const Context *c, int loop, uint32_t prepare_pc) {
  const JobFunction *function = c->frame->function;
  if (!allows(c, MAY_TRUST_FEEDBACK) || prepare_pc - 1 >= function->length) return;
  Instruction load = function->code[prepare_pc - 1];
  Operand step = slot_get(c, loop + NUMERIC_FOR_STEP);
  if (load.opcode != OP_LOAD_INTEGER || slot_of(c, load.a) != loop + NUMERIC_FOR_GIVEN_STEP) return;
  if (ir_is_constant(step.payload) || function->sites[prepare_pc].flags & SEEN_FLOATS) return;
  require(c, tag_is(c, step, TAG_INTEGER), EXIT_BAD_OPERAND);
  require(c, test_word(c, node_as_word(c, step.payload), IF_EQUAL, load.wide), EXIT_BAD_OPERAND);
  slot_at(c->builder->state, loop + NUMERIC_FOR_STEP)->payload = node_word(c, load.wide);
}

void build_for_loop(const Context *c) {
  int loop = slot_of(c, c->instruction.a);
  uint32_t prepare_pc = jump_target(c->frame->function->code, c->pc) - 1;
  recall_step(c, loop, prepare_pc);
  Operand step = slot_get(c, loop + NUMERIC_FOR_STEP);
  Node *index = slot_payload(c, loop + NUMERIC_FOR_INDEX),
       *last = slot_payload(c, loop + NUMERIC_FOR_LIMIT);
  // The step's tag says whether the loop counts in floats. It is unknown only if the code was
  // entered in the middle of the loop, or if FOR_PREPARE has code for both kinds.
  bool takes_floats = !allows(c, MAY_TRUST_FEEDBACK) || prepare_pc >= c->frame->function->length ||
                      c->frame->function->sites[prepare_pc].flags & SEEN_FLOATS ||
                      known_tag(c, step.tag) == TAG_FLOAT;
  Join floats = {0};
  if (path_branch_if_seen(c, takes_floats, tag_is_not(c, step, TAG_INTEGER), &floats,
                          EXIT_BAD_OPERAND)) {
    Node *current = node_as_word(c, index);
    Test is_last = {IF_EQUAL, current, node_as_word(c, last)};
    path_branch(c, is_last, next_instruction(c));
    advance(c, loop, integer(c, node_compute(c, IR_ADD, current, step.payload)));
  }
  if (!path_resume(c, &floats)) return;
  Node *stride = node_as_float(c, step.payload), *limit = node_as_float(c, last);
  Node *next = node_compute(c, IR_FLOAT_ADD, node_as_float(c, index), stride);
  branch_by_direction(c, stride, (Test){IF_FLOAT_NOT_LESS_EQUAL, next, limit},
                      (Test){IF_FLOAT_NOT_LESS_EQUAL, limit, next}, next_instruction(c));
  advance(c, loop, float_operand(c, next));
}

// ---- Generic ----

// A traversal keeps its position in the payload of the loop's closing value, if that is nil; see
// vm/generic_for.h. So a step need not look up the last key.
static void set_position(const Context *c, int loop, Node *position) {
  slot_set(c, loop + GENERIC_FOR_CLOSING, operand_tagged(c, TAG_NIL, position));
}

// To a hook, ITERATE_PREPARE and the ITERATE_CALL that it jumps to are one instruction. A path that
// arrives at the second is always counted, which can be undone, and announced, which cannot. So
// announcing code builds the first call here instead.
static void start_iterating(const Context *c) {
  if (!announces_events(c)) {
    countdown_refund(c);
    return path_jump(c, jump_arrival(c));
  }
  if (!is_reachable(c)) return;
  Context call = context_at(c, jump_target(c->frame->function->code, c->pc));
  call.is_announced = true;
  countdown_commit(c);
  build_counted_instruction(&call);
  path_jump(c, next_instruction(&call));
}

void build_iterate_prepare(const Context *c) {
  int loop = slot_of(c, c->instruction.a);
  if (DIALECT_LOOP_VARIABLE_IS_CONTROL) {
    Operand control = slot_get(c, loop + GENERIC_FOR_CLOSING);
    slot_set(c, loop + GENERIC_FOR_CLOSING, slot_get(c, loop + GENERIC_FOR_CONTROL));
    slot_set(c, loop + GENERIC_FOR_CONTROL, control);
  }
  Join closable = {0};
  path_branch_rarely(c, tag_is_not(c, slot_get(c, loop + GENERIC_FOR_CLOSING), TAG_NIL), &closable);
  set_position(c, loop, node_word(c, 0));
  start_iterating(c);
  if (path_resume(c, &closable)) build_operation(c);
  start_iterating(c);
}

static void yield_pair(const Context *c, int loop, Operand key, Operand value) {
  Operand pair[] = {key, value};
  for (int i = 0; i < c->instruction.c; i++) {
    slot_set(c, loop + GENERIC_FOR_VARIABLES + i, i < 2 ? pair[i] : operand_bare(c, TAG_NIL));
  }
  path_jump(c, next_instruction(c));
}

static void yield_nothing(const Context *c, int loop) {
  yield_pair(c, loop, operand_bare(c, TAG_NIL), operand_bare(c, TAG_NIL));
}

// Returns the first index from `start` whose cell has a value, and reads that value. Goes to
// `exhausted` if there is none before `end`.
static Node *find_value(const Context *c, Node *table, bool are_slots, Node *start, Node *end,
                        Operand *value, Join *exhausted) {
  Node *cells = are_slots ? table_slots(c, table) : table_array(c, table);
  Node *index = NODE(c, IR_NEXT, TYPE_WORD, cells, start, end, table);
  index->are_slots = are_slots;
  path_branch(c, (Test){IF_ABOVE_EQUAL, index, end}, exhausted);
  value->tag = node_read(c, cells_tag_address(c, cells, index), TYPE_WORD);
  value->payload = node_read(c, cells_payload_address(cells, index), TYPE_WORD);
  return index;
}

// Yields key 0 if it has a value, and otherwise goes on. Few tables have it, so the code for that
// is built only where a guard against the zero cell has failed, or cannot be made.
static void yield_zero_item(const Context *c, int loop, Node *table) {
  Test has_cell = table_has_flag(c, table, TABLE_HAS_ZERO_CELL);
  if (may_guess(c) && !c->fallback) return (void)require(c, test_negated(has_cell), EXIT_HAS_VALUE);
  Join found = {0}, absent = {0};
  path_branch_rarely(c, has_cell, &found);
  path_jump(c, &absent);
  if (path_resume(c, &found)) {
    Cell cell = zero_cell_of(c, table);
    path_branch(c, test_word(c, cell_read_tag(c, &cell), IF_EQUAL, TAG_NIL), &absent);
    Operand value = cell_read(c, &cell);
    set_position(c, loop, node_word(c, (int64_t)POSITION_IN_SLOTS));
    yield_pair(c, loop, operand_integer(c, 0), value);
  }
  path_resume(c, &absent);
}

// A step of `next`: through the array, to key 0, and then through the slots. A loop that starts
// from a key other than nil has no position, and fails a requirement.
static void traverse(const Context *c, int loop, Node *table) {
  Node *position = slot_payload(c, loop + GENERIC_FOR_CLOSING);
  Join started = {0}, past_array = {0}, in_slots = {0}, exhausted = {0};
  require(c, tag_is(c, slot_get(c, loop + GENERIC_FOR_CLOSING), TAG_NIL), EXIT_BUILTIN);
  path_branch(c, test_word(c, position, IF_NOT_EQUAL, 0), &started);
  require(c, tag_is(c, slot_get(c, loop + GENERIC_FOR_CONTROL), TAG_NIL), EXIT_BUILTIN);
  if (!path_resume(c, &started)) return;

  Node *slot_start = node_with(c, IR_ADD, position, -(int64_t)POSITION_IN_SLOTS);
  path_send_word_if(c, test_word(c, slot_start, IF_GREATER_EQUAL, 0), slot_start, &in_slots);
  Operand value;
  Node *index =
      find_value(c, table, false, position, table_array_length(c, table), &value, &past_array);
  Node *key = node_with(c, IR_ADD, index, 1);
  set_position(c, loop, key);
  yield_pair(c, loop, integer(c, key), value);

  if (path_resume(c, &past_array)) {
    yield_zero_item(c, loop, table);
    path_send_word(c, node_word(c, 0), &in_slots);
  }
  slot_start = path_receive_word(c, &in_slots);
  Node *shape = table_shape(c, table);
  Node *count = node_load(c, MEMBER(shape, Shape, count), ALIAS_DICTIONARY);
  index = find_value(c, table, true, slot_start, count, &value, &exhausted);
  _Static_assert(sizeof(Key) == 16, "a key's address is made with a scale of 8");
  Node *twice = node_compute(c, IR_ADD, index, index);
  Address payload = {shape, twice, 3, offsetof(Shape, keys) + offsetof(Key, as), sizeof(Payload)};
  Address tag = {shape, twice, 3, offsetof(Shape, keys) + offsetof(Key, check), sizeof(Tag)};
  Operand found = {node_read(c, tag, TYPE_WORD), node_read(c, payload, TYPE_WORD)};
  path_assume(c, tag_is_not(c, found, TAG_NIL));
  set_position(c, loop, node_with(c, IR_ADD, index, (int64_t)POSITION_IN_SLOTS + 1));
  yield_pair(c, loop, found, value);
  if (!path_resume(c, &exhausted)) return;
  // A blank only seems to be empty.
  require(c, test_negated(table_has_flag(c, table, TABLE_IS_BLANK)), EXIT_BUILTIN);
  yield_nothing(c, loop);
}

// The tag that `ipairs` has always given is required here and not where the item is used, so that
// the loop's header knows it.
static void require_expected_tag(const Context *c, Node *tag) {
  Tag expected = known_tag(c, tag) == TAG_UNKNOWN ? expected_tag(c) : TAG_UNKNOWN;
  if (expected != TAG_UNKNOWN && !c->fallback)
    require(c, test_word(c, tag, IF_EQUAL, expected), EXIT_WRONG_TYPE);
}

// A step of `ipairs`. Past the array, only a sparse table can have the next key. Few do, and a path
// that went round the loop with it would know less than the others, so that is built only if it
// must.
static void step_through_items(const Context *c, int loop, Node *table) {
  Operand control = slot_get(c, loop + GENERIC_FOR_CONTROL);
  if (!require(c, tag_is(c, control, TAG_INTEGER), EXIT_BUILTIN)) return;
  Node *index = control.payload, *key = node_with(c, IR_ADD, index, 1);
  Join outside = {0}, ended = {0};
  path_branch(c, (Test){IF_ABOVE_EQUAL, index, table_array_length(c, table)}, &outside);
  Cell cell = cell_of_item(c, table, index);
  path_branch(c, test_word(c, cell_read_tag(c, &cell), IF_EQUAL, TAG_NIL), &ended);
  require_expected_tag(c, cell_read_tag(c, &cell));
  yield_pair(c, loop, integer(c, key), cell_read(c, &cell));
  if (path_resume(c, &outside)) {
    Join sparse = {0};
    path_branch_rarely(c, table_has_flag(c, table, TABLE_IS_SPARSE), &sparse);
    path_branch_rarely(c, test_word(c, index, IF_LESS, 0), &sparse);
    path_jump(c, &ended);
    if (path_resume(c, &sparse)) {
      Operand item = operand_from_helper(c, HELPER(c, TABLE_GET_SPARSE, table, key));
      if (may_guess(c) && !c->fallback) require(c, tag_is(c, item, TAG_NIL), EXIT_HAS_VALUE);
      path_branch(c, tag_is(c, item, TAG_NIL), &ended);
      yield_pair(c, loop, integer(c, key), item);
    }
  }
  if (!path_resume(c, &ended)) return;
  require_no_metamethod(c, table, EVENT_INDEX);
  yield_nothing(c, loop);
}

// Builds a step of `next` or `ipairs` on the paths where that is the iterator.
static void iterate_inline(const Context *c, int loop, Builtin builtin, Join *others,
                           bool has_others) {
  Operand iterator = slot_get(c, loop + GENERIC_FOR_ITERATOR),
          subject = slot_get(c, loop + GENERIC_FOR_SUBJECT);
  Test is_other = {IF_NOT_EQUAL, iterator.payload, node_symbol(c, SYMBOL_BUILTIN, builtin)};
  path_branch_if_seen(c, has_others, tag_is_not(c, iterator, TAG_C_FUNCTION), others,
                      EXIT_WRONG_CALLEE);
  path_branch_if_seen(c, has_others, is_other, others, EXIT_WRONG_CALLEE);
  if (require(c, tag_is(c, subject, TAG_TABLE), EXIT_BUILTIN))
    (builtin == BUILTIN_NEXT ? traverse : step_through_items)(c, loop, subject.payload);
}

// Whether `next` is not among the site's callees, but could be called along with them.
static bool may_call_unseen_next(const Context *c) {
  bool calls_c = !allows(c, MAY_TRUST_FEEDBACK) || has_seen(c, SEEN_MANY_CALLEES);
  for (int i = 0; i < c->site->count; i++) {
    CalleeId callee = c->site->callees[i];
    if (callee == CALLEE_FIRST_BUILTIN + BUILTIN_NEXT) return false;
    calls_c |= callee != CALLEE_FIRST_BUILTIN + BUILTIN_IPAIRS_STEP &&
               callee_id_tag(callee) == TAG_C_FUNCTION;
  }
  return calls_c;
}

// Builds the steps of the iterators that need no call. The path goes on with the other callees, and
// `rest` is given the feedback that lists only them.
static void iterate_without_calls(const Context *c, int loop, JobSite *rest) {
  Join others = {0};
  // A call of `next` goes on from the last key, and the interpreter from its position. Those differ
  // if the loop adds keys, so machine code must not call it either.
  if (may_call_unseen_next(c)) iterate_inline(c, loop, BUILTIN_NEXT, &others, true);
  rest->count = 0;
  for (int i = 0; i < c->site->count; i++) {
    CalleeId callee = c->site->callees[i];
    if (callee != CALLEE_FIRST_BUILTIN + BUILTIN_NEXT &&
        callee != CALLEE_FIRST_BUILTIN + BUILTIN_IPAIRS_STEP) {
      rest->callees[rest->count++] = callee;
    } else if (path_resume(c, &others)) {
      bool has_others = rest->count || i + 1 < c->site->count || has_seen(c, SEEN_MANY_CALLEES);
      iterate_inline(c, loop, callee_id_builtin(callee), &others, has_others);
    }
  }
  path_resume(c, &others);
}

void build_iterate_call(const Context *c) {
  int loop = slot_of(c, c->instruction.a);
  // Where an inline step's requirements fail, the call is a better fallback than any other.
  Join called = {0};
  Context stepping = context_with_fallback(c, c->fallback ? &called : NULL);
  JobSite rest = *c->site;
  if (allows(c, MAY_HIDE_CALLS)) iterate_without_calls(&stepping, loop, &rest);
  if (!path_resume(c, &called)) return;

  // A call does not advance the position of a traversal, so that is dropped before it falls behind.
  Join closable = {0};
  path_branch(c, tag_is_not(c, slot_get(c, loop + GENERIC_FOR_CLOSING), TAG_NIL), &closable);
  slot_set_repeatably(c, loop + GENERIC_FOR_CLOSING, operand_tagged(c, TAG_NIL, node_word(c, 0)));
  path_resume(c, &closable);
  Context calling = *c;
  calling.site = &rest;
  dispatch_call(&calling, (Call){.caller = c,
                                 .slot = loop + GENERIC_FOR_VARIABLES,
                                 .argument_count = node_word(c, 2),
                                 .wanted = c->instruction.c});
}

void build_iterate_loop(const Context *c) {
  int loop = slot_of(c, c->instruction.a);
  path_branch(c, tag_is(c, slot_get(c, loop + GENERIC_FOR_VARIABLES), TAG_NIL),
              next_instruction(c));
  if (!DIALECT_LOOP_VARIABLE_IS_CONTROL) {
    slot_set(c, loop + GENERIC_FOR_CONTROL, slot_get(c, loop + GENERIC_FOR_VARIABLES));
  }
  path_jump(c, jump_arrival(c));
}
