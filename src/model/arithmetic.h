// Lua's operators on numbers. The constant folders, the interpreter and the helpers of machine
// code all compute with these, so they cannot disagree.
//
// A host may have unmasked floating-point exceptions, so nothing here raises one but the operation
// that the program asked for. C's `<` raises one for a NaN, and isless() and its kin do not.
#pragma once

#include <math.h>

#include "model/atom.h"
#include "model/value.h"

// What an operator does with numbers.
enum {
  ARITHMETIC_IS_UNARY = 1 << 0,
  ARITHMETIC_IS_BITWISE = 1 << 1,    // it converts its operands to integers, or fails
  ARITHMETIC_GIVES_FLOATS = 1 << 2,  // even for two integers
  ARITHMETIC_REJECTS_ZERO = 1 << 3,  // it is an error if both are integers and the right one is 0
  ARITHMETIC_COMMUTES = 1 << 4,
};

// The arithmetic and bitwise operators. Each has the Event of the same name. The last column is the
// number of that event in a binary chunk of Lua 5.4.
// clang-format off
//    name          lua_arith() properties                                   5.4
#define ARITHMETIC_OPERATORS(ROW)                                                \
  ROW(ADD,          LUA_OPADD,  ARITHMETIC_COMMUTES,                          6) \
  ROW(SUBTRACT,     LUA_OPSUB,  0,                                            7) \
  ROW(MULTIPLY,     LUA_OPMUL,  ARITHMETIC_COMMUTES,                          8) \
  ROW(MODULO,       LUA_OPMOD,  ARITHMETIC_REJECTS_ZERO,                      9) \
  ROW(POWER,        LUA_OPPOW,  ARITHMETIC_GIVES_FLOATS,                     10) \
  ROW(DIVIDE,       LUA_OPDIV,  ARITHMETIC_GIVES_FLOATS,                     11) \
  ROW(FLOOR_DIVIDE, LUA_OPIDIV, ARITHMETIC_REJECTS_ZERO,                     12) \
  ROW(AND,          LUA_OPBAND, ARITHMETIC_IS_BITWISE | ARITHMETIC_COMMUTES, 13) \
  ROW(OR,           LUA_OPBOR,  ARITHMETIC_IS_BITWISE | ARITHMETIC_COMMUTES, 14) \
  ROW(XOR,          LUA_OPBXOR, ARITHMETIC_IS_BITWISE | ARITHMETIC_COMMUTES, 15) \
  ROW(SHIFT_LEFT,   LUA_OPSHL,  ARITHMETIC_IS_BITWISE,                       16) \
  ROW(SHIFT_RIGHT,  LUA_OPSHR,  ARITHMETIC_IS_BITWISE,                       17) \
  ROW(NEGATE,       LUA_OPUNM,  ARITHMETIC_IS_UNARY,                         18) \
  ROW(COMPLEMENT,   LUA_OPBNOT, ARITHMETIC_IS_UNARY | ARITHMETIC_IS_BITWISE, 19)
// clang-format on

// An operator has the number that the C API gives it. Nothing depends on the order of those.
#define AS_ENUM(name, number, ...) ARITHMETIC_##name = (number),
typedef enum { ARITHMETIC_NONE = -1, ARITHMETIC_OPERATORS(AS_ENUM) } Arithmetic;
#undef AS_ENUM

static ALWAYS_INLINE bool arithmetic_has(Arithmetic operation, unsigned properties) {
#define AS_PROPERTIES(name, number, its_properties, ...) [ARITHMETIC_##name] = (its_properties),
  static const uint8_t table[] = {ARITHMETIC_OPERATORS(AS_PROPERTIES)};
#undef AS_PROPERTIES
  return table[operation] & properties;
}

static inline Event arithmetic_event(Arithmetic operation) {
#define AS_EVENT(name, ...) [ARITHMETIC_##name] = EVENT_##name,
  static const uint8_t table[] = {ARITHMETIC_OPERATORS(AS_EVENT)};
#undef AS_EVENT
  return table[operation];
}

// ARITHMETIC_NONE for an event that is not such an operator's.
static inline Arithmetic event_arithmetic(Event event) {
#define AS_CASE(name, ...) \
  case EVENT_##name: return ARITHMETIC_##name;
  switch (event) {
    ARITHMETIC_OPERATORS(AS_CASE)
    default: return ARITHMETIC_NONE;
  }
#undef AS_CASE
}

// ---- On integers and on floats ----

// Integers wrap around, which C promises only for unsigned ones.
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
  assert(b != 0);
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

// The interpreter gives these a constant operator, so each use folds to one case. A unary operator
// ignores `b`, and the caller has made sure that an integer divisor is not zero.

static ALWAYS_INLINE double float_operate(Arithmetic operation, double a, double b) {
  switch (operation) {
    case ARITHMETIC_ADD: return a + b;
    case ARITHMETIC_SUBTRACT: return a - b;
    case ARITHMETIC_MULTIPLY: return a * b;
    case ARITHMETIC_MODULO: return float_modulo(a, b);
    case ARITHMETIC_POWER: return float_power(a, b);
    case ARITHMETIC_DIVIDE: return a / b;
    case ARITHMETIC_NEGATE: return -a;
    default: return float_floor_divide(a, b);
  }
}

static ALWAYS_INLINE int64_t integer_operate(Arithmetic operation, int64_t a, int64_t b) {
  switch (operation) {
    case ARITHMETIC_ADD: return integer_add(a, b);
    case ARITHMETIC_SUBTRACT: return integer_subtract(a, b);
    case ARITHMETIC_MULTIPLY: return integer_multiply(a, b);
    case ARITHMETIC_MODULO: return integer_modulo(a, b);
    case ARITHMETIC_FLOOR_DIVIDE: return integer_floor_divide(a, b);
    case ARITHMETIC_AND: return a & b;
    case ARITHMETIC_OR: return a | b;
    case ARITHMETIC_XOR: return a ^ b;
    case ARITHMETIC_NEGATE: return integer_subtract(0, a);
    case ARITHMETIC_COMPLEMENT: return ~a;
    case ARITHMETIC_SHIFT_LEFT: return integer_shift_left(a, b);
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

// ---- On Values, each of which is a number ----

static inline double number_to_float(Value n) {
  return n.tag == TAG_INTEGER ? (double)n.as.integer : n.as.number;
}

static inline bool number_to_integer(Value n, int64_t *out) {
  if (n.tag == TAG_FLOAT) return float_to_integer(n.as.number, out);
  *out = n.as.integer;
  return true;
}

typedef enum { ORDER_LESS = -1, ORDER_EQUAL, ORDER_GREATER, ORDER_NONE } Order;

static inline bool order_is_below(Order order, bool or_equal) {
  return order == ORDER_LESS || (or_equal && order == ORDER_EQUAL);
}

// Exact even for an integer that no float represents. ORDER_NONE if either is NaN.
Order number_compare(Value a, Value b);

// Applies an operator; a unary one ignores `b`. Returns nil where Lua raises an error: an integer
// divided by zero, or a bitwise operand with no integer value.
Value number_operate(Arithmetic operation, Value a, Value b);
