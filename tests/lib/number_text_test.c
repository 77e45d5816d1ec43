// Number text agrees with libc on seeded random input.
#include "base/number_text.h"

#include <fenv.h>
#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include "base/dialect.h"

enum { ROUND_COUNT = 100000 };

static uint64_t random_bits(unsigned short seed[3]) {
  uint64_t high = (uint32_t)jrand48(seed);
  return high << 32 | (uint32_t)jrand48(seed);
}

// Short decimals, exact ties, neighbours of powers of ten, any size, and full significands.
static double random_float(unsigned short seed[3]) {
  double digits = (double)(random_bits(seed) >> nrand48(seed) % 64);
  double sign = nrand48(seed) % 2 ? -1 : 1, power = pow(10, (double)(nrand48(seed) % 70 - 25));
  switch (nrand48(seed) % 5) {
    case 0: return sign * digits / power;
    case 1: return sign * ldexp(digits, (int)-(nrand48(seed) % 80));
    case 2: return sign * power * (1 + (double)(nrand48(seed) % 999 - 499) * 0x1p-53);
    case 3: return sign * ldexp(erand48(seed), (int)(nrand48(seed) % 2100 - 1100));
    default: return sign * erand48(seed) * power;
  }
}

static void integers_are_written_and_read_back(void **state) {
  (void)state;
  unsigned short seed[3] = {1};
  for (int i = 0; i < ROUND_COUNT; i++) {
    int64_t integer = i == 0 ? INT64_MIN : (int64_t)random_bits(seed) >> i % 64;
    char text[NUMBER_TEXT_BYTES], expected[NUMBER_TEXT_BYTES];
    size_t length = integer_to_text(integer, text);
    assert_int_equal(length, snprintf(expected, sizeof expected, "%" PRId64, integer));
    assert_string_equal(text, expected);
    Numeral numeral = numeral_parse(text, length);
    assert_true(numeral.kind == NUMERAL_INTEGER && numeral.integer == integer);
  }
}

static bool agrees_if_written(const char *format, int precision, double number, char *text,
                              size_t length) {
  if (length == 0) return false;
  char expected[128];
  snprintf(expected, sizeof expected, format, precision, number);
  text[length] = '\0';
  assert_string_equal(text, expected);
  return true;
}

static void exact_paths_agree_with_printf(void **state) {
  (void)state;
  unsigned short seed[3] = {2};
  int fixed_count = 0, scientific_count = 0, general_count = 0;
  for (int i = 0; i < ROUND_COUNT; i++) {
    double number = random_float(seed);
    int precision = i % 22;
    char text[NUMBER_TEXT_BYTES];
    fixed_count += agrees_if_written("%.*f", precision, number, text,
                                     float_try_fixed(number, precision, text));
    scientific_count += agrees_if_written("%.*e", precision, number, text,
                                          float_try_scientific(number, precision, text));
    general_count += agrees_if_written("%.*g", precision, number, text,
                                       float_try_general(number, precision, text));
  }
  assert_true(fixed_count > ROUND_COUNT / 4 && general_count > ROUND_COUNT / 2);
  assert_true(scientific_count > ROUND_COUNT / 2);
}

static void floats_never_look_like_integers(void **state) {
  (void)state;
  static const struct {
    double number;
    const char *text;
  } cases[] = {{0.0, "0.0"},
               {-0.0, "-0.0"},
               {-3, "-3.0"},
               {0.1, "0.1"},
               {1e14, DIALECT("1e+14", "100000000000000.0")},
               {1e15, "1e+15"},
               {1e-5, "1e-05"},
               {0.99999999999999999, "1.0"},
               {99999999999999.9, DIALECT("1e+14", "99999999999999.9")},
               {0x1p63, DIALECT("9.2233720368548e+18", "9.2233720368547758e+18")},
               {-HUGE_VAL, "-inf"}};
  for (size_t i = 0; i < COUNT_OF(cases); i++) {
    char text[NUMBER_TEXT_BYTES];
    assert_int_equal(float_to_text(cases[i].number, text), strlen(cases[i].text));
    assert_string_equal(text, cases[i].text);
  }
}

static void floats_are_read_as_strtod_reads_them(void **state) {
  (void)state;
  static const char *const formats[] = {"%#.*f", "%.*e", "%#.*G", "%.*a"};
  unsigned short seed[3] = {3};
  for (int i = 0; i < ROUND_COUNT; i++) {
    char text[512];
    int length = snprintf(text, sizeof text, formats[i % 4], i % 21, random_float(seed));
    Numeral numeral = numeral_parse(text, (size_t)length);
    double expected = strtod(text, NULL);
    assert_int_equal(numeral.kind, NUMERAL_FLOAT);
    assert_memory_equal(&numeral.number, &expected, sizeof expected);
  }
}

// Halfway between two floats, or one digit to either side of that.
static void near_ties_are_read_exactly(void **state) {
  (void)state;
  unsigned short seed[3] = {4};
  for (int i = 0; i < ROUND_COUNT; i++) {
    int decimals = i % 4;
    uint64_t digits = random_bits(seed) >> 10 | 1ULL << 53 | 1;
    for (int j = 0; j < decimals; j++) digits *= 5;
    char text[64];
    int length =
        snprintf(text, sizeof text, "%" PRIu64 "e-%d", digits + (uint64_t)(i % 3) - 1, decimals);
    assert_true(numeral_parse(text, (size_t)length).number == strtod(text, NULL));
  }
}

static Numeral parse(const char *text) { return numeral_parse(text, strlen(text)); }

static void numerals_have_the_syntax_of_the_manual(void **state) {
  (void)state;
  static const char *const invalid[] = {"",    " ",   "-",    ".",   "e1",  "1e",
                                        "1e+", "0x",  "0x.",  "0xg", "1 2", "- 1",
                                        "--1", "inf", "-nan", "1..", "1f",  "0x1p"};
  for (size_t i = 0; i < COUNT_OF(invalid); i++)
    assert_int_equal(parse(invalid[i]).kind, NUMERAL_INVALID);
  assert_int_equal(numeral_parse("1\0", 2).kind, NUMERAL_INVALID);
  assert_int_equal(parse(" \t+000000000000000000000012\n").integer, 12);
  assert_int_equal(parse("-0XfF").integer, -255);
  assert_int_equal(parse("0x1ffffffffffffffff").integer, -1);
  assert_int_equal(parse("9223372036854775808").kind, NUMERAL_FLOAT);
  assert_true(parse(".5").number == 0.5 && parse("5.").number == 5 && parse("0x.8").number == 0.5);
}

// A host may have unmasked these exceptions, and printf raises none of them.
static void writing_an_extreme_float_raises_no_exception(void **state) {
  (void)state;
  static const double numbers[] = {NAN,     -NAN,     INFINITY, -INFINITY,
                                   DBL_MAX, 0x1p1023, 0x1p63,   0x1p-1074};
  for (size_t i = 0; i < COUNT_OF(numbers); i++) {
    char text[NUMBER_TEXT_BYTES];
    feclearexcept(FE_ALL_EXCEPT);
    float_to_text(numbers[i], text);
    float_try_fixed(numbers[i], 3, text);
    float_try_scientific(numbers[i], 3, text);
    assert_int_equal(fetestexcept(FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW | FE_UNDERFLOW), 0);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(integers_are_written_and_read_back),
      cmocka_unit_test(exact_paths_agree_with_printf),
      cmocka_unit_test(floats_never_look_like_integers),
      cmocka_unit_test(floats_are_read_as_strtod_reads_them),
      cmocka_unit_test(writing_an_extreme_float_raises_no_exception),
      cmocka_unit_test(near_ties_are_read_exactly),
      cmocka_unit_test(numerals_have_the_syntax_of_the_manual),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
