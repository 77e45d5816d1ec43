// The inline forms, by library. Each reads like the function's rule: it requires whatever else it
// needs of its arguments, and then gives its results. A case that it leaves out is not wrong, only
// slower, because a failed requirement ends in a call of the ordinary function.
#include "jit/builder/builtins.h"

#include "base/dialect.h"
#include "jit/builder/arithmetic.h"
#include "jit/builder/bit_forms.h"
#include "jit/builder/buffer_forms.h"
#include "jit/builder/calls.h"
#include "jit/builder/cells.h"
#include "jit/builder/comparisons.h"
#include "jit/builder/foreign_calls.h"
#include "jit/builder/metatables.h"
#include "jit/builder/operands.h"
#include "jit/builder/returns.h"
#include "jit/builder/shapes.h"
#include "jit/builder/table_reads.h"
#include "jit/builder/table_writes.h"

// The unboxed argument for a parameter that is not a Value. They are numbered from 0.
static Node *unboxed(const DirectCall *direct, int index) {
  assert(index < direct->taken_count);
  return direct->arguments[index].payload;
}

// The same for an integer that may be missing.
static Node *optional_integer(const Context *c, const DirectCall *direct, int index,
                              int64_t otherwise) {
  return index < direct->taken_count ? unboxed(direct, index) : node_word(c, otherwise);
}

// ---- The base library ----

static void inline_assert(const Context *c, const DirectCall *direct) {
  const Call *call = direct->call;
  direct_require(c, direct, test_truthy(c, direct->arguments[0]));
  deliver_results(call, call->slot + 1, call->argument_count);
}

static void inline_type(const Context *c, const DirectCall *direct) {
  give_unboxed(c, direct, type_name_of(c, direct->call, direct->arguments[0]));
}

static void inline_tonumber(const Context *c, const DirectCall *direct) {
  if (tag_is_number(known_tag(c, direct->arguments[0].tag)))
    return give_value(c, direct, direct->arguments[0]);
  give_result_of_helper(c, direct, HELPER_TO_NUMBER);
}

static void inline_pcall(const Context *c, const DirectCall *direct) {
  call_protected(c, direct->call);
}

// The form can count the arguments, or drop a known number from a known list. Otherwise it fetches
// one argument from the stack, which is right only if no more results are wanted.
static bool select_fits(const Context *c, const Call *call) {
  const Node *selector = slot_payload(c, call->slot + 1);
  return ir_is_symbol(selector, SYMBOL_STRING) || call->wanted == 1 ||
         (ir_is_constant(selector) && ir_is_constant(call->argument_count));
}

static void select_from_stack(const Context *c, const DirectCall *direct, Node *position) {
  const Call *call = direct->call;
  Join beyond = {0};
  slots_drop_dead(c, c->builder->state);
  slots_write(c, call->slot + 2, SLOT_LIMIT);
  path_branch_rarely(c, (Test){IF_GREATER_EQUAL, position, call->argument_count}, &beyond);
  Address tag = slot_tag_address(c, call->slot + 1, sizeof(Tag));
  Address payload = slot_payload_address(c, call->slot + 1);
  tag.index = payload.index = node_with(c, IR_MULTIPLY, position, sizeof(Value));
  give_value(c, direct, (Operand){node_read(c, tag, TYPE_WORD), node_read(c, payload, TYPE_WORD)});
  if (path_resume(c, &beyond)) give_nothing(c, direct);
}

static void inline_select(const Context *c, const DirectCall *direct) {
  const Call *call = direct->call;
  Operand selector = direct->arguments[0];
  Node *count = call->argument_count;
  if (ir_is_symbol(selector.payload, SYMBOL_STRING)) {
    Address first_byte = {selector.payload, NULL, 0, offsetof(String, bytes), 1};
    direct_require(c, direct, test_word(c, node_load(c, first_byte, 0), IF_EQUAL, '#'));
    return give_value(c, direct, operand_tagged(c, TAG_INTEGER, node_with(c, IR_ADD, count, -1)));
  }
  direct_require(c, direct, tag_is(c, selector, TAG_INTEGER));
  Node *position = node_as_word(c, selector.payload);
  direct_require(c, direct, test_word(c, position, IF_GREATER, 0));
  if (!ir_is_constant(position) || !ir_is_constant(count)) {
    return select_from_stack(c, direct, position);
  }
  int skipped = (int)MINIMUM(MAXIMUM(position->integer, 0), count->integer);
  deliver_results(call, call->slot + 1 + skipped, node_with(c, IR_ADD, count, -skipped));
}

static void give_iterator(const Context *c, const DirectCall *direct, Builtin step, Operand control,
                          int count) {
  Operand iterator = operand_tagged(c, TAG_C_FUNCTION, node_symbol(c, SYMBOL_BUILTIN, step));
  Operand closing = operand_bare(c, TAG_NIL);
  give_values(c, direct, count, (Operand[]){iterator, direct->arguments[0], control, closing});
}

static void inline_pairs(const Context *c, const DirectCall *direct) {
  require_no_metamethod(c, unboxed(direct, 0), EVENT_PAIRS);
  give_iterator(c, direct, BUILTIN_NEXT, operand_bare(c, TAG_NIL), DIALECT_PAIRS_RESULT_COUNT);
}

static void inline_ipairs(const Context *c, const DirectCall *direct) {
  give_iterator(c, direct, BUILTIN_IPAIRS_STEP, operand_integer(c, 0), 3);
}

// Only the ordinary function can fill a blank.
static void require_contents(const Context *c, const DirectCall *direct) {
  direct_require(c, direct, test_negated(table_has_flag(c, unboxed(direct, 0), TABLE_IS_BLANK)));
}

static void inline_rawget(const Context *c, const DirectCall *direct) {
  require_contents(c, direct);
  Operand key = operand_refine(c, direct->arguments[1]);
  give_value(c, direct, read_raw(c, unboxed(direct, 0), key));
}

static void inline_rawlen(const Context *c, const DirectCall *direct) {
  require_contents(c, direct);
  give_unboxed(c, direct, table_border(c, unboxed(direct, 0)));
}

// ---- math ----

// Goes on where the first argument is an integer, and leaves the floats in `floats`.
static Operand split_subtypes(const Context *c, const DirectCall *direct, Join *floats) {
  Operand value = direct->arguments[0];
  Join integers = {0};
  path_branch(c, tag_is(c, value, TAG_INTEGER), &integers);
  direct_require(c, direct, tag_is(c, value, TAG_FLOAT));
  path_jump(c, floats);
  path_resume(c, &integers);
  return value;
}

static void round_number(const Context *c, const DirectCall *direct, bool is_ceiling) {
  Join floats = {0};
  Operand value = split_subtypes(c, direct, &floats);
  give_unboxed(c, direct, value.payload);
  if (!path_resume(c, &floats)) return;
  give_unboxed(c, direct, float_rounded(c, node_as_float(c, value.payload), is_ceiling));
}

static void inline_math_floor(const Context *c, const DirectCall *direct) {
  round_number(c, direct, false);
}

static void inline_math_ceil(const Context *c, const DirectCall *direct) {
  round_number(c, direct, true);
}

static void inline_math_abs(const Context *c, const DirectCall *direct) {
  // A call's feedback has no tags of arguments, but here the result has the argument's.
  Tag expected = expected_tag(c);
  if (tag_is_number(expected) && known_tag(c, direct->arguments[0].tag) == TAG_UNKNOWN) {
    require_tag(c, direct->arguments[0], expected);
  }
  Join floats = {0};
  Operand value = split_subtypes(c, direct, &floats);
  // With `sign` all ones for a negative integer, (x ^ sign) - sign negates just those.
  Node *sign = node_with(c, IR_SHIFT_SIGNED, value.payload, 63);
  Node *flipped = node_compute(c, IR_XOR, value.payload, sign);
  give_value(c, direct,
             operand_tagged(c, TAG_INTEGER, node_compute(c, IR_SUBTRACT, flipped, sign)));
  if (!path_resume(c, &floats)) return;
  Node *all_but_sign = node_float(c, (Payload){.integer = INT64_MAX}.number);
  Node *magnitude = node_compute(c, IR_FLOAT_AND, node_as_float(c, value.payload), all_but_sign);
  give_value(c, direct, operand_tagged(c, TAG_FLOAT, magnitude));
}

// The second argument wins only if it is strictly beyond the first. The winner keeps its subtype.
static void choose_number(const Context *c, const DirectCall *direct, bool wants_greater) {
  Operand first = direct->arguments[0], second = direct->arguments[1];
  Operand lower = wants_greater ? first : second, upper = wants_greater ? second : first;
  Join others = {0}, first_wins = {0}, second_wins = {0};
  Outcomes outcomes = {&second_wins, &first_wins};
  path_branch(c, tag_is_not(c, first, TAG_INTEGER), &others);
  if (path_branch(c, tag_is_not(c, second, TAG_INTEGER), &others)) {
    Test second_is_beyond = {IF_LESS, lower.payload, upper.payload};
    Node *winner = test_select(c, second_is_beyond, second.payload, first.payload);
    give_value(c, direct, operand_tagged(c, TAG_INTEGER, winner));
  }
  if (path_resume(c, &others)) {
    Node *x = number_as_float(c, lower, BOTH_SUBTYPES, true),
         *y = number_as_float(c, upper, BOTH_SUBTYPES, true);
    decide(c, (Test){IF_FLOAT_LESS, x, y}, outcomes);
  }
  if (path_resume(c, &first_wins)) give_value(c, direct, operand_refine(c, first));
  if (path_resume(c, &second_wins)) give_value(c, direct, operand_refine(c, second));
}

static void inline_math_max(const Context *c, const DirectCall *direct) {
  choose_number(c, direct, true);
}

static void inline_math_min(const Context *c, const DirectCall *direct) {
  choose_number(c, direct, false);
}

static void inline_math_random(const Context *c, const DirectCall *direct) {
  int count = direct->taken_count;
  Operand drawn;
  if (count == 0) {
    drawn = operand_tagged(c, TAG_FLOAT, HELPER(c, RANDOM_FLOAT, node_isolate(c)));
  } else {
    Node *least = count == 2 ? unboxed(direct, 0) : node_word(c, 1);
    Node *greatest = unboxed(direct, count - 1);
    direct_require(c, direct, (Test){IF_LESS_EQUAL, least, greatest});
    drawn =
        operand_tagged(c, TAG_INTEGER, HELPER(c, RANDOM_INTEGER, node_isolate(c), least, greatest));
  }
  note_effect(c);
  give_value(c, direct, drawn);
}

static void inline_math_sqrt(const Context *c, const DirectCall *direct) {
  give_unboxed(c, direct, node_compute(c, IR_FLOAT_ROOT, unboxed(direct, 0), NULL));
}

// ---- string ----

// All 256 strings of one byte always exist.
static Node *one_byte_string(const Context *c, Node *code) {
  Node *strings = node_symbol(c, SYMBOL_TABLES, offsetof(HelperTables, byte_strings));
  return node_load(c, (Address){strings, code, 3, 0, sizeof(String *)}, 0);
}

static Node *byte_at(const Context *c, Node *string, Node *index) {
  Join views = {0}, done = {0};
  path_branch_rarely(c, test_is_view(c, string), &views);
  path_send_word(c, node_load(c, (Address){string, index, 0, offsetof(String, bytes), 1}, 0),
                 &done);
  if (path_resume(c, &views)) {
    Node *bytes = node_load(c, MEMBER(string, StringView, bytes), 0);
    path_send_word(c, node_load(c, (Address){bytes, index, 0, 0, 1}, 0), &done);
  }
  return path_receive_word(c, &done);
}

static void inline_string_len(const Context *c, const DirectCall *direct) {
  give_unboxed(c, direct, string_length(c, unboxed(direct, 0)));
}

static void inline_string_char(const Context *c, const DirectCall *direct) {
  Node *code = unboxed(direct, 0);
  direct_require(c, direct, test_word(c, code, IF_BELOW, 256));
  give_unboxed(c, direct, one_byte_string(c, code));
}

// One position may count from the end only if it is a constant. A range is left to a helper.
static void inline_string_byte(const Context *c, const DirectCall *direct) {
  Node *string = unboxed(direct, 0), *length = string_length(c, string);
  Node *position = optional_integer(c, direct, 1, 1);
  if (direct->taken_count > 2 && unboxed(direct, 2) != position) {
    return give_result_of_helper(c, direct, HELPER_STRING_BYTES);
  }
  bool is_from_end = ir_is_constant(position) && position->integer < 0;
  Node *index =
      is_from_end ? node_compute(c, IR_ADD, length, position) : node_with(c, IR_ADD, position, -1);
  // A position past the end gives no result, which the feedback shows as a nil. A call that wants
  // no result records no tag, so there an exit would teach the feedback nothing.
  Join outside = {0};
  bool has_seen_outside = c->site->types & TAG_BIT(TAG_NIL);
  path_branch_if_seen(c, has_seen_outside, (Test){IF_ABOVE_EQUAL, index, length}, &outside,
                      c->site->types ? EXIT_NO_VALUE : EXIT_BUILTIN);
  give_value(c, direct, operand_tagged(c, TAG_INTEGER, byte_at(c, string, index)));
  if (!path_resume(c, &outside)) return;
  // The position is outside the string, unless it counts from the end and that was not known.
  if (!is_from_end) direct_require(c, direct, test_word(c, position, IF_GREATER_EQUAL, 0));
  give_nothing(c, direct);
}

static void inline_string_sub(const Context *c, const DirectCall *direct) {
  Node *string = unboxed(direct, 0), *first = unboxed(direct, 1);
  Node *last = optional_integer(c, direct, 2, -1);
  // Scanners take one byte at a time, and that needs no helper. It is tested for unless the call
  // looks like `s:sub(i, 5)` or `s:sub(i)`, whose positions are seldom equal.
  Join longer = {0};
  if (first == last || !ir_is_constant(last) || (ir_is_constant(first) && last->integer > 0)) {
    Node *index = node_with(c, IR_ADD, first, -1);
    path_branch(c, (Test){IF_NOT_EQUAL, first, last}, &longer);
    path_branch_rarely(c, (Test){IF_ABOVE_EQUAL, index, string_length(c, string)}, &longer);
    give_unboxed(c, direct, one_byte_string(c, byte_at(c, string, index)));
  }
  if (!path_resume(c, &longer)) return;
  DirectCall completed = *direct;
  completed.arguments[2] = operand_tagged(c, TAG_INTEGER, last);
  completed.taken_count = 3;
  give_result_of_helper(c, &completed, HELPER_STRING_SUB);
}

// ---- table ----

static void inline_table_insert(const Context *c, const DirectCall *direct) {
  Node *table = unboxed(direct, 0);
  require_no_metamethod(c, table, EVENT_LENGTH);
  require_no_metamethod(c, table, EVENT_NEW_INDEX);
  append_item(c, table, table_border(c, table), direct->arguments[1]);
  give_nothing(c, direct);
}

static void inline_table_remove(const Context *c, const DirectCall *direct) {
  Node *table = unboxed(direct, 0);
  require_no_metamethod(c, table, EVENT_LENGTH);
  Node *border = table_border(c, table);
  Join empty = {0};
  direct_require(c, direct,
                 test_negated(table_has_flag(c, table, TABLE_IS_READ_ONLY | TABLE_IS_SPARSE)));
  path_branch_rarely(c, test_word(c, border, IF_EQUAL, 0), &empty);
  Cell cell = cell_of_item(c, table, node_with(c, IR_ADD, border, -1));
  Operand removed = cell_read(c, &cell);
  cell_write(c, &cell, operand_bare(c, TAG_NIL));
  give_value(c, direct, removed);
  if (!path_resume(c, &empty)) return;
  // Removing from an empty sequence takes what key 0 has, and that is nearly always nothing.
  direct_require(c, direct, test_word(c, table_metatable(c, table), IF_EQUAL, 0));
  direct_require(c, direct, tag_is(c, read_raw(c, table, operand_integer(c, 0)), TAG_NIL));
  give_value(c, direct, operand_bare(c, TAG_NIL));
}

// ---- From the rows ----

#define AS_FORM(id, form, ...) [BUILTIN_##id] = form,
static InlineForm *const forms[BUILTIN_COUNT] = {INLINED_BUILTINS(AS_FORM)};
#undef AS_FORM

bool inline_form_fits(const Context *c, Builtin builtin, const Call *call) {
  if (forms[builtin] == inline_foreign) return foreign_builtin_fits(c, builtin, call);
  return forms[builtin] && (builtin != BUILTIN_SELECT || select_fits(c, call));
}

void build_inline_form(const Context *c, Builtin builtin, const DirectCall *direct) {
  forms[builtin](c, direct);
}
