// Every argument is taken modulo 2^32, and every result is a signed integer of 32 bits, unless an
// operand is a boxed number (bit_boxed.h). jit/builder/bit_forms.c has the inline forms.
#include "lib/bit_library.h"

#include <math.h>

#include "lib/bit_boxed.h"
#include "lib/direct.h"
#include "vm/allocation.h"

// A float is first rounded to the nearest integer, or the even one of two.
static uint32_t bits_of_float(double number) {
  return isfinite(number) ? (uint32_t)(int64_t)fmod(nearbyint(number), 0x1p32) : 0;
}

static NOINLINE uint32_t coerce_to_bits(lua_State *L, int number) {
  if (argument_is_c_data(L, number)) return (uint32_t)check_wide_bits(L, number);
  Value value = vm_to_number(argument(L, number));
  if (value.tag == TAG_NIL) argument_type_error(L, number, "number");
  return value.tag == TAG_INTEGER ? (uint32_t)value.as.integer : bits_of_float(value.as.number);
}

static ALWAYS_INLINE uint32_t check_bits(lua_State *L, int number) {
  if (LIKELY(argument_is(L, number, TAG_INTEGER))) return (uint32_t)L->base[number - 1].as.integer;
  return coerce_to_bits(L, number);
}

static int return_bits(lua_State *L, uint32_t bits) { return return_integer(L, (int32_t)bits); }

int builtin_bit_tobit(lua_State *L) { return return_bits(L, check_bits(L, 1)); }

int builtin_bit_bnot(lua_State *L) {
  if (argument_is_c_data(L, 1)) return return_boxed_bits(L, BOXED_NOT);
  return return_bits(L, ~check_bits(L, 1));
}

int builtin_bit_bswap(lua_State *L) {
  if (argument_is_c_data(L, 1)) return return_boxed_bits(L, BOXED_SWAP);
  return return_bits(L, __builtin_bswap32(check_bits(L, 1)));
}

#define COMBINING_FUNCTION(name, operator, boxed)                            \
  int name(lua_State *L) {                                                   \
    if (argument_is_c_data(L, 1)) return return_boxed_bits(L, boxed);        \
    uint32_t bits = check_bits(L, 1);                                        \
    for (int number = 2; number <= argument_count(L); number++) {            \
      if (argument_is_c_data(L, number)) return return_boxed_bits(L, boxed); \
      bits = bits operator check_bits(L, number);                            \
    }                                                                        \
    return return_bits(L, bits);                                             \
  }

COMBINING_FUNCTION(builtin_bit_band, &, BOXED_AND)
COMBINING_FUNCTION(builtin_bit_bor, |, BOXED_OR)
COMBINING_FUNCTION(builtin_bit_bxor, ^, BOXED_XOR)

#define SHIFTING_FUNCTION(name, boxed, result)                        \
  int name(lua_State *L) {                                            \
    if (argument_is_c_data(L, 1)) return return_boxed_bits(L, boxed); \
    uint32_t bits = check_bits(L, 1);                                 \
    uint32_t count = check_bits(L, 2) & 31;                           \
    return return_bits(L, result);                                    \
  }

SHIFTING_FUNCTION(builtin_bit_lshift, BOXED_SHIFT_LEFT, bits << count)
SHIFTING_FUNCTION(builtin_bit_rshift, BOXED_SHIFT_RIGHT, bits >> count)
SHIFTING_FUNCTION(builtin_bit_arshift, BOXED_SHIFT_SIGNED, (uint32_t)((int32_t)bits >> count))
SHIFTING_FUNCTION(builtin_bit_rol, BOXED_ROTATE_LEFT, bits << count | bits >> (-count & 31))
SHIFTING_FUNCTION(builtin_bit_ror, BOXED_ROTATE_RIGHT, bits >> count | bits << (-count & 31))

enum { DIGIT_COUNT = 8, WIDTH_LIMIT = 254 };

// A negative width asks for capitals. NULL out of memory.
static String *try_hexadecimal(Isolate *isolate, uint64_t bits, int32_t width) {
  const char *digits = width < 0 ? "0123456789ABCDEF" : "0123456789abcdef";
  size_t length = (size_t)MINIMUM(width < 0 ? -(int64_t)width : width, WIDTH_LIMIT);
  char text[WIDTH_LIMIT];
  for (size_t i = length; i-- > 0; bits >>= 4) text[i] = digits[bits & 15];
  return string_new(isolate, text, length);
}

String *direct_bit_tohex(Isolate *isolate, Value number, Value given_width) {
  int64_t width = DIGIT_COUNT;
  if (!tag_is_number(number.tag) || !direct_optional_integer(given_width, &width)) return NULL;
  uint32_t bits =
      number.tag == TAG_INTEGER ? (uint32_t)number.as.integer : bits_of_float(number.as.number);
  return try_hexadecimal(isolate, bits, (int32_t)width);
}

int builtin_bit_tohex(lua_State *L) {
  bool is_boxed = argument_is_c_data(L, 1);
  uint64_t bits = is_boxed ? check_wide_bits(L, 1) : check_bits(L, 1);
  int32_t width = is_boxed ? 2 * DIGIT_COUNT : DIGIT_COUNT;
  if (!argument_is_absent_or_nil(L, 2)) width = (int32_t)check_bits(L, 2);
  String *text = ALLOCATE_OR_THROW(L, try_hexadecimal(L->isolate, bits, width));
  return return_new(L, value_string(text));
}

static const luaL_Reg functions[] = {
    {"tobit", builtin_bit_tobit},     {"tohex", builtin_bit_tohex},
    {"bnot", builtin_bit_bnot},       {"band", builtin_bit_band},
    {"bor", builtin_bit_bor},         {"bxor", builtin_bit_bxor},
    {"lshift", builtin_bit_lshift},   {"rshift", builtin_bit_rshift},
    {"arshift", builtin_bit_arshift}, {"rol", builtin_bit_rol},
    {"ror", builtin_bit_ror},         {"bswap", builtin_bit_bswap},
};

int bit_open(lua_State *L) {
  LIBRARY_OPEN(L, LIBRARY_BIT, functions);
  return 1;
}
