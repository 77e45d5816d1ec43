// Ranges are tested on the bits of floats, which are in the same order as the numbers if those are
// positive. That raises no exception, and as unsigned words the bits of a negative number or a NaN
// are beyond every range.
#include "jit/builder/float_operators.h"

#include <math.h>

enum { FRACTION_BITS = 52, EXPONENT_BIAS = 1023 };

static int64_t bits_of(double number) { return (Payload){.number = number}.integer; }

static Node *masked(const Context *c, Node *number, int64_t mask) {
  if (ir_is_constant(number))
    return node_float(c, (Payload){.integer = number->integer & mask}.number);
  return node_compute(c, IR_FLOAT_AND, number, node_float(c, (Payload){.integer = mask}.number));
}

// The magnitude must be below 2^63.
static Node *rounded_down(const Context *c, Node *number) {
  return node_compute(c, IR_ROUND_DOWN, number, NULL);
}

static Test is_at_least(const Context *c, Node *positive, double limit) {
  return test_word(c, node_as_word(c, positive), IF_ABOVE_EQUAL, bits_of(limit));
}

static bool is_power_of_two(const Node *number) {
  return ir_is_constant(number) && number->integer > 0 && isnormal(number->number) &&
         !((uint64_t)number->integer << (64 - FRACTION_BITS));
}

static void send_float(const Context *c, Node *number, Join *join) {
  path_send(c, operand_tagged(c, TAG_FLOAT, number), join);
}

static Node *receive_float(const Context *c, Join *join) {
  return node_as_float(c, path_receive(c, join).payload);
}

// ---- Modulo ----
// The remainder of a by b is always a float. So a - q * b gives it exactly, if q is the true
// quotient and the product is exact. The product is exact in each of these cases:
//
//   - b is a power of two;
//   - b is an integer, and a is below 2^52;
//   - q is below 2^26, and b is split into an upper part of 26 bits and a lower one of 27, which
//   are
//     multiplied and subtracted in turn (Dekker, "A floating-point technique for extending the
//     available precision", 1971).
//
// The floor of a / b is q, or one more if the division has rounded up to an integer. The result is
// then negative, and the helper takes over.

enum { SPLIT_QUOTIENT_BITS = 26, LOWER_PART_BITS = 27 };

static bool is_whole(const Node *number) {
  return number->op == IR_TO_FLOAT ||
         (ir_is_constant(number) && floor(number->number) == number->number);
}

static Test quotient_is_long(const Context *c, Node *a, Node *b) {
  Node *difference = node_compute(c, IR_SUBTRACT, node_as_word(c, a), node_as_word(c, b));
  return test_word(c, difference, IF_ABOVE_EQUAL, (int64_t)SPLIT_QUOTIENT_BITS << FRACTION_BITS);
}

static Node *less_multiple(const Context *c, Node *a, Node *quotient, Node *b) {
  return node_compute(c, IR_FLOAT_SUBTRACT, a, node_compute(c, IR_FLOAT_MULTIPLY, quotient, b));
}

// Goes on in the last two cases, and returns whether b has to be split. Splitting an integer gives
// integers, so it does no harm in the first of them.
static bool check_exactness(const Context *c, Node *a, Node *b, Join *general) {
  if (is_whole(b)) {
    path_branch_rarely(c, is_at_least(c, a, 0x1p52), general);
    return false;
  }
  Join other = {0}, exact = {0};
  if (!ir_is_constant(b)) {
    path_branch(c, is_at_least(c, a, 0x1p52), &other);
    path_branch(c, (Test){IF_FLOAT_EQUAL, rounded_down(c, b), b}, &exact);
    path_resume(c, &other);
  }
  path_branch_rarely(c, quotient_is_long(c, a, b), general);
  path_resume(c, &exact);
  return true;
}

// These are for an `a` that is not negative. A power of two is quick enough without a branch for a
// smaller `a`, which code that takes numbers apart into bits would often mispredict.
static Node *remainder_by_power_of_two(const Context *c, Node *a, Node *b, Join *general) {
  path_branch_rarely(c, is_at_least(c, a, 0x1p62 * b->number), general);
  // Dividing a tiny number could underflow. Zero is not tiny, as taking one from its bits wraps.
  Node *below = node_with(c, IR_SUBTRACT, node_as_word(c, a), 1);
  path_branch_rarely(c, test_word(c, below, IF_BELOW, bits_of(0x1p-500)), general);
  return less_multiple(c, a, rounded_down(c, node_compute(c, IR_FLOAT_DIVIDE, a, b)), b);
}

static Node *positive_remainder(const Context *c, Node *a, Node *b, Join *general) {
  if (is_power_of_two(b)) return remainder_by_power_of_two(c, a, b, general);
  Join smaller = {0}, done = {0};
  path_branch(c, (Test){IF_BELOW, node_as_word(c, a), node_as_word(c, b)}, &smaller);
  bool is_split = check_exactness(c, a, b, general);
  Node *quotient = rounded_down(c, node_compute(c, IR_FLOAT_DIVIDE, a, b));
  Node *upper = is_split ? masked(c, b, -((int64_t)1 << LOWER_PART_BITS)) : b;
  Node *remainder = less_multiple(c, a, quotient, upper);
  if (is_split)
    remainder = less_multiple(c, remainder, quotient, node_compute(c, IR_FLOAT_SUBTRACT, b, upper));
  path_branch_rarely(c, (Test){IF_FLOAT_LESS, remainder, node_float(c, 0)}, general);
  send_float(c, remainder, &done);
  if (path_resume(c, &smaller)) send_float(c, a, &done);
  return receive_float(c, &done);
}

Node *build_float_modulo(const Context *c, Node *dividend, Node *divisor) {
  if (!allows(c, MAY_WRITE_OUT)) return HELPER(c, FLOAT_MODULO, dividend, divisor);
  Join general = {0}, negative = {0}, none_left = {0}, done = {0};
  // With a divisor in this range nothing overflows or underflows.
  Node *above_least = node_with(c, IR_SUBTRACT, node_as_word(c, divisor), bits_of(0x1p-500));
  int64_t range = bits_of(0x1p500) - bits_of(0x1p-500);
  if (path_branch_rarely(c, test_word(c, above_least, IF_ABOVE, range), &general)) {
    Node *remainder = positive_remainder(c, masked(c, dividend, INT64_MAX), divisor, &general);
    path_branch_rarely(c, test_word(c, node_as_word(c, dividend), IF_LESS, 0), &negative);
    send_float(c, remainder, &done);
    if (path_resume(c, &negative)) {
      path_branch(c, test_word(c, node_as_word(c, remainder), IF_EQUAL, 0), &none_left);
      send_float(c, node_compute(c, IR_FLOAT_SUBTRACT, divisor, remainder), &done);
    }
    if (path_resume(c, &none_left)) send_float(c, node_float(c, -0.0), &done);
  }
  if (path_resume(c, &general)) send_float(c, HELPER(c, FLOAT_MODULO, dividend, divisor), &done);
  return receive_float(c, &done);
}

// ---- Floor division ----

Node *build_float_floor_divide(const Context *c, Node *dividend, Node *divisor) {
  Node *quotient = node_compute(c, IR_FLOAT_DIVIDE, dividend, divisor);
  if (!allows(c, MAY_WRITE_OUT)) return HELPER(c, FLOAT_FLOOR, quotient);
  Join is_its_own_floor = {0}, done = {0};
  path_branch_rarely(c, is_at_least(c, masked(c, quotient, INT64_MAX), 0x1p52), &is_its_own_floor);
  // The floor has the quotient's sign, even if it is zero.
  Node *magnitude = masked(c, rounded_down(c, quotient), INT64_MAX);
  send_float(c, node_compute(c, IR_FLOAT_XOR, magnitude, masked(c, quotient, INT64_MIN)), &done);
  if (path_resume(c, &is_its_own_floor)) send_float(c, quotient, &done);
  return receive_float(c, &done);
}

// ---- Powers ----

// Goes to `general` unless the float is a small integer, or was made from any integer.
static Node *exponent_as_integer(const Context *c, Node *exponent, Join *general) {
  if (exponent->op == IR_TO_FLOAT) return exponent->inputs[0];
  path_branch_rarely(c, is_at_least(c, masked(c, exponent, INT64_MAX), 0x1p52), general);
  if (ir_is_constant(exponent) && is_reachable(c) && is_whole(exponent))
    return node_word(c, (int64_t)exponent->number);
  path_branch(c, (Test){IF_FLOAT_NOT_EQUAL, rounded_down(c, exponent), exponent}, general);
  return node_compute(c, IR_TRUNCATE, exponent, NULL);
}

// A power of two to an integer is another, which pow() gives exactly. It has only an exponent.
Node *build_float_power(const Context *c, Node *base, Node *exponent) {
  if (exponent == node_float(c, 2)) return node_compute(c, IR_FLOAT_MULTIPLY, base, base);
  int64_t logarithm = is_power_of_two(base) ? (base->integer >> FRACTION_BITS) - EXPONENT_BIAS : 0;
  if (!logarithm || !allows(c, MAY_WRITE_OUT)) return HELPER(c, FLOAT_POWER, base, exponent);
  Join general = {0}, done = {0};
  Node *integer = exponent_as_integer(c, exponent, &general);
  int64_t greatest = (EXPONENT_BIAS - 1) / MAXIMUM(logarithm, -logarithm);
  Node *above_least = node_with(c, IR_ADD, integer, greatest);
  path_branch_rarely(c, test_word(c, above_least, IF_ABOVE, 2 * greatest), &general);
  Node *biased = node_with(c, IR_ADD, node_with(c, IR_MULTIPLY, integer, logarithm), EXPONENT_BIAS);
  send_float(c, node_as_float(c, node_with(c, IR_SHIFT_LEFT, biased, FRACTION_BITS)), &done);
  if (path_resume(c, &general)) send_float(c, HELPER(c, FLOAT_POWER, base, exponent), &done);
  return receive_float(c, &done);
}
