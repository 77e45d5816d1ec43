#include "model/arithmetic.h"

double float_modulo(double a, double b) {
  // Programs written for Lua 5.1 keep integers in floats, and fmod is slow.
  if (a > 0 && a < 0x1p53 && b >= 1 && b < 0x1p53 && a == (double)(int64_t)a &&
      b == (double)(int64_t)b) {
    return (double)((int64_t)a % (int64_t)b);
  }
  double remainder = fmod(a, b);
  return remainder != 0 && (remainder < 0) != (b < 0) ? remainder + b : remainder;
}

static Order compare_floats(double a, double b) {
  if (a == b) return ORDER_EQUAL;
  if (a < b) return ORDER_LESS;
  return a > b ? ORDER_GREATER : ORDER_NONE;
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

static Value operate_on_integers(int operation, int64_t a, int64_t b) {
  if (b == 0 && (operation == LUA_OPMOD || operation == LUA_OPIDIV)) {
    return value_of_tag(TAG_UNRESOLVED);
  }
  switch (operation) {
    case LUA_OPADD: return value_integer(integer_add(a, b));
    case LUA_OPSUB: return value_integer(integer_subtract(a, b));
    case LUA_OPMUL: return value_integer(integer_multiply(a, b));
    case LUA_OPMOD: return value_integer(integer_modulo(a, b));
    case LUA_OPIDIV: return value_integer(integer_floor_divide(a, b));
    case LUA_OPBAND: return value_integer(a & b);
    case LUA_OPBOR: return value_integer(a | b);
    case LUA_OPBXOR: return value_integer(a ^ b);
    case LUA_OPSHL: return value_integer(integer_shift_left(a, b));
    case LUA_OPSHR: return value_integer(integer_shift_right(a, b));
    case LUA_OPUNM: return value_integer(integer_subtract(0, a));
    case LUA_OPBNOT: return value_integer(~a);
    default: UNREACHABLE();
  }
}

static double operate_on_floats(int operation, double a, double b) {
  switch (operation) {
    case LUA_OPADD: return a + b;
    case LUA_OPSUB: return a - b;
    case LUA_OPMUL: return a * b;
    case LUA_OPMOD: return float_modulo(a, b);
    case LUA_OPPOW: return float_power(a, b);
    case LUA_OPDIV: return a / b;
    case LUA_OPIDIV: return float_floor_divide(a, b);
    case LUA_OPUNM: return -a;
    default: UNREACHABLE();
  }
}

Value number_operate(int operation, Value a, Value b) {
  if (operation == LUA_OPUNM || operation == LUA_OPBNOT) b = a;
  bool is_bitwise = operation >= LUA_OPBAND && operation != LUA_OPUNM;
  bool keeps_integers = operation != LUA_OPPOW && operation != LUA_OPDIV;
  if (is_bitwise || (keeps_integers && a.tag == TAG_INTEGER && b.tag == TAG_INTEGER)) {
    int64_t left, right;
    if (!number_to_integer(a, &left) || !number_to_integer(b, &right)) {
      return value_of_tag(TAG_UNRESOLVED);
    }
    return operate_on_integers(operation, left, right);
  }
  return value_float(operate_on_floats(operation, number_to_float(a), number_to_float(b)));
}
