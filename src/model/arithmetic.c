// The operators on numbers that are too long to inline.
#include "model/arithmetic.h"

double float_modulo(double a, double b) {
  // Programs written for Lua 5.1 keep integers in floats, and fmod is slow.
  if (isgreater(a, 0) && isless(a, 0x1p53) && isgreaterequal(b, 1) && isless(b, 0x1p53) &&
      a == (double)(int64_t)a && b == (double)(int64_t)b) {
    return (double)((int64_t)a % (int64_t)b);
  }
  double remainder = fmod(a, b);
  return remainder != 0 && isless(remainder, 0) != isless(b, 0) ? remainder + b : remainder;
}

static Order compare_floats(double a, double b) {
  if (a == b) return ORDER_EQUAL;
  if (isless(a, b)) return ORDER_LESS;
  return isgreater(a, b) ? ORDER_GREATER : ORDER_NONE;
}

static Order compare_integers(int64_t a, int64_t b) { return (Order)((a > b) - (a < b)); }

// Rounding to a float keeps order, so only a tie needs a second look.
static Order compare_integer_with_float(int64_t a, double b) {
  Order rounded = compare_floats((double)a, b);
  if (rounded != ORDER_EQUAL) return rounded;
  return b == 0x1p63 ? ORDER_LESS : compare_integers(a, (int64_t)b);
}

Order number_compare(Value a, Value b) {
  if (a.tag == TAG_INTEGER) {
    return b.tag == TAG_INTEGER ? compare_integers(a.as.integer, b.as.integer)
                                : compare_integer_with_float(a.as.integer, b.as.number);
  }
  if (b.tag == TAG_FLOAT) return compare_floats(a.as.number, b.as.number);
  Order reversed = compare_integer_with_float(b.as.integer, a.as.number);
  return reversed == ORDER_NONE ? ORDER_NONE : (Order)-reversed;
}

Value number_operate(Arithmetic operation, Value a, Value b) {
  if (arithmetic_has(operation, ARITHMETIC_IS_UNARY)) b = a;
  bool keeps_integers = a.tag == TAG_INTEGER && b.tag == TAG_INTEGER &&
                        !arithmetic_has(operation, ARITHMETIC_GIVES_FLOATS);
  if (!keeps_integers && !arithmetic_has(operation, ARITHMETIC_IS_BITWISE)) {
    return value_float(float_operate(operation, number_to_float(a), number_to_float(b)));
  }
  int64_t left, right;
  if (!number_to_integer(a, &left) || !number_to_integer(b, &right) ||
      (right == 0 && arithmetic_has(operation, ARITHMETIC_REJECTS_ZERO))) {
    return value_nil();
  }
  return value_integer(integer_operate(operation, left, right));
}
