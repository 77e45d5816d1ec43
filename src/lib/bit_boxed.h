// The functions of `apolune.bit` for the FFI's boxed numbers, which they take as 64 bits.
#pragma once

#include "lib/library.h"

typedef enum {
  BOXED_NOT,
  BOXED_SWAP,
  BOXED_AND,
  BOXED_OR,
  BOXED_XOR,
  BOXED_SHIFT_LEFT,
  BOXED_SHIFT_RIGHT,
  BOXED_SHIFT_SIGNED,
  BOXED_ROTATE_LEFT,
  BOXED_ROTATE_RIGHT,
} BoxedOperation;

static ALWAYS_INLINE bool argument_is_c_data(const lua_State *L, int number) {
  return UNLIKELY(argument_is(L, number, TAG_USERDATA)) && value_is_foreign(L->base[number - 1]);
}

// The bits of an argument that is a number, boxed or not.
uint64_t check_wide_bits(lua_State *L, int number);

// Returns a boxed `int64_t`, or a `uint64_t` if an operand is one. The count of a shift is no
// operand.
int return_boxed_bits(lua_State *L, BoxedOperation operation);
