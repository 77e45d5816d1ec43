// Builds `==`, `<` and `<=` for the pairs of types that the feedback has seen.
#include "jit/builder/comparisons.h"

#include "jit/builder/arithmetic.h"
#include "jit/builder/cells.h"
#include "jit/builder/metamethods.h"
#include "jit/builder/operands.h"
#include "jit/builder/shapes.h"
#include "model/foreign.h"

// ---- C data ----

// C data has the tag of a userdata, but a name of its own, and it can equal a value of any type.
static void require_no_c_data(const Context *c, Operand value, bool may_be_userdata,
                              ExitReason reason) {
  if (!may_be_userdata) return (void)require(c, tag_is_not(c, value, TAG_USERDATA), reason);
  Join userdata = {0}, done = {0};
  path_branch_rarely(c, tag_is(c, value, TAG_USERDATA), &userdata);
  if (!userdata.paths) return;
  path_jump(c, &done);
  path_resume(c, &userdata);
  Node *form = node_load(c, MEMBER(node_as_word(c, value.payload), Userdata, foreign_form), 0);
  require(c, test_word(c, form, IF_EQUAL, FOREIGN_NONE), reason);
  path_resume(c, &done);
}

// ---- type(x) == "name" ----

static Node *type_name_symbol(const Context *c, int type) {
  // Both kinds of userdata have one name. The job lists it for each, and a constant with that text
  // is given the index of the first.
  if (type == LUA_TUSERDATA) type = LUA_TLIGHTUSERDATA;
  return node_symbol(c, SYMBOL_STRING, (uint32_t)(JOB_FIRST_TYPE_NAME + type));
}

static Node *type_names(const Context *c) {
  return node_symbol(c, SYMBOL_TABLES, offsetof(HelperTables, type_names));
}

// Whether the result of the call is only compared with a name such as "table". Then "userdata" does
// as well as "cdata", and the commonest use of `type` needs no test for C data.
static bool asks_about_other_type(const Context *c, const Call *call) {
  if (c->instruction.opcode != OP_CALL || call->slot != slot_of(c, c->instruction.a)) return false;
  const Instruction *code = c->frame->function->code;
  Instruction test = code[c->pc + 1];
  if (test.opcode != OP_EQUAL_CONSTANT || test.a != c->instruction.a) return false;
  Successors successors = instruction_successors(code, c->pc + 1);
  for (int i = 0; i < successors.count; i++) {
    const RegisterSet *live = &c->frame->analysis->live[successors.pcs[i]];
    if (register_set_has(live, operand_index(test.a))) return false;
  }
  const Node *name = constant_get(c, test.b).payload;
  for (int type = 0; type < LUA_NUMTYPES; type++) {
    if (name == type_name_symbol(c, type)) return name != type_name_symbol(c, LUA_TUSERDATA);
  }
  return false;
}

Node *type_name_of(const Context *c, const Call *call, Operand value) {
  if (!asks_about_other_type(c, call)) require_no_c_data(c, value, true, EXIT_BUILTIN);
  Tag tag = known_tag(c, value.tag);
  if (tag != TAG_UNKNOWN) return type_name_symbol(c, tag_public_type(tag));
  return node_load(c, (Address){type_names(c), value.tag, 3, 0, sizeof(String *)}, 0);
}

// The test of whether `tag` is one whose type has that name. One tag takes a comparison, two that
// are neighbours a range check, and any other set a look at a bit of its mask.
static Test has_type_named(const Context *c, Node *tag, const Node *name) {
  unsigned tags = 0;
  for (int each = 0; each < TAG_COUNT; each++) {
    if (type_name_symbol(c, tag_public_type((Tag)each)) == name) tags |= TAG_BIT(each);
  }
  int lowest = tags ? __builtin_ctz(tags) : TAG_COUNT;
  if (tags >> lowest <= 1) return test_word(c, tag, IF_EQUAL, lowest);
  if (tags >> lowest == 3) return test_word(c, node_with(c, IR_ADD, tag, -lowest), IF_BELOW, 2);
  return test_word(c, node_compute(c, IR_SHIFT_RIGHT, node_word(c, tags), tag), IF_ANY_BIT, 1);
}

// ---- Equality ----

// Whether `node` is a load from that array, at an index that is not a constant.
static bool is_item_of(const Node *node, const Node *array) {
  return node->op == IR_LOAD && node->inputs[0] == array && node->inputs[1];
}

static void compare_strings(const Context *c, Node *left, Node *right, Outcomes outcomes) {
  if (left->op == IR_SYMBOL && right->op != IR_SYMBOL) {
    return compare_strings(c, right, left, outcomes);
  }
  bool is_type_name = is_item_of(left, type_names(c));
  if (is_type_name && is_atom(c, right)) {
    return decide(c, has_type_named(c, left->inputs[1], right), outcomes);
  }
  path_branch(c, (Test){IF_EQUAL, left, right}, outcomes.if_true);
  if ((is_atom(c, left) || is_type_name) &&
      (is_atom(c, right) || is_item_of(right, type_names(c)))) {
    return path_jump(c, outcomes.if_false);
  }

  // Strings at two addresses can still be equal. Different hashes rule that out, but only for short
  // strings, which have their hash from birth. A long one may not have it yet.
  Join alike = {0};
  Node *hash = node_read(c, MEMBER(left, String, hash), TYPE_WORD);
  if (right->op == IR_SYMBOL &&
      c->builder->job->strings.items[right->symbol.index].length <= SHORT_STRING_LENGTH) {
    Node *other = node_symbol(c, SYMBOL_STRING_HASH, right->symbol.index);
    path_branch_rarely(c, (Test){IF_EQUAL, hash, other}, &alike);
  } else {
    Node *other = node_read(c, MEMBER(right, String, hash), TYPE_WORD);
    path_branch_rarely(c, (Test){IF_EQUAL, hash, other}, &alike);
    Node *length = string_length(c, left);
    path_branch_rarely(c, test_word(c, length, IF_ABOVE, SHORT_STRING_LENGTH), &alike);
  }
  path_jump(c, outcomes.if_false);
  if (!path_resume(c, &alike)) return;
  decide(c, test_word(c, HELPER(c, STRING_EQUAL, left, right), IF_NOT_EQUAL, 0), outcomes);
}

// Compares two values that are both known to have this tag.
static void compare_alike(const Context *c, Tag tag, Operand left, Operand right,
                          Outcomes outcomes) {
  if (!is_reachable(c)) return;
  if (!tag_has_payload(tag)) return path_jump(c, outcomes.if_true);
  if (tag == TAG_STRING) return compare_strings(c, left.payload, right.payload, outcomes);
  if (tag == TAG_FLOAT) {
    Test equal = {IF_FLOAT_EQUAL, node_as_float(c, left.payload), node_as_float(c, right.payload)};
    return decide(c, equal, outcomes);
  }
  path_branch(c, (Test){IF_EQUAL, left.payload, right.payload}, outcomes.if_true);
  if (tag == TAG_TABLE) {
    require_no_metamethod(c, left.payload, EVENT_EQUAL);
    require_no_metamethod(c, right.payload, EVENT_EQUAL);
  }
  path_jump(c, outcomes.if_false);
}

static void compare_by_helper(const Context *c, Operand left, Operand right, Outcomes outcomes) {
  Node *x = node_as_word(c, left.payload), *y = node_as_word(c, right.payload);
  Node *answer = HELPER(c, EQUAL, x, left.tag, y, right.tag);
  require(c, test_word(c, answer, IF_NOT_EQUAL, EQUAL_UNRESOLVED), EXIT_METATABLE);
  decide(c, test_word(c, answer, IF_NOT_EQUAL, 0), outcomes);
}

static void compare_mixed_numbers(const Context *c, Operand left, Operand right,
                                  Outcomes outcomes) {
  Node *x = number_as_float(c, left, BOTH_SUBTYPES, true),
       *y = number_as_float(c, right, BOTH_SUBTYPES, true);
  decide(c, (Test){IF_FLOAT_EQUAL, x, y}, outcomes);
}

// Compares two values, of which `right` has a known tag.
static void compare_with_known(const Context *c, Operand left, Operand right, Outcomes outcomes) {
  Tag tag = known_tag(c, right.tag);
  if (tag == TAG_USERDATA) return compare_by_helper(c, left, right, outcomes);
  Join unlike = {0};
  bool has_seen_unlike = has_seen(c, SEEN_IDENTITY | SEEN_INTEGER_FLOAT | SEEN_FLOAT_INTEGER);
  path_branch_if_seen(c, has_seen_unlike || !tag_is_number(tag), tag_is_not(c, left, tag), &unlike,
                      EXIT_WRONG_TYPE);
  compare_alike(c, tag, left, right, outcomes);
  if (!path_resume(c, &unlike)) return;
  require_no_c_data(c, left, has_seen(c, SEEN_LONE_USERDATA), EXIT_WRONG_TYPE);
  if (!tag_is_number(tag)) return path_jump(c, outcomes.if_false);

  Test is_no_number = tag_is_not(c, left, tag == TAG_INTEGER ? TAG_FLOAT : TAG_INTEGER);
  if (has_seen(c, SEEN_INTEGER_FLOAT | SEEN_FLOAT_INTEGER)) {
    path_branch(c, is_no_number, outcomes.if_false);
    compare_mixed_numbers(c, left, right, outcomes);
  } else {
    require(c, is_no_number, EXIT_WRONG_TYPE);
    path_jump(c, outcomes.if_false);
  }
}

// Compares two values about which nothing is known. Only a few tags need more than their payloads.
static void compare_any(const Context *c, Operand left, Operand right, Outcomes outcomes) {
  const TagSet subtle_tags =
      TAG_BIT(TAG_FLOAT) | TAG_BIT(TAG_STRING) | TAG_BIT(TAG_TABLE) | TAG_BIT(TAG_USERDATA);
  Join unlike = {0}, unclear = {0};
  path_branch(c, (Test){IF_NOT_EQUAL, left.tag, right.tag}, &unlike);
  path_branch(c, test_word(c, right.tag, IF_BELOW_EQUAL, TAG_TRUE), outcomes.if_true);
  Node *is_subtle = node_compute(c, IR_SHIFT_RIGHT, node_word(c, subtle_tags), right.tag);
  path_branch_rarely(c, test_word(c, is_subtle, IF_ANY_BIT, 1), &unclear);
  Node *x = node_as_word(c, left.payload), *y = node_as_word(c, right.payload);
  decide(c, (Test){IF_EQUAL, x, y}, outcomes);

  // Other values with different tags can be equal only if one is an integer and the other a float.
  // Two other pairs of tags have the same product, and the helper sorts those out.
  if (path_resume(c, &unlike)) {
    require_no_c_data(c, left, has_seen(c, SEEN_LONE_USERDATA), EXIT_WRONG_TYPE);
    require_no_c_data(c, right, has_seen(c, SEEN_LONE_USERDATA), EXIT_WRONG_TYPE);
    Node *product = node_compute(c, IR_MULTIPLY, left.tag, right.tag);
    path_branch_rarely(c, test_word(c, product, IF_EQUAL, (int64_t)TAG_INTEGER * TAG_FLOAT),
                       &unclear);
    path_jump(c, outcomes.if_false);
  }
  if (path_resume(c, &unclear)) compare_by_helper(c, left, right, outcomes);
}

void build_equal(const Context *c, Operand left, Operand right, Outcomes outcomes) {
  // If it has only ever called __eq, there is nothing to build before the fallback.
  if (c->site->flags == SEEN_GENERIC && has_called_metamethod(c)) return give_up(c, EXIT_METATABLE);
  if (known_tag(c, right.tag) != TAG_UNKNOWN) {
    return compare_with_known(c, left, right, outcomes);
  }
  if (known_tag(c, left.tag) != TAG_UNKNOWN) {
    return compare_with_known(c, right, left, outcomes);
  }
  // Neither tag is known, so the right one is tested for each that the feedback suggests.
  static const struct {
    uint16_t flags;
    Tag tag;
  } cases[] = {{SEEN_INTEGERS | SEEN_FLOAT_INTEGER, TAG_INTEGER},
               {SEEN_STRINGS, TAG_STRING},
               {SEEN_FLOATS | SEEN_INTEGER_FLOAT, TAG_FLOAT},
               {SEEN_IDENTITY, TAG_TABLE}};
  uint16_t unhandled = 0;
  for (size_t i = 0; i < COUNT_OF(cases); i++) unhandled |= c->site->flags & cases[i].flags;
  for (size_t i = 0; i < COUNT_OF(cases); i++) {
    if (!has_seen(c, cases[i].flags)) continue;
    Join others = {0};
    // SEEN_IDENTITY stands for more than tables, so no case uses it up.
    unhandled &= ~cases[i].flags | SEEN_IDENTITY;
    if (path_branch_if_seen(c, unhandled, tag_is_not(c, right, cases[i].tag), &others,
                            EXIT_WRONG_TYPE)) {
      compare_with_known(c, left, operand_tagged(c, cases[i].tag, right.payload), outcomes);
    }
    if (!path_resume(c, &others)) return;
  }
  compare_any(c, left, right, outcomes);
}

// ---- Order ----

static Test float_order(Condition condition, Node *left, Node *right) {
  if (condition == IF_GREATER || condition == IF_GREATER_EQUAL) {
    return float_order(condition_swapped(condition), right, left);
  }
  return (Test){condition == IF_LESS ? IF_FLOAT_LESS : IF_FLOAT_LESS_EQUAL, left, right};
}

void build_order(const Context *c, Condition condition, Operand left, Operand right,
                 Outcomes outcomes) {
  bool takes_floats = has_seen(c, SEEN_FLOATS | SEEN_INTEGER_FLOAT | SEEN_FLOAT_INTEGER);
  bool are_integers =
      known_tag(c, left.tag) == TAG_INTEGER && known_tag(c, right.tag) == TAG_INTEGER;
  Join others = {0};
  if (has_seen(c, SEEN_INTEGERS) || are_integers) {
    bool has_others = takes_floats || has_seen(c, SEEN_STRINGS);
    path_branch_if_seen(c, has_others, tag_is_not(c, left, TAG_INTEGER), &others, EXIT_WRONG_TYPE);
    path_branch_if_seen(c, has_others, tag_is_not(c, right, TAG_INTEGER), &others, EXIT_WRONG_TYPE);
    decide(c, (Test){condition, left.payload, right.payload}, outcomes);
  }
  if (has_seen(c, SEEN_STRINGS) && path_resume(c, &others)) {
    path_branch_if_seen(c, takes_floats, tag_is_not(c, left, TAG_STRING), &others, EXIT_WRONG_TYPE);
    require_tag(c, right, TAG_STRING);
    Node *order = HELPER(c, STRING_COMPARE, left.payload, right.payload);
    decide(c, test_word(c, order, condition, 0), outcomes);
  }
  if (!path_resume(c, &others)) return;
  Node *x = number_as_float(c, left, seen_on_left(c), true);
  Node *y = number_as_float(c, right, seen_on_right(c), true);
  decide(c, float_order(condition, x, y), outcomes);
}
