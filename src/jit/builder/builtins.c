// The inline forms of the standard functions.
#include "jit/builder/builtins.h"

#include "jit/builder/arithmetic.h"
#include "jit/builder/calls.h"
#include "jit/builder/cells.h"
#include "jit/builder/comparisons.h"
#include "jit/builder/operands.h"
#include "jit/builder/returns.h"
#include "jit/builder/shapes.h"
#include "jit/builder/table_reads.h"
#include "jit/builder/table_writes.h"

static int argument_count(const Call *call) { return (int)call->argument_count->integer; }

static Operand argument(const Context *c, const Call *call, int index) {
  return index < argument_count(call) ? slot_get(c, call->slot + 1 + index)
                                      : operand_bare(c, TAG_NIL);
}

static bool expect(const Context *c, Test test) { return require(c, test, EXIT_BUILTIN); }

static Node *typed_argument(const Context *c, const Call *call, int index, Tag tag) {
  Operand value = argument(c, call, index);
  expect(c, tag_is(c, value, tag));
  return node_as_word(c, value.payload);
}

static void give_all(const Context *c, const Call *call, int count, const Operand *results) {
  for (int i = 0; i < count; i++) slot_set(c, call->slot + i, results[i]);
  deliver_results(call, call->slot, node_word(c, count));
}

static void give(const Context *c, const Call *call, Operand result) {
  give_all(c, call, 1, &result);
}

static void give_tagged(const Context *c, const Call *call, Tag tag, Node *payload) {
  give(c, call, operand_tagged(c, tag, payload));
}

// ---- The base library ----

static void inline_assert(const Context *c, const Call *call) {
  expect(c, test_truthy(c, argument(c, call, 0)));
  deliver_results(call, call->slot + 1, call->argument_count);
}

static void inline_type(const Context *c, const Call *call) {
  give_tagged(c, call, TAG_STRING, type_name_of(c, argument(c, call, 0)));
}

static void inline_select(const Context *c, const Call *call) {
  Operand selector = slot_get(c, call->slot + 1);
  Node *count = call->argument_count;
  if (ir_is_symbol(selector.payload, SYMBOL_STRING)) {
    Address first_byte = {selector.payload, NULL, 0, offsetof(String, bytes), 1};
    expect(c, test_word(c, node_load(c, first_byte, 0), IF_EQUAL, '#'));
    return give_tagged(c, call, TAG_INTEGER, node_with(c, IR_ADD, count, -1));
  }
  expect(c, tag_is(c, selector, TAG_INTEGER));
  Node *position = node_as_word(c, selector.payload);
  expect(c, test_word(c, position, IF_GREATER, 0));
  if (ir_is_constant(position) && ir_is_constant(count)) {
    int skipped = (int)MINIMUM(MAXIMUM(position->integer, 0), count->integer);
    return deliver_results(call, call->slot + 1 + skipped, node_with(c, IR_ADD, count, -skipped));
  }
  Join beyond = {0};
  slots_drop_dead(c, c->builder->state);
  slots_write(c, call->slot + 2, SLOT_LIMIT);
  path_branch_rarely(c, (Test){IF_GREATER_EQUAL, position, count}, &beyond);
  Address tag = slot_tag_address(c, call->slot + 1, sizeof(Tag));
  Address payload = slot_payload_address(c, call->slot + 1);
  tag.index = payload.index = node_with(c, IR_MULTIPLY, position, sizeof(Value));
  give(c, call, (Operand){node_read(c, tag, TYPE_WORD), node_read(c, payload, TYPE_WORD)});
  if (path_resume(c, &beyond)) give_all(c, call, 0, NULL);
}

static void give_iterator(const Context *c, const Call *call, Builtin step, Operand control) {
  Operand iterator = operand_tagged(c, TAG_C_FUNCTION, node_symbol(c, SYMBOL_BUILTIN, step));
  give_all(c, call, 3, (Operand[]){iterator, argument(c, call, 0), control});
}

static void inline_pairs(const Context *c, const Call *call) {
  require_no_metamethod(c, typed_argument(c, call, 0, TAG_TABLE), EVENT_PAIRS);
  give_iterator(c, call, BUILTIN_NEXT, operand_bare(c, TAG_NIL));
}

static void inline_ipairs(const Context *c, const Call *call) {
  give_iterator(c, call, BUILTIN_IPAIRS_STEP, operand_integer(c, 0));
}

static void inline_rawget(const Context *c, const Call *call) {
  Node *table = typed_argument(c, call, 0, TAG_TABLE);
  give(c, call, read_raw(c, table, argument(c, call, 1)));
}

static void inline_rawlen(const Context *c, const Call *call) {
  give_tagged(c, call, TAG_INTEGER, table_border(c, typed_argument(c, call, 0, TAG_TABLE)));
}

static void inline_getmetatable(const Context *c, const Call *call) {
  Node *table = typed_argument(c, call, 0, TAG_TABLE);
  require_no_metamethod(c, table, EVENT_METATABLE);
  Node *metatable = table_metatable(c, table);
  Join none = {0};
  path_branch(c, test_word(c, metatable, IF_EQUAL, 0), &none);
  give_tagged(c, call, TAG_TABLE, metatable);
  if (path_resume(c, &none)) give(c, call, operand_bare(c, TAG_NIL));
}

static void inline_setmetatable(const Context *c, const Call *call) {
  Node *table = typed_argument(c, call, 0, TAG_TABLE);
  Node *metatable = typed_argument(c, call, 1, TAG_TABLE);
  require_no_metamethod(c, table, EVENT_METATABLE);
  expect(c, test_negated(table_has_flag(c, table, TABLE_IS_GUARDED)));
  expect(c, test_word(c, metatable_events(c, metatable), IF_NO_BIT, EVENT_BIT(EVENT_GC)));
  Operand stored = operand_tagged(c, TAG_TABLE, metatable);
  node_write_payload(c, MEMBER(table, Table, metatable), stored);
  facts_forget(c, ALIAS_METATABLE, table);
  node_assume(c, MEMBER(table, Table, metatable), metatable, ALIAS_METATABLE);
  path_assume(c, test_word(c, metatable, IF_NOT_EQUAL, 0));
  write_barrier(c, table, stored, NULL);
  note_effect_on(c, table);
  give_tagged(c, call, TAG_TABLE, table);
}

// ---- math ----

static Node *float_argument(const Context *c, const Call *call, int index) {
  Operand value = argument(c, call, index);
  expect(c, test_is_number(c, value));
  return number_as_float(c, value, BOTH_SUBTYPES, false);
}

// Goes on where the first argument is an integer, and leaves the floats in `floats`.
static Operand split_subtypes(const Context *c, const Call *call, Join *floats) {
  Operand value = argument(c, call, 0);
  Join integers = {0};
  path_branch(c, tag_is(c, value, TAG_INTEGER), &integers);
  expect(c, tag_is(c, value, TAG_FLOAT));
  path_jump(c, floats);
  path_resume(c, &integers);
  return value;
}

// Where the result has had one subtype, so have the arguments.
static void expect_subtype_of_result(const Context *c, const Call *call) {
  Operand value = argument(c, call, 0);
  Tag tag = expected_tag(c);
  if (tag_is_number(tag) && known_tag(c, value.tag) == TAG_UNKNOWN) {
    require_tag(c, value, tag);
  }
}

static void round_number(const Context *c, const Call *call, bool is_ceiling) {
  Join floats = {0};
  Operand value = split_subtypes(c, call, &floats);
  give_tagged(c, call, TAG_INTEGER, value.payload);
  if (!path_resume(c, &floats)) return;
  give_tagged(c, call, TAG_INTEGER, float_rounded(c, node_as_float(c, value.payload), is_ceiling));
}

static void inline_math_floor(const Context *c, const Call *call) { round_number(c, call, false); }
static void inline_math_ceil(const Context *c, const Call *call) { round_number(c, call, true); }

static void inline_math_abs(const Context *c, const Call *call) {
  Join floats = {0};
  expect_subtype_of_result(c, call);
  Operand value = split_subtypes(c, call, &floats);
  if (is_reachable(c)) {
    Node *sign = node_with(c, IR_SHIFT_SIGNED, value.payload, 63);
    Node *flipped = node_compute(c, IR_XOR, value.payload, sign);
    give_tagged(c, call, TAG_INTEGER, node_compute(c, IR_SUBTRACT, flipped, sign));
  }
  if (!path_resume(c, &floats)) return;
  Node *mask = node_float(c, (Payload){.integer = INT64_MAX}.number);
  give_tagged(c, call, TAG_FLOAT,
              node_compute(c, IR_FLOAT_AND, node_as_float(c, value.payload), mask));
}

// The second argument wins only if it is strictly beyond the first.
static void choose_number(const Context *c, const Call *call, bool wants_greater) {
  Operand first = argument(c, call, 0), second = argument(c, call, 1);
  Operand lower = wants_greater ? first : second, upper = wants_greater ? second : first;
  Join others = {0}, first_wins = {0}, second_wins = {0};
  Outcomes outcomes = {&second_wins, &first_wins};
  path_branch(c, tag_is_not(c, first, TAG_INTEGER), &others);
  if (path_branch(c, tag_is_not(c, second, TAG_INTEGER), &others))
    decide(c, (Test){IF_LESS, lower.payload, upper.payload}, outcomes);
  if (path_resume(c, &others)) {
    Node *x = number_as_float(c, lower, BOTH_SUBTYPES, true),
         *y = number_as_float(c, upper, BOTH_SUBTYPES, true);
    decide(c, (Test){IF_FLOAT_LESS, x, y}, outcomes);
  }
  if (path_resume(c, &first_wins)) give(c, call, argument(c, call, 0));
  if (path_resume(c, &second_wins)) give(c, call, argument(c, call, 1));
}

static void inline_math_max(const Context *c, const Call *call) { choose_number(c, call, true); }
static void inline_math_min(const Context *c, const Call *call) { choose_number(c, call, false); }

static void inline_math_sqrt(const Context *c, const Call *call) {
  give_tagged(c, call, TAG_FLOAT, node_compute(c, IR_FLOAT_ROOT, float_argument(c, call, 0), NULL));
}

static void apply(const Context *c, const Call *call, Helper helper) {
  Node *number = float_argument(c, call, 0);
  give_tagged(c, call, TAG_FLOAT, node_helper(c, helper, 1, &number));
}

static void inline_math_sin(const Context *c, const Call *call) {
  apply(c, call, HELPER_FLOAT_SINE);
}
static void inline_math_cos(const Context *c, const Call *call) {
  apply(c, call, HELPER_FLOAT_COSINE);
}
static void inline_math_exp(const Context *c, const Call *call) {
  apply(c, call, HELPER_FLOAT_EXPONENT);
}
static void inline_math_log(const Context *c, const Call *call) {
  apply(c, call, HELPER_FLOAT_LOGARITHM);
}

// ---- string ----

static Node *one_byte_string(const Context *c, Node *code) {
  Node *strings = node_symbol(c, SYMBOL_TABLES, offsetof(HelperTables, byte_strings));
  return node_load(c, (Address){strings, code, 3, 0, sizeof(String *)}, 0);
}

static Node *byte_at(const Context *c, Node *string, Node *index) {
  return node_load(c, (Address){string, index, 0, offsetof(String, bytes), 1}, 0);
}

static void inline_string_len(const Context *c, const Call *call) {
  give_tagged(c, call, TAG_INTEGER, string_length(c, typed_argument(c, call, 0, TAG_STRING)));
}

static void inline_string_char(const Context *c, const Call *call) {
  Node *code = typed_argument(c, call, 0, TAG_INTEGER);
  expect(c, test_word(c, code, IF_BELOW, 256));
  give_tagged(c, call, TAG_STRING, one_byte_string(c, code));
}

static void inline_string_byte(const Context *c, const Call *call) {
  Node *string = typed_argument(c, call, 0, TAG_STRING), *length = string_length(c, string);
  Node *position =
      argument_count(call) > 1 ? typed_argument(c, call, 1, TAG_INTEGER) : node_word(c, 1);
  if (argument_count(call) > 2) {
    expect(c, (Test){IF_EQUAL, typed_argument(c, call, 2, TAG_INTEGER), position});
  }
  bool is_from_end = ir_is_constant(position) && position->integer < 0;
  Node *index =
      is_from_end ? node_compute(c, IR_ADD, length, position) : node_with(c, IR_ADD, position, -1);
  Test is_inside = {IF_BELOW, index, length};
  Join outside = {0};
  path_branch_if_seen(c, c->site->types & TAG_BIT(TAG_NIL) && !is_from_end, test_negated(is_inside),
                      &outside, c->site->types ? EXIT_NO_VALUE : EXIT_BUILTIN);
  give_tagged(c, call, TAG_INTEGER, byte_at(c, string, index));
  if (!path_resume(c, &outside)) return;
  expect(c, test_word(c, position, IF_GREATER, 0));
  give_all(c, call, 0, NULL);
}

static void inline_string_sub(const Context *c, const Call *call) {
  Node *string = typed_argument(c, call, 0, TAG_STRING);
  Node *first = typed_argument(c, call, 1, TAG_INTEGER);
  Node *last =
      argument_count(call) > 2 ? typed_argument(c, call, 2, TAG_INTEGER) : node_word(c, -1);
  Join longer = {0};
  if (first == last || !ir_is_constant(last) || (ir_is_constant(first) && last->integer > 0)) {
    Node *index = node_with(c, IR_ADD, first, -1);
    path_branch(c, (Test){IF_NOT_EQUAL, first, last}, &longer);
    path_branch_rarely(c, (Test){IF_ABOVE_EQUAL, index, string_length(c, string)}, &longer);
    give_tagged(c, call, TAG_STRING, one_byte_string(c, byte_at(c, string, index)));
  }
  if (!path_resume(c, &longer)) return;
  Node *part = HELPER(c, STRING_SUB, node_isolate(c), string, first, last);
  expect(c, test_word(c, part, IF_NOT_EQUAL, 0));
  give_tagged(c, call, TAG_STRING, part);
}

// ---- table ----

static Node *sequence_argument(const Context *c, const Call *call) {
  Node *table = typed_argument(c, call, 0, TAG_TABLE);
  require_no_metamethod(c, table, EVENT_LENGTH);
  return table;
}

static void inline_table_insert(const Context *c, const Call *call) {
  Node *table = sequence_argument(c, call);
  require_no_metamethod(c, table, EVENT_NEW_INDEX);
  append_item(c, table, table_border(c, table), argument(c, call, 1));
  give_all(c, call, 0, NULL);
}

static void inline_table_remove(const Context *c, const Call *call) {
  Node *table = sequence_argument(c, call), *border = table_border(c, table);
  Join empty = {0};
  expect(c, test_negated(table_has_flag(c, table, TABLE_IS_READ_ONLY | TABLE_IS_SPARSE)));
  path_branch_rarely(c, test_word(c, border, IF_EQUAL, 0), &empty);
  Node *index = node_with(c, IR_ADD, border, -1);
  Cell cell = cell_of_item(c, table, index);
  Operand removed = cell_read(c, &cell);
  cell_write(c, &cell, operand_bare(c, TAG_NIL));
  give(c, call, removed);
  if (!path_resume(c, &empty)) return;
  // Removing from an empty sequence takes what key 0 has.
  expect(c, test_word(c, table_metatable(c, table), IF_EQUAL, 0));
  Operand at_zero = read_raw(c, table, operand_integer(c, 0));
  expect(c, tag_is(c, at_zero, TAG_NIL));
  give(c, call, operand_bare(c, TAG_NIL));
}

// ---- Which calls have one ----

enum { ANY_NUMBER = SLOT_LIMIT };

static const struct {
  void (*build)(const Context *c, const Call *call);
  int fewest_arguments;
  int most_arguments;
} forms[BUILTIN_COUNT] = {
    [BUILTIN_ASSERT] = {inline_assert, 1, ANY_NUMBER},
    [BUILTIN_TYPE] = {inline_type, 1, ANY_NUMBER},
    [BUILTIN_SELECT] = {inline_select, 1, ANY_NUMBER},
    [BUILTIN_PAIRS] = {inline_pairs, 1, ANY_NUMBER},
    [BUILTIN_IPAIRS] = {inline_ipairs, 1, ANY_NUMBER},
    [BUILTIN_RAWGET] = {inline_rawget, 2, 2},
    [BUILTIN_RAWLEN] = {inline_rawlen, 1, 1},
    [BUILTIN_GETMETATABLE] = {inline_getmetatable, 1, 1},
    [BUILTIN_SETMETATABLE] = {inline_setmetatable, 2, 2},
    [BUILTIN_PCALL] = {call_protected, 1, ANY_NUMBER},
    [BUILTIN_MATH_ABS] = {inline_math_abs, 1, 1},
    [BUILTIN_MATH_CEIL] = {inline_math_ceil, 1, 1},
    [BUILTIN_MATH_FLOOR] = {inline_math_floor, 1, 1},
    [BUILTIN_MATH_MAX] = {inline_math_max, 2, 2},
    [BUILTIN_MATH_MIN] = {inline_math_min, 2, 2},
    [BUILTIN_MATH_SQRT] = {inline_math_sqrt, 1, 1},
    [BUILTIN_MATH_SIN] = {inline_math_sin, 1, 1},
    [BUILTIN_MATH_COS] = {inline_math_cos, 1, 1},
    [BUILTIN_MATH_EXP] = {inline_math_exp, 1, 1},
    [BUILTIN_MATH_LOG] = {inline_math_log, 1, 1},
    [BUILTIN_STRING_BYTE] = {inline_string_byte, 1, 3},
    [BUILTIN_STRING_CHAR] = {inline_string_char, 1, 1},
    [BUILTIN_STRING_LEN] = {inline_string_len, 1, 1},
    [BUILTIN_STRING_SUB] = {inline_string_sub, 2, 3},
    [BUILTIN_TABLE_INSERT] = {inline_table_insert, 2, 2},
    [BUILTIN_TABLE_REMOVE] = {inline_table_remove, 1, 1},
};

static bool has_first_argument(const Context *c, const Call *call) {
  if (ir_is_constant(call->argument_count)) return argument_count(call) > 0;
  return c->builder->state->open_first > call->slot + 1;
}

// `select` needs no count, but with a variable one gives one result at most.
static bool select_fits(const Context *c, const Call *call) {
  const Node *selector = slot_payload(c, call->slot + 1);
  return ir_is_symbol(selector, SYMBOL_STRING) || call->wanted == 1 ||
         (ir_is_constant(selector) && ir_is_constant(call->argument_count));
}

bool builtin_fits(const Context *c, Builtin builtin, const Call *call) {
  if (builtin == BUILTIN_PCALL) return has_first_argument(c, call);
  if (builtin == BUILTIN_SELECT) return has_first_argument(c, call) && select_fits(c, call);
  return forms[builtin].build && ir_is_constant(call->argument_count) &&
         argument_count(call) >= forms[builtin].fewest_arguments &&
         argument_count(call) <= forms[builtin].most_arguments;
}

void inline_builtin(const Context *c, Builtin builtin, const Call *call) {
  forms[builtin].build(c, call);
}
