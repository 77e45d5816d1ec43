// Arithmetic and comparisons of pointers and boxed numbers.
#include "vm/foreign/compatibility.h"
#include "vm/foreign/conversions.h"
#include "vm/foreign/numbers.h"
#include "vm/foreign/operators.h"

// ---- Operands ----

// Both are taken as `uint64_t` if either is one, and otherwise as `int64_t`.
typedef struct Integers {
  uint64_t left, right;
  bool are_unsigned;
} Integers;

// Beside an enum, a string stands for the constant of that name.
static bool as_number(lua_State *L, Value value, Value other, ForeignNumber *number) {
  if (value.tag == TAG_STRING && value_is_foreign_data(other)) {
    Userdata *type = foreign_place(other.as.userdata).type;
    if (foreign_kind(type) == FOREIGN_KIND_ENUM)
      value = foreign_find_constant(L, type, value.as.string);
  }
  return foreign_as_number(value, number);
}

static bool as_integers(lua_State *L, Value a, Value b, Integers *integers) {
  ForeignNumber left, right;
  if (!as_number(L, a, b, &left) || !as_number(L, b, a, &right)) return false;
  *integers = (Integers){foreign_number_bits(left), foreign_number_bits(right),
                         left.is_unsigned || right.is_unsigned};
  return true;
}

// The `type` of the result is NULL unless the value is a pointer, an array or a function.
static ForeignPlace target_of(Value value) {
  return value_is_foreign_data(value) ? foreign_target(foreign_place(value.as.userdata))
                                      : (ForeignPlace){0};
}

// False unless one operand is such a value, and the other is too or converts to `const void *`.
static bool as_pointers(lua_State *L, Value a, Value b, ForeignPlace *left, ForeignPlace *right) {
  *left = target_of(a);
  *right = target_of(b);
  if (left->type && right->type) return true;
  Value other = left->type ? b : a;
  if ((!left->type && !right->type) || value_is_foreign(other)) return false;
  return foreign_to_address(L, other, left->type ? &right->address : &left->address);
}

// ---- Arithmetic ----

// What the operations give where C leaves them undefined.
static const uint64_t undefined_result = (uint64_t)INT64_MIN;

static uint64_t power(Integers integers) {
  uint64_t base = integers.left, exponent = integers.right, result = 1;
  if (!integers.are_unsigned && (int64_t)exponent < 0 && base != 1 && base != UINT64_MAX) {
    return base == 0 ? undefined_result : 0;
  }
  for (; exponent; exponent >>= 1, base *= base) {
    if (exponent & 1) result *= base;
  }
  return result;
}

// `/` and `%` round toward zero, as in C, and `//` rounds down.
static uint64_t divide(Arithmetic operation, Integers integers) {
  bool wants_remainder = operation == ARITHMETIC_MODULO;
  if (integers.right == 0) return undefined_result;
  if (integers.are_unsigned) {
    return wants_remainder ? integers.left % integers.right : integers.left / integers.right;
  }
  int64_t left = (int64_t)integers.left, right = (int64_t)integers.right;
  if (right == -1) return wants_remainder ? 0 : 0 - integers.left;
  if (operation == ARITHMETIC_FLOOR_DIVIDE)
    return (uint64_t)integer_operate(operation, left, right);
  return (uint64_t)(wants_remainder ? left % right : left / right);
}

static Value operate_on_integers(lua_State *L, Arithmetic operation, Integers integers) {
  uint64_t bits;
  switch (operation) {
    case ARITHMETIC_POWER: bits = power(integers); break;
    case ARITHMETIC_DIVIDE:
    case ARITHMETIC_FLOOR_DIVIDE:
    case ARITHMETIC_MODULO: bits = divide(operation, integers); break;
    default:
      bits = number_operate(operation, value_integer((int64_t)integers.left),
                            value_integer((int64_t)integers.right))
                 .as.bits;
  }
  return foreign_box_integer(L, bits, integers.are_unsigned);
}

// Nil unless `pointer` is one, to something of known size, and `operand` suits the operation.
static Value operate_on_pointer(lua_State *L, bool subtracts, Value pointer, Value operand) {
  ForeignPlace target = target_of(pointer), other = target_of(operand);
  if (!target.type || !foreign_is_complete(target.type)) return value_nil();
  uint64_t step_bytes = foreign_type_of(target.type)->size_bytes;
  uintptr_t address = (uintptr_t)target.address;
  ForeignNumber count;
  if (foreign_as_number(operand, &count)) {
    uint64_t offset = foreign_number_bits(count) * step_bytes;
    return foreign_new_pointer(L, foreign_pointer_to(L, target.type),
                               (void *)(subtracts ? address - offset : address + offset));
  }
  if (!subtracts || !step_bytes || !other.type ||
      !foreign_are_compatible(target.type, other.type)) {
    return value_nil();
  }
  return value_integer((int64_t)(address - (uintptr_t)other.address) / (int64_t)step_bytes);
}

bool foreign_arithmetic(lua_State *L, Arithmetic operation, Value a, Value b, Value *to) {
  Value result = value_nil();
  Integers integers;
  if (as_integers(L, a, b, &integers)) {
    result = operate_on_integers(L, operation, integers);
  } else if (operation == ARITHMETIC_ADD || operation == ARITHMETIC_SUBTRACT) {
    bool is_swapped = operation == ARITHMETIC_ADD && target_of(b).type;
    result = operate_on_pointer(L, operation == ARITHMETIC_SUBTRACT, is_swapped ? b : a,
                                is_swapped ? a : b);
  }
  if (result.tag == TAG_NIL) return false;
  value_store(to, result);
  return true;
}

// ---- Comparisons ----

bool foreign_equal(lua_State *L, Value a, Value b, bool *outcome) {
  ForeignPlace left, right;
  Integers integers;
  if (as_pointers(L, a, b, &left, &right)) {
    *outcome = left.address == right.address;
  } else if (as_integers(L, a, b, &integers)) {
    *outcome = integers.left == integers.right;
  } else {
    return false;
  }
  return true;
}

static bool are_comparable(const Userdata *a, const Userdata *b) {
  return !a || !b || foreign_kind(a) == FOREIGN_KIND_VOID || foreign_kind(b) == FOREIGN_KIND_VOID ||
         foreign_are_compatible(a, b);
}

bool foreign_order(lua_State *L, bool allows_equal, Value a, Value b, bool *outcome) {
  ForeignPlace left, right;
  Integers integers;
  if (as_pointers(L, a, b, &left, &right) && are_comparable(left.type, right.type)) {
    integers = (Integers){(uintptr_t)left.address, (uintptr_t)right.address, true};
  } else if (!as_integers(L, a, b, &integers)) {
    return false;
  }
  bool is_less = integers.are_unsigned ? integers.left < integers.right
                                       : (int64_t)integers.left < (int64_t)integers.right;
  *outcome = is_less || (allows_equal && integers.left == integers.right);
  return true;
}

static void *address_of(Userdata *data) {
  ForeignPlace place = foreign_place(data), target = foreign_target(place);
  return target.type ? target.address : place.address;
}

bool foreign_is_same_place(Value a, Value b) {
  return value_is_foreign_data(a) && value_is_foreign_data(b) &&
         address_of(a.as.userdata) == address_of(b.as.userdata);
}
