// Builds operators on numbers: first the conversions, then integers, then floats.
#include "jit/builder/arithmetic.h"

#include "jit/builder/float_operators.h"
#include "jit/builder/operands.h"

static TagSet seen_subtypes(const Context *c, uint16_t as_integer, uint16_t as_float) {
  return (has_seen(c, as_integer) ? TAG_BIT(TAG_INTEGER) : 0) |
         (has_seen(c, as_float) ? TAG_BIT(TAG_FLOAT) : 0);
}

TagSet seen_on_left(const Context *c) {
  return seen_subtypes(c, SEEN_INTEGERS | SEEN_INTEGER_FLOAT, SEEN_FLOATS | SEEN_FLOAT_INTEGER);
}

TagSet seen_on_right(const Context *c) {
  return seen_subtypes(c, SEEN_INTEGERS | SEEN_FLOAT_INTEGER, SEEN_FLOATS | SEEN_INTEGER_FLOAT);
}

// ---- Conversions ----

// Every integer of magnitude up to 2^53 is exact as a float.
static Node *integer_as_float(const Context *c, Node *integer, bool is_exact) {
  const int64_t limit = (int64_t)1 << 53;
  if (is_exact) {
    Node *shifted = node_with(c, IR_ADD, integer, limit);
    require(c, test_word(c, shifted, IF_BELOW_EQUAL, 2 * limit), EXIT_BAD_OPERAND);
  }
  return node_compute(c, IR_TO_FLOAT, integer, NULL);
}

Node *number_as_float(const Context *c, Operand value, TagSet seen, bool is_exact) {
  Tag tag = known_tag(c, value.tag);
  if (tag_is_number(tag)) seen = TAG_BIT(tag);
  Join integers = {0}, done = {0};
  if (seen == BOTH_SUBTYPES) path_branch(c, tag_is(c, value, TAG_INTEGER), &integers);
  if (seen & TAG_BIT(TAG_FLOAT)) {
    require_tag(c, value, TAG_FLOAT);
    path_send(c, operand_tagged(c, TAG_FLOAT, node_as_float(c, value.payload)), &done);
  }
  if (!seen) give_up(c, EXIT_WRONG_TYPE);
  if (path_resume(c, &integers)) {
    require_tag(c, value, TAG_INTEGER);
    Node *converted = integer_as_float(c, node_as_word(c, value.payload), is_exact);
    path_send(c, operand_tagged(c, TAG_FLOAT, converted), &done);
  }
  return node_as_float(c, path_receive(c, &done).payload);
}

// Converting a float that no integer is near raises the invalid-operation exception, which a host
// may have unmasked. So the exponent is required to be below 63 first, which also rules out NaN.
static void require_integer_range(const Context *c, Node *number, ExitReason reason) {
  enum { FRACTION_BITS = 52, EXPONENT_BIAS = 1023 };
  Node *unsigned_bits = node_with(c, IR_SHIFT_LEFT, node_as_word(c, number), 1);
  Node *exponent = node_with(c, IR_SHIFT_RIGHT, unsigned_bits, FRACTION_BITS + 1);
  require(c, test_word(c, exponent, IF_BELOW, EXPONENT_BIAS + 63), reason);
}

Node *float_truncated(const Context *c, Node *number, ExitReason reason) {
  require_integer_range(c, number, reason);
  return node_compute(c, IR_TRUNCATE, number, NULL);
}

Node *float_rounded(const Context *c, Node *number, bool is_ceiling) {
  require_integer_range(c, number, EXIT_BAD_OPERAND);
  // The ceiling is the floor of the negation, negated.
  if (is_ceiling) number = node_compute(c, IR_FLOAT_XOR, number, node_float(c, -0.0));
  Node *integer = node_compute(c, IR_TRUNCATE, node_compute(c, IR_ROUND_DOWN, number, NULL), NULL);
  return is_ceiling ? node_compute(c, IR_SUBTRACT, node_word(c, 0), integer) : integer;
}

Node *float_as_integer(const Context *c, Node *number) {
  Node *integer = float_truncated(c, number, EXIT_WRONG_TYPE);
  Node *back = node_compute(c, IR_TO_FLOAT, integer, NULL);
  require(c, (Test){IF_FLOAT_EQUAL, back, number}, EXIT_WRONG_TYPE);
  return integer;
}

// The operand of a bitwise operator, which may be a float with an integer's value. If either
// operand has been a float, both get code for one, since the feedback does not reliably say which.
static Node *number_as_integer(const Context *c, Operand value) {
  Join floats = {0}, done = {0};
  bool has_seen_floats = has_seen(c, SEEN_FLOATS | SEEN_INTEGER_FLOAT | SEEN_FLOAT_INTEGER);
  path_branch_if_seen(c, has_seen_floats, tag_is_not(c, value, TAG_INTEGER), &floats,
                      EXIT_WRONG_TYPE);
  path_send_word(c, value.payload, &done);
  if (path_resume(c, &floats)) {
    require_tag(c, value, TAG_FLOAT);
    path_send_word(c, float_as_integer(c, node_as_float(c, value.payload)), &done);
  }
  return path_receive_word(c, &done);
}

// ---- Integers ----

// Granlund and Montgomery, "Division by Invariant Integers using Multiplication" (1994). A negative
// dividend is complemented before and after, which both leaves 63 bits and rounds down.
static Node *floor_divide_by_constant(const Context *c, Node *dividend, uint64_t divisor) {
  int bits = 64 - __builtin_clzll(divisor - 1);
  uint64_t multiplier = (uint64_t)(((unsigned __int128)1 << (63 + bits)) / divisor) + 1;
  Node *sign = node_with(c, IR_SHIFT_SIGNED, dividend, 63);
  Node *magnitude = node_compute(c, IR_XOR, dividend, sign);
  Node *high = node_with(c, IR_MULTIPLY_HIGH, magnitude, (int64_t)multiplier);
  return node_compute(c, IR_XOR, node_with(c, IR_SHIFT_RIGHT, high, bits - 1), sign);
}

static Node *divide_integers(const Context *c, IrOp op, Node *dividend, Node *divisor) {
  divisor = fact_refine(c, divisor);
  if (!ir_is_constant(divisor) || divisor->integer <= 0 || ir_is_constant(dividend)) {
    require(c, test_word(c, divisor, IF_NOT_EQUAL, 0), EXIT_WRONG_TYPE);
    return node_compute(c, op, dividend, divisor);
  }
  uint64_t constant = (uint64_t)divisor->integer;
  if (!(constant & (constant - 1))) {
    return op == IR_MODULO ? node_with(c, IR_AND, dividend, (int64_t)constant - 1)
                           : node_with(c, IR_SHIFT_SIGNED, dividend, __builtin_ctzll(constant));
  }
  Node *quotient = floor_divide_by_constant(c, dividend, constant);
  if (op == IR_FLOOR_DIVIDE) return quotient;
  return node_compute(c, IR_SUBTRACT, dividend, node_compute(c, IR_MULTIPLY, quotient, divisor));
}

// In Lua a negative distance shifts the other way, and one of 64 or more gives 0.
static Node *shift(const Context *c, IrOp op, Node *bits, Node *distance) {
  Join unusual = {0}, far = {0}, done = {0};
  path_branch_rarely(c, test_word(c, distance, IF_ABOVE, 63), &unusual);
  path_send_word(c, node_compute(c, op, bits, distance), &done);
  if (path_resume(c, &unusual)) {
    Node *backward = node_compute(c, IR_SUBTRACT, node_word(c, 0), distance);
    path_branch(c, test_word(c, backward, IF_ABOVE, 63), &far);
    IrOp opposite = op == IR_SHIFT_LEFT ? IR_SHIFT_RIGHT : IR_SHIFT_LEFT;
    path_send_word(c, node_compute(c, opposite, bits, backward), &done);
  }
  if (path_resume(c, &far)) path_send_word(c, node_word(c, 0), &done);
  return path_receive_word(c, &done);
}

static Node *operate_on_integers(const Context *c, Arithmetic operation, Node *left, Node *right) {
  switch (operation) {
    case ARITHMETIC_ADD: return node_compute(c, IR_ADD, left, right);
    case ARITHMETIC_SUBTRACT: return node_compute(c, IR_SUBTRACT, left, right);
    case ARITHMETIC_MULTIPLY: return node_compute(c, IR_MULTIPLY, left, right);
    case ARITHMETIC_MODULO: return divide_integers(c, IR_MODULO, left, right);
    case ARITHMETIC_FLOOR_DIVIDE: return divide_integers(c, IR_FLOOR_DIVIDE, left, right);
    case ARITHMETIC_AND: return node_compute(c, IR_AND, left, right);
    case ARITHMETIC_OR: return node_compute(c, IR_OR, left, right);
    case ARITHMETIC_XOR: return node_compute(c, IR_XOR, left, right);
    case ARITHMETIC_SHIFT_LEFT: return shift(c, IR_SHIFT_LEFT, left, right);
    default: return shift(c, IR_SHIFT_RIGHT, left, right);
  }
}

// ---- Floats ----

static Node *operate_on_floats(const Context *c, Arithmetic operation, Node *left, Node *right) {
  switch (operation) {
    case ARITHMETIC_ADD: return node_compute(c, IR_FLOAT_ADD, left, right);
    case ARITHMETIC_SUBTRACT: return node_compute(c, IR_FLOAT_SUBTRACT, left, right);
    case ARITHMETIC_MULTIPLY: return node_compute(c, IR_FLOAT_MULTIPLY, left, right);
    case ARITHMETIC_DIVIDE: return node_compute(c, IR_FLOAT_DIVIDE, left, right);
    case ARITHMETIC_MODULO: return build_float_modulo(c, left, right);
    case ARITHMETIC_FLOOR_DIVIDE: return build_float_floor_divide(c, left, right);
    default: return build_float_power(c, left, right);
  }
}

static void set_float_result(const Context *c, Arithmetic operation, Operand left, TagSet left_seen,
                             Operand right, TagSet right_seen) {
  Node *x = number_as_float(c, left, left_seen, false);
  Node *y = number_as_float(c, right, right_seen, false);
  result_set(c, operand_tagged(c, TAG_FLOAT, operate_on_floats(c, operation, x, y)));
}

// Whether it is one machine instruction on floats, and so costs little to repeat.
static bool is_short_on_floats(Arithmetic operation) {
  return operation == ARITHMETIC_ADD || operation == ARITHMETIC_SUBTRACT ||
         operation == ARITHMETIC_MULTIPLY;
}

void build_arithmetic(const Context *c, Arithmetic operation, Operand left, Operand right) {
  if (arithmetic_has(operation, ARITHMETIC_IS_BITWISE)) {
    Node *x = number_as_integer(c, left), *y = number_as_integer(c, right);
    result_set(c, operand_tagged(c, TAG_INTEGER, operate_on_integers(c, operation, x, y)));
    return;
  }

  TagSet left_seen = seen_on_left(c), right_seen = seen_on_right(c);
  Tag left_tag = known_tag(c, left.tag), right_tag = known_tag(c, right.tag);
  if (tag_is_number(left_tag)) left_seen = TAG_BIT(left_tag);
  if (tag_is_number(right_tag)) right_seen = TAG_BIT(right_tag);
  if (arithmetic_has(operation, ARITHMETIC_GIVES_FLOATS)) {
    return set_float_result(c, operation, left, left_seen, right, right_seen);
  }
  if (!(left_seen & right_seen & TAG_BIT(TAG_INTEGER))) {
    // The result is a float only if an operand is. That is required first, because both may be one
    // value, and then finding the left to be an integer would settle the right as one too.
    if (left_seen & TAG_BIT(TAG_INTEGER)) require_tag(c, right, TAG_FLOAT);
    return set_float_result(c, operation, left, left_seen, right, right_seen);
  }
  // Paths that stay apart know which operand is not an integer, and test no tag twice.
  Join left_floats = {0}, right_floats = {0};
  bool stay_apart = is_short_on_floats(operation);
  path_branch_if_seen(c, left_seen == BOTH_SUBTYPES, tag_is_not(c, left, TAG_INTEGER), &left_floats,
                      EXIT_WRONG_TYPE);
  path_branch_if_seen(c, right_seen == BOTH_SUBTYPES, tag_is_not(c, right, TAG_INTEGER),
                      stay_apart ? &right_floats : &left_floats, EXIT_WRONG_TYPE);
  Node *result = operate_on_integers(c, operation, left.payload, right.payload);
  result_set(c, operand_tagged(c, TAG_INTEGER, result));
  if (!left_floats.paths && !right_floats.paths) return;
  path_jump(c, next_instruction(c));
  if (path_resume(c, &right_floats)) {
    set_float_result(c, operation, left, TAG_BIT(TAG_INTEGER), right, TAG_BIT(TAG_FLOAT));
    path_jump(c, next_instruction(c));
  }
  if (path_resume(c, &left_floats))
    set_float_result(c, operation, left, stay_apart ? TAG_BIT(TAG_FLOAT) : left_seen, right,
                     right_seen);
}

void build_negation(const Context *c, Operand value) {
  Join floats = {0};
  bool takes_floats = has_seen(c, SEEN_FLOAT_INTEGER) || known_tag(c, value.tag) == TAG_FLOAT;
  if (has_seen(c, SEEN_INTEGERS) || known_tag(c, value.tag) == TAG_INTEGER || !takes_floats) {
    path_branch_if_seen(c, takes_floats, tag_is_not(c, value, TAG_INTEGER), &floats,
                        EXIT_WRONG_TYPE);
    Node *negated = node_compute(c, IR_SUBTRACT, node_word(c, 0), value.payload);
    result_set(c, operand_tagged(c, TAG_INTEGER, negated));
    path_jump(c, next_instruction(c));
  }
  if (!path_resume(c, &floats)) return;
  require_tag(c, value, TAG_FLOAT);
  Node *flipped =
      node_compute(c, IR_FLOAT_XOR, node_as_float(c, value.payload), node_float(c, -0.0));
  result_set(c, operand_tagged(c, TAG_FLOAT, flipped));
}
