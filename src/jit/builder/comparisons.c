#include "jit/builder/instructions.h"

// ---- type(x) == "name" ----

static Node *type_name_symbol(Builder *b, int type) {
  // Both kinds of userdata have one name, and constants refer to the first.
  if (type == LUA_TUSERDATA) type = LUA_TLIGHTUSERDATA;
  return node_symbol(b, SYMBOL_STRING, (uint32_t)(JOB_FIRST_TYPE_NAME + type));
}

static Node *type_names(Builder *b) {
  return node_symbol(b, SYMBOL_TABLES, offsetof(HelperTables, type_names));
}

Node *type_name_of(Builder *b, Operand value) {
  Tag tag = operand_known_tag(b, value);
  if (tag != TAG_UNRESOLVED) return type_name_symbol(b, tag_public_type(tag));
  return node_load(b, (Address){type_names(b), value.tag, 3, 0, sizeof(String *)}, 0);
}

// Whether `tag` is one whose type has that name.
static Test has_type_named(Builder *b, Node *tag, const Node *name) {
  unsigned tags = 0;
  for (int each = 0; each < TAG_COUNT; each++) {
    if (type_name_symbol(b, tag_public_type((Tag)each)) == name) tags |= TAG_BIT(each);
  }
  int lowest = tags ? __builtin_ctz(tags) : TAG_COUNT;
  if (tags >> lowest <= 1) return test_word(b, tag, IF_EQUAL, lowest);
  if (tags >> lowest == 3) return test_word(b, node_with(b, IR_ADD, tag, -lowest), IF_BELOW, 2);
  return test_word(b, node_compute(b, IR_SHIFT_RIGHT, node_word(b, tags), tag), IF_ANY_BIT, 1);
}

// ---- Equality ----

static bool is_from_table(const Node *node, const Node *table) {
  return node->op == IR_LOAD && node->inputs[0] == table && node->inputs[1];
}

static void compare_strings(Builder *b, Node *left, Node *right, Outcomes outcomes) {
  if (left->op == IR_SYMBOL && right->op != IR_SYMBOL) {
    return compare_strings(b, right, left, outcomes);
  }
  bool is_type_name = is_from_table(left, type_names(b));
  if (is_type_name && is_atom(b, right)) {
    return decide(b, has_type_named(b, left->inputs[1], right), outcomes);
  }
  path_branch(b, (Test){IF_EQUAL, left, right}, outcomes.if_true);
  if ((is_atom(b, left) || is_type_name) &&
      (is_atom(b, right) || is_from_table(right, type_names(b)))) {
    return path_jump(b, outcomes.if_false);
  }

  // A short string has its hash from birth, and a long one may not have it yet.
  Join alike = {0};
  Node *hash = node_read(b, MEMBER(left, String, hash), TYPE_WORD);
  if (right->op == IR_SYMBOL &&
      b->job->strings.items[right->symbol.index].length <= SHORT_STRING_LENGTH) {
    Node *other = node_symbol(b, SYMBOL_STRING_HASH, right->symbol.index);
    path_branch_rarely(b, (Test){IF_EQUAL, hash, other}, &alike);
  } else {
    Node *other = node_read(b, MEMBER(right, String, hash), TYPE_WORD);
    path_branch_rarely(b, (Test){IF_EQUAL, hash, other}, &alike);
    Node *length = string_length(b, left);
    path_branch_rarely(b, test_word(b, length, IF_ABOVE, SHORT_STRING_LENGTH), &alike);
  }
  path_jump(b, outcomes.if_false);
  if (!path_resume(b, &alike)) return;
  decide(b, test_word(b, HELPER(b, STRING_EQUAL, left, right), IF_NOT_EQUAL, 0), outcomes);
}

// Both are known to have this tag.
static void compare_alike(Builder *b, Tag tag, Operand left, Operand right, Outcomes outcomes) {
  if (!is_reachable(b)) return;
  if (!tag_has_payload(tag)) return path_jump(b, outcomes.if_true);
  if (tag == TAG_STRING) return compare_strings(b, left.payload, right.payload, outcomes);
  if (tag == TAG_FLOAT) {
    Test equal = {IF_FLOAT_EQUAL, node_as_float(b, left.payload), node_as_float(b, right.payload)};
    return decide(b, equal, outcomes);
  }
  path_branch(b, (Test){IF_EQUAL, left.payload, right.payload}, outcomes.if_true);
  if (tag == TAG_TABLE) {
    require_no_metamethod(b, left.payload, EVENT_EQUAL);
    require_no_metamethod(b, right.payload, EVENT_EQUAL);
  }
  path_jump(b, outcomes.if_false);
}

static void compare_by_helper(Builder *b, Operand left, Operand right, Outcomes outcomes) {
  Node *x = node_as_word(b, left.payload), *y = node_as_word(b, right.payload);
  Node *answer = HELPER(b, EQUAL, x, left.tag, y, right.tag);
  require(b, test_word(b, answer, IF_NOT_EQUAL, EQUAL_UNRESOLVED), EXIT_METATABLE);
  decide(b, test_word(b, answer, IF_NOT_EQUAL, 0), outcomes);
}

static void compare_mixed_numbers(Builder *b, Operand left, Operand right, Outcomes outcomes) {
  TagSet numbers = TAG_BIT(TAG_INTEGER) | TAG_BIT(TAG_FLOAT);
  Node *x = number_as_float(b, left, numbers, true), *y = number_as_float(b, right, numbers, true);
  decide(b, (Test){IF_FLOAT_EQUAL, x, y}, outcomes);
}

static void compare_with_known(Builder *b, Operand left, Operand right, Outcomes outcomes) {
  Tag tag = operand_known_tag(b, right);
  if (tag == TAG_USERDATA) return compare_by_helper(b, left, right, outcomes);
  Join unlike = {0};
  bool has_seen_unlike = has_seen(b, SEEN_IDENTITY | SEEN_INTEGER_FLOAT | SEEN_FLOAT_INTEGER);
  path_branch_if_seen(b, has_seen_unlike || !tag_is_number(tag), tag_is_not(b, left, tag), &unlike,
                      EXIT_WRONG_TYPE);
  compare_alike(b, tag, left, right, outcomes);
  if (!path_resume(b, &unlike)) return;
  if (!tag_is_number(tag)) return path_jump(b, outcomes.if_false);

  Test is_no_number = tag_is_not(b, left, tag == TAG_INTEGER ? TAG_FLOAT : TAG_INTEGER);
  if (has_seen(b, SEEN_INTEGER_FLOAT | SEEN_FLOAT_INTEGER)) {
    path_branch(b, is_no_number, outcomes.if_false);
    compare_mixed_numbers(b, left, right, outcomes);
  } else {
    require(b, is_no_number, EXIT_WRONG_TYPE);
    path_jump(b, outcomes.if_false);
  }
}

void build_equal(Builder *b, Operand left, Operand right, Outcomes outcomes) {
  if (b->site.flags == SEEN_GENERIC && b->site.metamethod) return give_up(b, EXIT_METATABLE);
  if (operand_known_tag(b, right) != TAG_UNRESOLVED) {
    return compare_with_known(b, left, right, outcomes);
  }
  if (operand_known_tag(b, left) != TAG_UNRESOLVED) {
    return compare_with_known(b, right, left, outcomes);
  }
  static const struct {
    uint16_t flags;
    Tag tag;
  } cases[] = {{SEEN_INTEGERS | SEEN_FLOAT_INTEGER, TAG_INTEGER},
               {SEEN_STRINGS, TAG_STRING},
               {SEEN_FLOATS | SEEN_INTEGER_FLOAT, TAG_FLOAT},
               {SEEN_IDENTITY, TAG_TABLE}};
  uint16_t unhandled = b->site.flags & (2 * SEEN_IDENTITY - 1);
  for (size_t i = 0; i < COUNT_OF(cases); i++) {
    if (!has_seen(b, cases[i].flags)) continue;
    Join others = {0};
    unhandled &= ~cases[i].flags | SEEN_IDENTITY;
    path_branch_if_seen(b, unhandled, tag_is_not(b, right, cases[i].tag), &others, EXIT_WRONG_TYPE);
    if (is_reachable(b)) {
      compare_with_known(b, left, operand_tagged(b, cases[i].tag, right.payload), outcomes);
    }
    if (!path_resume(b, &others)) return;
  }

  // Values with different tags can be equal only if both are numbers.
  Join alike = {0};
  path_branch_rarely(b, (Test){IF_EQUAL, left.tag, right.tag}, &alike);
  Node *sum = node_compute(b, IR_ADD, left.tag, right.tag);
  path_branch_rarely(b, test_word(b, sum, IF_EQUAL, TAG_INTEGER + TAG_FLOAT), &alike);
  path_jump(b, outcomes.if_false);
  if (path_resume(b, &alike)) compare_by_helper(b, left, right, outcomes);
}

// ---- Order ----

static Test float_order(Condition condition, Node *left, Node *right) {
  if (condition == IF_GREATER || condition == IF_GREATER_EQUAL) {
    return float_order(condition_swapped(condition), right, left);
  }
  return (Test){condition == IF_LESS ? IF_FLOAT_LESS : IF_FLOAT_LESS_EQUAL, left, right};
}

void build_order(Builder *b, Condition condition, Operand left, Operand right, Outcomes outcomes) {
  bool takes_floats = has_seen(b, SEEN_FLOATS | SEEN_INTEGER_FLOAT | SEEN_FLOAT_INTEGER);
  bool are_integers =
      operand_known_tag(b, left) == TAG_INTEGER && operand_known_tag(b, right) == TAG_INTEGER;
  Join others = {0};
  if (has_seen(b, SEEN_INTEGERS) || are_integers) {
    bool has_others = takes_floats || has_seen(b, SEEN_STRINGS);
    path_branch_if_seen(b, has_others, tag_is_not(b, left, TAG_INTEGER), &others, EXIT_WRONG_TYPE);
    path_branch_if_seen(b, has_others, tag_is_not(b, right, TAG_INTEGER), &others, EXIT_WRONG_TYPE);
    decide(b, (Test){condition, left.payload, right.payload}, outcomes);
  }
  if (has_seen(b, SEEN_STRINGS) && path_resume(b, &others)) {
    path_branch_if_seen(b, takes_floats, tag_is_not(b, left, TAG_STRING), &others, EXIT_WRONG_TYPE);
    require_tag(b, right, TAG_STRING);
    Node *order = HELPER(b, STRING_COMPARE, left.payload, right.payload);
    decide(b, test_word(b, order, condition, 0), outcomes);
  }
  if (!path_resume(b, &others)) return;
  Node *x = number_as_float(b, left, seen_on_left(b), true);
  Node *y = number_as_float(b, right, seen_on_right(b), true);
  decide(b, float_order(condition, x, y), outcomes);
}
