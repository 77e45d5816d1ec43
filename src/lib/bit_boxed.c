#include "lib/bit_boxed.h"

#include "vm/foreign/conversions.h"
#include "vm/foreign/numbers.h"

static ForeignNumber check_number(lua_State *L, int number) {
  Value value = argument(L, number);
  ForeignNumber converted;
  if (!foreign_as_number(value.tag == TAG_STRING ? vm_to_number(value) : value, &converted)) {
    argument_type_error(L, number, "number");
  }
  return converted;
}

uint64_t check_wide_bits(lua_State *L, int number) {
  return foreign_number_bits(check_number(L, number));
}

static uint64_t operate(BoxedOperation operation, uint64_t bits, uint64_t other) {
  unsigned count = other & 63;
  switch (operation) {
    case BOXED_NOT: return ~bits;
    case BOXED_SWAP: return __builtin_bswap64(bits);
    case BOXED_AND: return bits & other;
    case BOXED_OR: return bits | other;
    case BOXED_XOR: return bits ^ other;
    case BOXED_SHIFT_LEFT: return bits << count;
    case BOXED_SHIFT_RIGHT: return bits >> count;
    case BOXED_SHIFT_SIGNED: return (uint64_t)((int64_t)bits >> count);
    case BOXED_ROTATE_LEFT: return bits << count | bits >> (-count & 63);
    case BOXED_ROTATE_RIGHT: return bits >> count | bits << (-count & 63);
  }
  UNREACHABLE();
}

int return_boxed_bits(lua_State *L, BoxedOperation operation) {
  ForeignNumber first = check_number(L, 1);
  uint64_t bits = foreign_number_bits(first);
  bool is_unsigned = first.is_unsigned;
  if (operation == BOXED_AND || operation == BOXED_OR || operation == BOXED_XOR) {
    for (int number = 2; number <= argument_count(L); number++) {
      ForeignNumber next = check_number(L, number);
      bits = operate(operation, bits, foreign_number_bits(next));
      is_unsigned |= next.is_unsigned;
    }
  } else {
    bool is_unary = operation == BOXED_NOT || operation == BOXED_SWAP;
    bits = operate(operation, bits, is_unary ? 0 : check_wide_bits(L, 2));
  }
  return return_new(L, foreign_box_integer(L, bits, is_unsigned));
}
