// Lua's operators on numbers. The constant folders, the interpreter and the helpers of machine
// code all compute with these, so they cannot disagree.
//
// A host may have unmasked floating-point exceptions, so nothing here raises one but the operation
// that the program asked for. C's `<` raises one for a NaN, and isless() and its kin do not.
#pragma once

#include <math.h>

#include "model/value.h"

static inline int64_t integer_add(int64_t a, int64_t b) {
  return (int64_t)((uint64_t)a + (uint64_t)b);
}
static inline int64_t integer_subtract(int64_t a, int64_t b) {
  return (int64_t)((uint64_t)a - (uint64_t)b);
}
static inline int64_t integer_multiply(int64_t a, int64_t b) {
  return (int64_t)((uint64_t)a * (uint64_t)b);
}

// The divisor is not zero. -1 is apart because the processor traps on INT64_MIN / -1.
static inline int64_t integer_floor_divide(int64_t a, int64_t b) {
  return b == -1 ? integer_subtract(0, a) : a / b - (a % b != 0 && (a < 0) != (b < 0));
}
static inline int64_t integer_modulo(int64_t a, int64_t b) {
  return integer_subtract(a, integer_multiply(integer_floor_divide(a, b), b));
}

// A negative distance shifts the other way.
static inline int64_t integer_shift_left(int64_t a, int64_t distance) {
  if (distance <= -64 || distance >= 64) return 0;
  return (int64_t)(distance < 0 ? (uint64_t)a >> -distance : (uint64_t)a << distance);
}
static inline int64_t integer_shift_right(int64_t a, int64_t distance) {
  return integer_shift_left(a, integer_subtract(0, distance));
}

double float_modulo(double a, double b);
static inline double float_floor_divide(double a, double b) { return floor(a / b); }
static inline double float_power(double a, double b) { return b == 2 ? a * a : pow(a, b); }

// These take a LUA_OP operator, and the interpreter gives them a constant one. A unary one ignores
// `b`, and an integer divisor is not zero.

static ALWAYS_INLINE bool operation_keeps_integers(int operation) {
  return operation != LUA_OPDIV && operation != LUA_OPPOW;
}

static ALWAYS_INLINE double float_operate(int operation, double a, double b) {
  switch (operation) {
    case LUA_OPADD: return a + b;
    case LUA_OPSUB: return a - b;
    case LUA_OPMUL: return a * b;
    case LUA_OPMOD: return float_modulo(a, b);
    case LUA_OPPOW: return float_power(a, b);
    case LUA_OPDIV: return a / b;
    case LUA_OPUNM: return -a;
    default: return float_floor_divide(a, b);
  }
}

static ALWAYS_INLINE int64_t integer_operate(int operation, int64_t a, int64_t b) {
  switch (operation) {
    case LUA_OPADD: return integer_add(a, b);
    case LUA_OPSUB: return integer_subtract(a, b);
    case LUA_OPMUL: return integer_multiply(a, b);
    case LUA_OPMOD: return integer_modulo(a, b);
    case LUA_OPIDIV: return integer_floor_divide(a, b);
    case LUA_OPBAND: return a & b;
    case LUA_OPBOR: return a | b;
    case LUA_OPBXOR: return a ^ b;
    case LUA_OPUNM: return integer_subtract(0, a);
    case LUA_OPBNOT: return ~a;
    case LUA_OPSHL: return integer_shift_left(a, b);
    default: return integer_shift_right(a, b);
  }
}

// Succeeds if `number` is exactly some integer.
static inline bool float_to_integer(double number, int64_t *out) {
  bool is_in_range = isgreaterequal(number, -0x1p63) && isless(number, 0x1p63);
  if (!is_in_range || (double)(int64_t)number != number) return false;
  *out = (int64_t)number;
  return true;
}

// In the rest, every Value is a number.

static inline double number_to_float(Value n) {
  return n.tag == TAG_INTEGER ? (double)n.as.integer : n.as.number;
}

static inline bool number_to_integer(Value n, int64_t *out) {
  if (n.tag == TAG_FLOAT) return float_to_integer(n.as.number, out);
  *out = n.as.integer;
  return true;
}

typedef enum { ORDER_LESS = -1, ORDER_EQUAL, ORDER_GREATER, ORDER_NONE } Order;

// Exact even for an integer that no float represents. ORDER_NONE if either is NaN.
Order number_compare(Value a, Value b);

// Applies a LUA_OP operator; a unary one ignores `b`. Returns TAG_UNRESOLVED where Lua raises an
// error: an integer divided by zero, or a bitwise operand with no integer value.
Value number_operate(int operation, Value a, Value b);
