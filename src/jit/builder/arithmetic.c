#include "jit/builder/instructions.h"

#define BOTH_SUBTYPES (TAG_BIT(TAG_INTEGER) | TAG_BIT(TAG_FLOAT))

static TagSet seen_subtypes(const Builder *b, uint16_t as_integer, uint16_t as_float) {
  return (has_seen(b, as_integer) ? TAG_BIT(TAG_INTEGER) : 0) |
         (has_seen(b, as_float) ? TAG_BIT(TAG_FLOAT) : 0);
}

TagSet seen_on_left(const Builder *b) {
  return seen_subtypes(b, SEEN_INTEGERS | SEEN_INTEGER_FLOAT, SEEN_FLOATS | SEEN_FLOAT_INTEGER);
}

TagSet seen_on_right(const Builder *b) {
  return seen_subtypes(b, SEEN_INTEGERS | SEEN_FLOAT_INTEGER, SEEN_FLOATS | SEEN_INTEGER_FLOAT);
}

// ---- Conversions ----

static Node *integer_as_float(Builder *b, Node *integer, bool is_exact) {
  const int64_t limit = (int64_t)1 << 53;
  if (is_exact) {
    Node *shifted = node_with(b, IR_ADD, integer, limit);
    require(b, test_word(b, shifted, IF_BELOW_EQUAL, 2 * limit), EXIT_BAD_OPERAND);
  }
  return node_compute(b, IR_TO_FLOAT, integer, NULL);
}

Node *number_as_float(Builder *b, Operand value, TagSet seen, bool is_exact) {
  Tag tag = operand_known_tag(b, value);
  if (tag_is_number(tag)) seen = TAG_BIT(tag);
  Join integers = {0}, done = {0};
  if (seen == BOTH_SUBTYPES) path_branch(b, tag_is(b, value, TAG_INTEGER), &integers);
  if (seen & TAG_BIT(TAG_FLOAT)) {
    require_tag(b, value, TAG_FLOAT);
    path_send(b, operand_tagged(b, TAG_FLOAT, node_as_float(b, value.payload)), &done);
  }
  if (!seen) give_up(b, EXIT_WRONG_TYPE);
  if (path_resume(b, &integers)) {
    require_tag(b, value, TAG_INTEGER);
    Node *converted = integer_as_float(b, node_as_word(b, value.payload), is_exact);
    path_send(b, operand_tagged(b, TAG_FLOAT, converted), &done);
  }
  return node_as_float(b, path_receive(b, &done).payload);
}

// Converting a float that no integer is near raises the invalid-operation exception, which a host
// may have unmasked. So the exponent is required to be below 63 first, which also rules out NaN.
static Node *float_truncated(Builder *b, Node *number, ExitReason reason) {
  enum { FRACTION_BITS = 52, EXPONENT_BIAS = 1023 };
  Node *unsigned_bits = node_with(b, IR_SHIFT_LEFT, node_as_word(b, number), 1);
  Node *exponent = node_with(b, IR_SHIFT_RIGHT, unsigned_bits, FRACTION_BITS + 1);
  require(b, test_word(b, exponent, IF_BELOW, EXPONENT_BIAS + 63), reason);
  return node_compute(b, IR_TRUNCATE, number, NULL);
}

Node *float_rounded(Builder *b, Node *number, bool is_ceiling) {
  Node *truncated = float_truncated(b, number, EXIT_BAD_OPERAND);
  Node *back = node_compute(b, IR_TO_FLOAT, truncated, NULL);
  Test is_off = {IF_FLOAT_LESS, is_ceiling ? back : number, is_ceiling ? number : back};
  return node_compute(b, is_ceiling ? IR_ADD : IR_SUBTRACT, truncated, test_value(b, is_off));
}

// The operand of a bitwise operator. Feedback does not tell its two sides apart reliably.
static Node *number_as_integer(Builder *b, Operand value) {
  Join floats = {0}, done = {0};
  bool has_seen_floats = has_seen(b, SEEN_FLOATS | SEEN_INTEGER_FLOAT | SEEN_FLOAT_INTEGER);
  path_branch_if_seen(b, has_seen_floats, tag_is_not(b, value, TAG_INTEGER), &floats,
                      EXIT_WRONG_TYPE);
  path_send_word(b, value.payload, &done);
  if (path_resume(b, &floats)) {
    require_tag(b, value, TAG_FLOAT);
    Node *number = node_as_float(b, value.payload);
    Node *integer = float_truncated(b, number, EXIT_WRONG_TYPE);
    Node *back = node_compute(b, IR_TO_FLOAT, integer, NULL);
    require(b, (Test){IF_FLOAT_EQUAL, back, number}, EXIT_WRONG_TYPE);
    path_send_word(b, integer, &done);
  }
  return path_receive(b, &done).tag;
}

// ---- Integers ----

// Granlund and Montgomery, "Division by Invariant Integers using Multiplication" (1994). A negative
// dividend is complemented before and after, which both leaves 63 bits and rounds down.
static Node *floor_divide_by_constant(Builder *b, Node *dividend, uint64_t divisor) {
  int bits = 64 - __builtin_clzll(divisor - 1);
  uint64_t multiplier = (uint64_t)(((unsigned __int128)1 << (63 + bits)) / divisor) + 1;
  Node *sign = node_with(b, IR_SHIFT_SIGNED, dividend, 63);
  Node *magnitude = node_compute(b, IR_XOR, dividend, sign);
  Node *high = node_with(b, IR_MULTIPLY_HIGH, magnitude, (int64_t)multiplier);
  return node_compute(b, IR_XOR, node_with(b, IR_SHIFT_RIGHT, high, bits - 1), sign);
}

static Node *divide_integers(Builder *b, IrOp op, Node *dividend, Node *divisor) {
  divisor = fact_refine(b, divisor);
  if (!ir_is_constant(divisor) || divisor->integer <= 0 || ir_is_constant(dividend)) {
    require(b, test_word(b, divisor, IF_NOT_EQUAL, 0), EXIT_WRONG_TYPE);
    return node_compute(b, op, dividend, divisor);
  }
  uint64_t constant = (uint64_t)divisor->integer;
  if (!(constant & (constant - 1))) {
    return op == IR_MODULO ? node_with(b, IR_AND, dividend, (int64_t)constant - 1)
                           : node_with(b, IR_SHIFT_SIGNED, dividend, __builtin_ctzll(constant));
  }
  Node *quotient = floor_divide_by_constant(b, dividend, constant);
  if (op == IR_FLOOR_DIVIDE) return quotient;
  return node_compute(b, IR_SUBTRACT, dividend, node_compute(b, IR_MULTIPLY, quotient, divisor));
}

static Node *shift(Builder *b, IrOp op, Node *bits, Node *distance) {
  Join unusual = {0}, far = {0}, done = {0};
  path_branch_rarely(b, test_word(b, distance, IF_ABOVE, 63), &unusual);
  path_send_word(b, node_compute(b, op, bits, distance), &done);
  if (path_resume(b, &unusual)) {
    Node *backward = node_compute(b, IR_SUBTRACT, node_word(b, 0), distance);
    path_branch(b, test_word(b, backward, IF_ABOVE, 63), &far);
    IrOp opposite = op == IR_SHIFT_LEFT ? IR_SHIFT_RIGHT : IR_SHIFT_LEFT;
    path_send_word(b, node_compute(b, opposite, bits, backward), &done);
  }
  if (path_resume(b, &far)) path_send_word(b, node_word(b, 0), &done);
  return path_receive(b, &done).tag;
}

static Node *operate_on_integers(Builder *b, int operation, Node *left, Node *right) {
  switch (operation) {
    case LUA_OPADD: return node_compute(b, IR_ADD, left, right);
    case LUA_OPSUB: return node_compute(b, IR_SUBTRACT, left, right);
    case LUA_OPMUL: return node_compute(b, IR_MULTIPLY, left, right);
    case LUA_OPMOD: return divide_integers(b, IR_MODULO, left, right);
    case LUA_OPIDIV: return divide_integers(b, IR_FLOOR_DIVIDE, left, right);
    case LUA_OPBAND: return node_compute(b, IR_AND, left, right);
    case LUA_OPBOR: return node_compute(b, IR_OR, left, right);
    case LUA_OPBXOR: return node_compute(b, IR_XOR, left, right);
    case LUA_OPSHL: return shift(b, IR_SHIFT_LEFT, left, right);
    default: return shift(b, IR_SHIFT_RIGHT, left, right);
  }
}

// ---- Floats ----

static Node *operate_on_floats(Builder *b, int operation, Node *left, Node *right) {
  switch (operation) {
    case LUA_OPADD: return node_compute(b, IR_FLOAT_ADD, left, right);
    case LUA_OPSUB: return node_compute(b, IR_FLOAT_SUBTRACT, left, right);
    case LUA_OPMUL: return node_compute(b, IR_FLOAT_MULTIPLY, left, right);
    case LUA_OPDIV: return node_compute(b, IR_FLOAT_DIVIDE, left, right);
    case LUA_OPMOD: return HELPER(b, FLOAT_MODULO, left, right);
    case LUA_OPIDIV: {
      Node *quotient = node_compute(b, IR_FLOAT_DIVIDE, left, right);
      return HELPER(b, FLOAT_FLOOR, quotient);
    }
    default:
      if (right == node_float(b, 2)) return node_compute(b, IR_FLOAT_MULTIPLY, left, left);
      return HELPER(b, FLOAT_POWER, left, right);
  }
}

void build_arithmetic(Builder *b, int operation, Operand left, Operand right) {
  if (operation >= LUA_OPBAND) {
    Node *x = number_as_integer(b, left), *y = number_as_integer(b, right);
    result_set(b, operand_tagged(b, TAG_INTEGER, operate_on_integers(b, operation, x, y)));
    return;
  }

  TagSet left_seen = seen_on_left(b), right_seen = seen_on_right(b);
  Tag left_tag = operand_known_tag(b, left), right_tag = operand_known_tag(b, right);
  if (tag_is_number(left_tag)) left_seen = TAG_BIT(left_tag);
  if (tag_is_number(right_tag)) right_seen = TAG_BIT(right_tag);
  if (left_seen & right_seen & TAG_BIT(TAG_INTEGER) && operation != LUA_OPDIV &&
      operation != LUA_OPPOW) {
    Join floats = {0};
    path_branch_if_seen(b, left_seen == BOTH_SUBTYPES, tag_is_not(b, left, TAG_INTEGER), &floats,
                        EXIT_WRONG_TYPE);
    path_branch_if_seen(b, right_seen == BOTH_SUBTYPES, tag_is_not(b, right, TAG_INTEGER), &floats,
                        EXIT_WRONG_TYPE);
    Node *result = operate_on_integers(b, operation, left.payload, right.payload);
    result_set(b, operand_tagged(b, TAG_INTEGER, result));
    if (!floats.paths) return;
    path_jump(b, next_instruction(b));
    path_resume(b, &floats);
  }
  Node *x = number_as_float(b, left, left_seen, false);
  Node *y = number_as_float(b, right, right_seen, false);
  result_set(b, operand_tagged(b, TAG_FLOAT, operate_on_floats(b, operation, x, y)));
}

void build_negation(Builder *b, Operand value) {
  Join floats = {0};
  bool takes_floats = has_seen(b, SEEN_FLOAT_INTEGER) || operand_known_tag(b, value) == TAG_FLOAT;
  if (has_seen(b, SEEN_INTEGERS) || operand_known_tag(b, value) == TAG_INTEGER || !takes_floats) {
    path_branch_if_seen(b, takes_floats, tag_is_not(b, value, TAG_INTEGER), &floats,
                        EXIT_WRONG_TYPE);
    Node *negated = node_compute(b, IR_SUBTRACT, node_word(b, 0), value.payload);
    result_set(b, operand_tagged(b, TAG_INTEGER, negated));
    path_jump(b, next_instruction(b));
  }
  if (!path_resume(b, &floats)) return;
  require_tag(b, value, TAG_FLOAT);
  Node *flipped =
      node_compute(b, IR_FLOAT_XOR, node_as_float(b, value.payload), node_float(b, -0.0));
  result_set(b, operand_tagged(b, TAG_FLOAT, flipped));
}
