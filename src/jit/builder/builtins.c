// The inline forms of the standard functions. Each takes the common arguments, and requires them.
#include "jit/builder/instructions.h"

static int argument_count(const Call *call) { return (int)call->argument_count->integer; }

static Operand argument(Builder *b, const Call *call, int index) {
  return index < argument_count(call) ? slot_get(b, call->slot + 1 + index)
                                      : operand_bare(b, TAG_NIL);
}

static void expect(Builder *b, Test test) { require(b, test, EXIT_BUILTIN); }

static Node *typed_argument(Builder *b, const Call *call, int index, Tag tag) {
  Operand value = argument(b, call, index);
  expect(b, tag_is(b, value, tag));
  return node_as_word(b, value.payload);
}

static void give_all(Builder *b, const Call *call, int count, const Operand *results) {
  for (int i = 0; i < count; i++) slot_set(b, call->slot + i, results[i]);
  deliver_results(b, call, call->slot, node_word(b, count));
}

static void give(Builder *b, const Call *call, Operand result) { give_all(b, call, 1, &result); }

static void give_tagged(Builder *b, const Call *call, Tag tag, Node *payload) {
  give(b, call, operand_tagged(b, tag, payload));
}

// ---- The base library ----

static void inline_assert(Builder *b, const Call *call) {
  expect(b, test_truthy(b, argument(b, call, 0)));
  deliver_results(b, call, call->slot + 1, call->argument_count);
}

static void inline_type(Builder *b, const Call *call) {
  give_tagged(b, call, TAG_STRING, type_name_of(b, argument(b, call, 0)));
}

static void inline_select(Builder *b, const Call *call) {
  Operand selector = slot_get(b, call->slot + 1);
  Node *count = call->argument_count;
  if (ir_is_symbol(selector.payload, SYMBOL_STRING)) {
    Address first_byte = {selector.payload, NULL, 0, offsetof(String, bytes), 1};
    expect(b, test_word(b, node_load(b, first_byte, 0), IF_EQUAL, '#'));
    return give_tagged(b, call, TAG_INTEGER, node_with(b, IR_ADD, count, -1));
  }
  expect(b, tag_is(b, selector, TAG_INTEGER));
  Node *position = node_as_word(b, selector.payload);
  expect(b, test_word(b, position, IF_GREATER, 0));
  if (ir_is_constant(position) && ir_is_constant(count)) {
    int skipped = (int)MINIMUM(MAXIMUM(position->integer, 0), count->integer);
    return deliver_results(b, call, call->slot + 1 + skipped,
                           node_with(b, IR_ADD, count, -skipped));
  }
  Join beyond = {0};
  slots_drop_dead(b, b->state, b->frame->pc);
  slots_write(b, call->slot + 2, SLOT_LIMIT);
  path_branch_rarely(b, (Test){IF_GREATER_EQUAL, position, count}, &beyond);
  Address tag = slot_tag_address(b, call->slot + 1, sizeof(Tag));
  Address payload = slot_payload_address(b, call->slot + 1);
  tag.index = payload.index = node_with(b, IR_MULTIPLY, position, sizeof(Value));
  give(b, call, (Operand){node_read(b, tag, TYPE_WORD), node_read(b, payload, TYPE_WORD)});
  if (path_resume(b, &beyond)) give_all(b, call, 0, NULL);
}

static void give_iterator(Builder *b, const Call *call, Builtin step, Operand control) {
  Operand iterator = operand_tagged(b, TAG_C_FUNCTION, node_symbol(b, SYMBOL_BUILTIN, step));
  give_all(b, call, 3, (Operand[]){iterator, argument(b, call, 0), control});
}

static void inline_pairs(Builder *b, const Call *call) {
  require_no_metamethod(b, typed_argument(b, call, 0, TAG_TABLE), EVENT_PAIRS);
  give_iterator(b, call, BUILTIN_NEXT, operand_bare(b, TAG_NIL));
}

static void inline_ipairs(Builder *b, const Call *call) {
  give_iterator(b, call, BUILTIN_IPAIRS_STEP, operand_integer(b, 0));
}

static void inline_rawget(Builder *b, const Call *call) {
  Node *table = typed_argument(b, call, 0, TAG_TABLE);
  give(b, call, read_raw(b, table, argument(b, call, 1)));
}

static void inline_rawlen(Builder *b, const Call *call) {
  give_tagged(b, call, TAG_INTEGER, table_border(b, typed_argument(b, call, 0, TAG_TABLE)));
}

static void inline_getmetatable(Builder *b, const Call *call) {
  Node *table = typed_argument(b, call, 0, TAG_TABLE);
  require_no_metamethod(b, table, EVENT_METATABLE);
  Node *metatable = table_metatable(b, table);
  Join none = {0};
  path_branch(b, test_word(b, metatable, IF_EQUAL, 0), &none);
  give_tagged(b, call, TAG_TABLE, metatable);
  if (path_resume(b, &none)) give(b, call, operand_bare(b, TAG_NIL));
}

static void inline_setmetatable(Builder *b, const Call *call) {
  Node *table = typed_argument(b, call, 0, TAG_TABLE);
  Node *metatable = typed_argument(b, call, 1, TAG_TABLE);
  require_no_metamethod(b, table, EVENT_METATABLE);
  expect(b, test_negated(table_has_flag(b, table, TABLE_IS_GUARDED)));
  expect(b, test_word(b, metatable_events(b, metatable), IF_NO_BIT, EVENT_BIT(EVENT_GC)));
  Operand stored = operand_tagged(b, TAG_TABLE, metatable);
  node_write_payload(b, MEMBER(table, Table, metatable), stored);
  facts_forget(b, ALIAS_METATABLE, table);
  node_assume(b, MEMBER(table, Table, metatable), metatable, ALIAS_METATABLE);
  path_assume(b, test_word(b, metatable, IF_NOT_EQUAL, 0));
  write_barrier(b, table, stored, NULL);
  note_effect_on(b, table);
  give_tagged(b, call, TAG_TABLE, table);
}

// ---- math ----

static Node *float_argument(Builder *b, const Call *call, int index) {
  Operand value = argument(b, call, index);
  expect(b, test_is_number(b, value));
  return number_as_float(b, value, TAG_BIT(TAG_INTEGER) | TAG_BIT(TAG_FLOAT), false);
}

// Goes on where the first argument is an integer, and leaves the floats in `floats`.
static Operand split_subtypes(Builder *b, const Call *call, Join *floats) {
  Operand value = argument(b, call, 0);
  Join integers = {0};
  path_branch(b, tag_is(b, value, TAG_INTEGER), &integers);
  expect(b, tag_is(b, value, TAG_FLOAT));
  path_jump(b, floats);
  path_resume(b, &integers);
  return value;
}

// Where the result has had one subtype, so have the arguments.
static void expect_subtype_of_result(Builder *b, const Call *call) {
  Operand value = argument(b, call, 0);
  Tag tag = expected_tag(b);
  if (tag_is_number(tag) && operand_known_tag(b, value) == TAG_UNRESOLVED) {
    require_tag(b, value, tag);
  }
}

static void round_number(Builder *b, const Call *call, bool is_ceiling) {
  Join floats = {0};
  Operand value = split_subtypes(b, call, &floats);
  give_tagged(b, call, TAG_INTEGER, value.payload);
  if (!path_resume(b, &floats)) return;
  give_tagged(b, call, TAG_INTEGER, float_rounded(b, node_as_float(b, value.payload), is_ceiling));
}

static void inline_math_floor(Builder *b, const Call *call) { round_number(b, call, false); }
static void inline_math_ceil(Builder *b, const Call *call) { round_number(b, call, true); }

static void inline_math_abs(Builder *b, const Call *call) {
  Join floats = {0};
  expect_subtype_of_result(b, call);
  Operand value = split_subtypes(b, call, &floats);
  if (is_reachable(b)) {
    Node *sign = node_with(b, IR_SHIFT_SIGNED, value.payload, 63);
    Node *flipped = node_compute(b, IR_XOR, value.payload, sign);
    give_tagged(b, call, TAG_INTEGER, node_compute(b, IR_SUBTRACT, flipped, sign));
  }
  if (!path_resume(b, &floats)) return;
  Node *mask = node_float(b, (Payload){.integer = INT64_MAX}.number);
  give_tagged(b, call, TAG_FLOAT,
              node_compute(b, IR_FLOAT_AND, node_as_float(b, value.payload), mask));
}

// The second argument wins only if it is strictly beyond the first.
static void choose_number(Builder *b, const Call *call, bool wants_greater) {
  Operand first = argument(b, call, 0), second = argument(b, call, 1);
  Operand lower = wants_greater ? first : second, upper = wants_greater ? second : first;
  Join others = {0}, first_wins = {0}, second_wins = {0};
  Outcomes outcomes = {&second_wins, &first_wins};
  path_branch(b, tag_is_not(b, first, TAG_INTEGER), &others);
  path_branch(b, tag_is_not(b, second, TAG_INTEGER), &others);
  if (is_reachable(b)) decide(b, (Test){IF_LESS, lower.payload, upper.payload}, outcomes);
  if (path_resume(b, &others)) {
    TagSet subtypes = TAG_BIT(TAG_INTEGER) | TAG_BIT(TAG_FLOAT);
    Node *x = number_as_float(b, lower, subtypes, true),
         *y = number_as_float(b, upper, subtypes, true);
    decide(b, (Test){IF_FLOAT_LESS, x, y}, outcomes);
  }
  if (path_resume(b, &first_wins)) give(b, call, argument(b, call, 0));
  if (path_resume(b, &second_wins)) give(b, call, argument(b, call, 1));
}

static void inline_math_max(Builder *b, const Call *call) { choose_number(b, call, true); }
static void inline_math_min(Builder *b, const Call *call) { choose_number(b, call, false); }

static void inline_math_sqrt(Builder *b, const Call *call) {
  give_tagged(b, call, TAG_FLOAT, node_compute(b, IR_FLOAT_ROOT, float_argument(b, call, 0), NULL));
}

static void apply(Builder *b, const Call *call, Helper helper) {
  Node *number = float_argument(b, call, 0);
  give_tagged(b, call, TAG_FLOAT, node_helper(b, helper, 1, &number));
}

static void inline_math_sin(Builder *b, const Call *call) { apply(b, call, HELPER_FLOAT_SINE); }
static void inline_math_cos(Builder *b, const Call *call) { apply(b, call, HELPER_FLOAT_COSINE); }
static void inline_math_exp(Builder *b, const Call *call) { apply(b, call, HELPER_FLOAT_EXPONENT); }
static void inline_math_log(Builder *b, const Call *call) {
  apply(b, call, HELPER_FLOAT_LOGARITHM);
}

// ---- string ----

static Node *one_byte_string(Builder *b, Node *code) {
  Node *strings = node_symbol(b, SYMBOL_TABLES, offsetof(HelperTables, byte_strings));
  return node_load(b, (Address){strings, code, 3, 0, sizeof(String *)}, 0);
}

static Node *byte_at(Builder *b, Node *string, Node *index) {
  return node_load(b, (Address){string, index, 0, offsetof(String, bytes), 1}, 0);
}

static void inline_string_len(Builder *b, const Call *call) {
  give_tagged(b, call, TAG_INTEGER, string_length(b, typed_argument(b, call, 0, TAG_STRING)));
}

static void inline_string_char(Builder *b, const Call *call) {
  Node *code = typed_argument(b, call, 0, TAG_INTEGER);
  expect(b, test_word(b, code, IF_BELOW, 256));
  give_tagged(b, call, TAG_STRING, one_byte_string(b, code));
}

static void inline_string_byte(Builder *b, const Call *call) {
  Node *string = typed_argument(b, call, 0, TAG_STRING), *length = string_length(b, string);
  Node *position =
      argument_count(call) > 1 ? typed_argument(b, call, 1, TAG_INTEGER) : node_word(b, 1);
  if (argument_count(call) > 2) {
    expect(b, (Test){IF_EQUAL, typed_argument(b, call, 2, TAG_INTEGER), position});
  }
  bool is_from_end = ir_is_constant(position) && position->integer < 0;
  Node *index =
      is_from_end ? node_compute(b, IR_ADD, length, position) : node_with(b, IR_ADD, position, -1);
  Test is_inside = {IF_BELOW, index, length};
  Join outside = {0};
  path_branch_if_seen(b, b->site.types & TAG_BIT(TAG_NIL) && !is_from_end, test_negated(is_inside),
                      &outside, b->site.types ? EXIT_NO_VALUE : EXIT_BUILTIN);
  give_tagged(b, call, TAG_INTEGER, byte_at(b, string, index));
  if (!path_resume(b, &outside)) return;
  expect(b, test_word(b, position, IF_GREATER, 0));
  give_all(b, call, 0, NULL);
}

static void inline_string_sub(Builder *b, const Call *call) {
  Node *string = typed_argument(b, call, 0, TAG_STRING);
  Node *first = typed_argument(b, call, 1, TAG_INTEGER);
  Node *last =
      argument_count(call) > 2 ? typed_argument(b, call, 2, TAG_INTEGER) : node_word(b, -1);
  Join longer = {0};
  if (first == last || !ir_is_constant(last) || (ir_is_constant(first) && last->integer > 0)) {
    Node *index = node_with(b, IR_ADD, first, -1);
    path_branch(b, (Test){IF_NOT_EQUAL, first, last}, &longer);
    path_branch_rarely(b, (Test){IF_ABOVE_EQUAL, index, string_length(b, string)}, &longer);
    give_tagged(b, call, TAG_STRING, one_byte_string(b, byte_at(b, string, index)));
  }
  if (!path_resume(b, &longer)) return;
  Node *part = HELPER(b, STRING_SUB, node_isolate(b), string, first, last);
  expect(b, test_word(b, part, IF_NOT_EQUAL, 0));
  give_tagged(b, call, TAG_STRING, part);
}

// ---- table ----

static Node *sequence_argument(Builder *b, const Call *call) {
  Node *table = typed_argument(b, call, 0, TAG_TABLE);
  require_no_metamethod(b, table, EVENT_LENGTH);
  return table;
}

static void inline_table_insert(Builder *b, const Call *call) {
  Node *table = sequence_argument(b, call);
  require_no_metamethod(b, table, EVENT_NEW_INDEX);
  append_item(b, table, table_border(b, table), argument(b, call, 1));
  give_all(b, call, 0, NULL);
}

static void inline_table_remove(Builder *b, const Call *call) {
  Node *table = sequence_argument(b, call), *border = table_border(b, table);
  Join empty = {0};
  expect(b, test_negated(table_has_flag(b, table, TABLE_IS_READ_ONLY | TABLE_IS_SPARSE)));
  path_branch_rarely(b, test_word(b, border, IF_EQUAL, 0), &empty);
  Node *index = node_with(b, IR_ADD, border, -1);
  Cell cell = cell_of_item(b, table, index);
  Operand removed = cell_read(b, &cell);
  cell_write(b, &cell, operand_bare(b, TAG_NIL));
  give(b, call, removed);
  if (!path_resume(b, &empty)) return;
  // Removing from an empty sequence takes what key 0 has.
  expect(b, test_word(b, table_metatable(b, table), IF_EQUAL, 0));
  Operand at_zero = read_raw(b, table, operand_integer(b, 0));
  expect(b, tag_is(b, at_zero, TAG_NIL));
  give(b, call, operand_bare(b, TAG_NIL));
}

// ---- Which calls have one ----

enum { ANY_NUMBER = SLOT_LIMIT };

static const struct {
  void (*build)(Builder *b, const Call *call);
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

static bool has_first_argument(const Builder *b, const Call *call) {
  if (ir_is_constant(call->argument_count)) return argument_count(call) > 0;
  return b->state->open_first > call->slot + 1;
}

// `select` needs no count, but with a variable one gives one result at most.
static bool select_fits(Builder *b, const Call *call) {
  const Node *selector = slot_payload(b, call->slot + 1);
  return ir_is_symbol(selector, SYMBOL_STRING) || call->wanted == 1 ||
         (ir_is_constant(selector) && ir_is_constant(call->argument_count));
}

bool builtin_fits(Builder *b, Builtin builtin, const Call *call) {
  if (builtin == BUILTIN_PCALL) return has_first_argument(b, call);
  if (builtin == BUILTIN_SELECT) return has_first_argument(b, call) && select_fits(b, call);
  return forms[builtin].build && ir_is_constant(call->argument_count) &&
         argument_count(call) >= forms[builtin].fewest_arguments &&
         argument_count(call) <= forms[builtin].most_arguments;
}

void inline_builtin(Builder *b, Builtin builtin, const Call *call) {
  forms[builtin].build(b, call);
}
