// Common numbers are converted with exact integer arithmetic, and libc gets the rest.
#include "base/number_text.h"

#include <fenv.h>
#include <float.h>
#include <langinfo.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include "base/dialect.h"
#include "platform/locales.h"

typedef unsigned __int128 Wide;

// clang-format off
static const uint64_t powers_of_ten[] = {
    1, 10, 100, 1000, 10000, 100000, 1000000, 10000000, 100000000, 1000000000, 10000000000,
    100000000000, 1000000000000, 10000000000000, 100000000000000, 1000000000000000,
    10000000000000000, 100000000000000000, 1000000000000000000, 10000000000000000000U};
// clang-format on

enum { LARGEST_POWER = COUNT_OF(powers_of_ten) - 1 };

enum { LARGEST_POWER_OF_FIVE = 27 };

static uint64_t power_of_five(int exponent) {
  int first = MINIMUM(exponent, LARGEST_POWER), second = exponent - first;
  return (powers_of_ten[first] >> first) * (powers_of_ten[second] >> second);
}

char locale_decimal_point(void) { return nl_langinfo(RADIXCHAR)[0]; }

// ---- Reading ----

static bool is_space(char c) { return c == ' ' || (c >= '\t' && c <= '\r'); }
static bool is_digit(char c) { return c >= '0' && c <= '9'; }

static Numeral integer_numeral(uint64_t magnitude, bool negative) {
  return (Numeral){NUMERAL_INTEGER, .integer = (int64_t)(negative ? 0 - magnitude : magnitude)};
}

// Hexadecimal integers wrap around.
static Numeral parse_hexadecimal_integer(const char *at, const char *end, bool negative) {
  uint64_t magnitude = 0;
  for (; at < end; at++) {
    char letter = (char)(*at | 0x20);
    if (!is_digit(*at) && (letter < 'a' || letter > 'f')) return (Numeral){.kind = NUMERAL_INVALID};
    magnitude = magnitude << 4 | (uint64_t)(is_digit(*at) ? *at - '0' : letter - 'a' + 10);
  }
  return integer_numeral(magnitude, negative);
}

// `digits * 10^exponent`, correctly rounded: each way of computing it rounds only once.
static double decimal_to_float(uint64_t digits, int exponent) {
  if (digits <= 1ULL << 53 && abs(exponent) <= LARGEST_POWER) {
    // Both operands are exact doubles (Clinger, 1990).
    double scale = (double)powers_of_ten[abs(exponent)];
    return exponent < 0 ? (double)digits / scale : (double)digits * scale;
  }
  uint64_t fives = power_of_five(abs(exponent));
  if (exponent >= 0 || digits == 0) return ldexp((double)((Wide)digits * fives), exponent);
  // A quotient of 62 or 63 bits. Its lowest only has to say whether anything was left over.
  int shift = 62 + __builtin_clzll(digits) - __builtin_clzll(fives);
  Wide dividend = (Wide)digits << shift;
  uint64_t quotient = (uint64_t)(dividend / fives);
  return ldexp((double)(int64_t)(quotient | ((Wide)quotient * fives != dividend)),
               exponent - shift);
}

// Decimal numerals of up to 19 digits and a modest exponent. NUMERAL_INVALID means only that this
// is not one.
static ALWAYS_INLINE Numeral parse_short_decimal(const char *at, const char *end, bool negative) {
  const Numeral undecided = {.kind = NUMERAL_INVALID};
  while (at[0] == '0' && is_digit(at[1])) at++;
  const char *first = at;
  uint64_t digits = 0;
  for (; is_digit(*at); at++) digits = digits * 10 + (uint64_t)(*at - '0');
  ptrdiff_t digit_count = at - first, exponent = 0;
  if (at == end) {
    bool fits = digit_count <= LARGEST_POWER && digits <= (uint64_t)INT64_MAX + negative;
    return digit_count > 0 && fits ? integer_numeral(digits, negative) : undecided;
  }
  if (*at == '.') {
    for (at++; is_digit(*at); at++, exponent--) digits = digits * 10 + (uint64_t)(*at - '0');
    digit_count -= exponent;
  }
  if (digit_count == 0 || digit_count > LARGEST_POWER) return undecided;
  if (*at == 'e' || *at == 'E') {
    int sign = at[1] == '-' ? -1 : 1, written = 0;
    at += at[1] == '-' || at[1] == '+' ? 2 : 1;
    if (!is_digit(*at)) return undecided;
    for (; is_digit(*at) && written < 100; at++) written = written * 10 + (*at - '0');
    exponent += sign * written;
  }
  if (at != end || labs(exponent) > LARGEST_POWER_OF_FIVE) return undecided;
  double number = decimal_to_float(digits, (int)exponent);
  return (Numeral){NUMERAL_FLOAT, .number = negative ? -number : number};
}

static Numeral parse_with_libc(const char *text, size_t length) {
  char *stop;
  double number = strtod(text, &stop);
  return (Numeral){stop == text + length ? NUMERAL_FLOAT : NUMERAL_INVALID, .number = number};
}

// A dot is accepted in every locale, and so is the locale's own decimal point.
static Numeral parse_any_float(const char *text, size_t length) {
  Numeral numeral = parse_with_libc(text, length);
  char localized[201];
  if (numeral.kind != NUMERAL_INVALID || length >= sizeof localized) return numeral;
  const char *dot = memchr(text, '.', length);
  if (!dot) return numeral;
  memcpy(localized, text, length);
  localized[length] = '\0';
  localized[dot - text] = locale_decimal_point();
  return parse_with_libc(localized, length);
}

// Integers and short decimals, from after the sign. NUMERAL_INVALID leaves the question to libc.
static ALWAYS_INLINE Numeral parse_common(const char *digits, const char *end, bool negative) {
  bool is_hexadecimal = end - digits > 2 && digits[0] == '0' && (digits[1] | 0x20) == 'x';
  return is_hexadecimal ? parse_hexadecimal_integer(digits + 2, end, negative)
                        : parse_short_decimal(digits, end, negative);
}

Numeral numeral_parse_literal(const char *text, size_t length) {
  Numeral numeral = parse_common(text, text + length, false);
  if (numeral.kind != NUMERAL_INVALID) return numeral;
  char *stop;
  double number = locale_independent_strtod(text, &stop);
  return (Numeral){stop == text + length ? NUMERAL_FLOAT : NUMERAL_INVALID, .number = number};
}

Numeral numeral_parse(const char *text, size_t length) {
  const char *end = text + length;
  while (is_space(*text)) text++;
  while (end > text && is_space(end[-1])) end--;
  bool negative = *text == '-';
  const char *digits = text + (negative || *text == '+');
  // This also refuses "inf" and "nan", which strtod would take.
  if (digits >= end ||
      (!is_digit(*digits) && *digits != '.' && *digits != locale_decimal_point())) {
    return (Numeral){.kind = NUMERAL_INVALID};
  }
  Numeral numeral = parse_common(digits, end, negative);
  return numeral.kind != NUMERAL_INVALID ? numeral : parse_any_float(text, (size_t)(end - text));
}

// ---- Writing ----

// 1233 / 4096 is just above log10(2), so the guess from the bit count is at most one short.
static int count_digits(uint64_t magnitude) {
  int guess = (64 - __builtin_clzll(magnitude | 1)) * 1233 >> 12;
  return guess + ((magnitude | 1) >= powers_of_ten[guess]);
}

// Writes the last `count` digits of `magnitude`, and returns their end.
static char *write_digits(char *text, uint64_t magnitude, int count) {
#define DECADE(d) d "0" d "1" d "2" d "3" d "4" d "5" d "6" d "7" d "8" d "9"
  static const char pairs[] = DECADE("0") DECADE("1") DECADE("2") DECADE("3") DECADE("4")
      DECADE("5") DECADE("6") DECADE("7") DECADE("8") DECADE("9");
#undef DECADE
  int left = count;
  for (; left >= 2; left -= 2, magnitude /= 100) {
    memcpy(text + left - 2, pairs + magnitude % 100 * 2, 2);
  }
  if (left) text[0] = (char)('0' + magnitude % 10);
  return text + count;
}

size_t integer_to_text(int64_t integer, char text[static NUMBER_TEXT_BYTES]) {
  uint64_t magnitude = integer < 0 ? 0 - (uint64_t)integer : (uint64_t)integer;
  text[0] = '-';
  char *end = write_digits(text + (integer < 0), magnitude, count_digits(magnitude));
  *end = '\0';
  return (size_t)(end - text);
}

size_t integer_to_text_with_zeros(int64_t integer, int width, char *text) {
  uint64_t magnitude = integer < 0 ? 0 - (uint64_t)integer : (uint64_t)integer;
  int count = MAXIMUM(count_digits(magnitude), width - (integer < 0));
  text[0] = '-';
  return (size_t)(write_digits(text + (integer < 0), magnitude, count) - text);
}

// A normal float's magnitude is `significand * 2^exponent`.
typedef struct BinaryFloat {
  uint64_t significand;
  int exponent;
} BinaryFloat;

// Other floats get exponents so extreme that scale_and_round() declines them.
static BinaryFloat decompose(double number) {
  uint64_t bits;
  memcpy(&bits, &number, sizeof bits);
  return (BinaryFloat){(bits & ((1ULL << 52) - 1)) | 1ULL << 52, (int)(bits >> 52 & 0x7ff) - 1075};
}

#define DECLINED UINT64_MAX

// The magnitude times 10^power, rounded to the nearest integer and to an even one on a tie.
// DECLINED if that needs more than 64 bits, or computing it more than 128.
static ALWAYS_INLINE uint64_t scale_and_round(BinaryFloat binary, int power) {
  int twos = binary.exponent + power;
  if (abs(power) > LARGEST_POWER_OF_FIVE) return DECLINED;
  Wide fives = power_of_five(abs(power)), scaled = binary.significand;
  if (power < 0) {
    if (twos > 70 || twos < -60) return DECLINED;
    Wide dividend = scaled << MAXIMUM(twos, 0), divisor = fives << MAXIMUM(-twos, 0);
    scaled = dividend / divisor;
    scaled += 2 * (dividend - scaled * divisor) + (scaled & 1) > divisor;
  } else if (twos >= 0) {
    if (twos > 11) return DECLINED;
    scaled = scaled * fives << twos;
  } else {
    if (twos < -127) return DECLINED;
    scaled *= fives;
    Wide just_under_half = ((Wide)1 << (-twos - 1)) - 1;
    scaled = (scaled + just_under_half + (scaled >> -twos & 1)) >> -twos;
  }
  return scaled >> 64 ? DECLINED : (uint64_t)scaled;
}

// A magnitude rounded to some number of `digits`, the first of which stands for 10^exponent.
typedef struct DecimalFloat {
  uint64_t digits;
  int exponent;
} DecimalFloat;

// 78913 / 2^18 is just under log10(2), so the first guess at the exponent is at most one short.
static DecimalFloat round_to_digits(double number, int count) {
  BinaryFloat binary = decompose(number);
  if (count < 1 || count >= LARGEST_POWER) return (DecimalFloat){DECLINED, 0};
  for (int exponent = (binary.exponent + 52) * 78913 >> 18;; exponent++) {
    uint64_t digits = scale_and_round(binary, count - 1 - exponent);
    if (digits == DECLINED || digits < powers_of_ten[count])
      return (DecimalFloat){digits, exponent};
  }
}

// Writes `scaled / 10^decimals`. Declines if the locale's decimal point has several bytes.
static size_t write_decimal(char *text, bool negative, uint64_t scaled, int decimals) {
  text[0] = '-';
  uint64_t whole = scaled / powers_of_ten[decimals];
  char *end = write_digits(text + negative, whole, count_digits(whole));
  if (decimals > 0) {
    const char *point = nl_langinfo(RADIXCHAR);
    if (point[1] != '\0') return 0;
    *end = point[0];
    end = write_digits(end + 1, scaled, decimals);
  }
  return (size_t)(end - text);
}

static size_t write_scientific(char *text, bool negative, DecimalFloat decimal, int decimals) {
  size_t length = write_decimal(text, negative, decimal.digits, decimals);
  if (length == 0) return 0;
  text[length++] = 'e';
  text[length++] = decimal.exponent < 0 ? '-' : '+';
  return (size_t)(write_digits(text + length, (uint64_t)abs(decimal.exponent), 2) - text);
}

size_t float_try_fixed(double number, int precision, char text[static NUMBER_TEXT_BYTES]) {
  if (precision > LARGEST_POWER) return 0;
  uint64_t scaled = number == 0 ? 0 : scale_and_round(decompose(number), precision);
  return scaled == DECLINED ? 0 : write_decimal(text, signbit(number), scaled, precision);
}

size_t float_try_scientific(double number, int precision, char text[static NUMBER_TEXT_BYTES]) {
  DecimalFloat decimal = round_to_digits(number, precision + 1);
  return decimal.digits == DECLINED ? 0 : write_scientific(text, number < 0, decimal, precision);
}

// float_try_general(). If the text `must_read_back` as `number` and would not, it gets all the
// digits that any float needs.
static ALWAYS_INLINE size_t try_general(double number, int precision, bool must_read_back,
                                        char text[static NUMBER_TEXT_BYTES]) {
  double magnitude = fabs(number);
  if (precision < 1 || precision >= LARGEST_POWER) return 0;
  // Unlike `<`, isless() raises no exception for a NaN, and a host may have unmasked them.
  if (isless(magnitude, (double)powers_of_ten[precision]) &&
      (double)(int64_t)magnitude == magnitude) {
    return write_decimal(text, signbit(number), (uint64_t)magnitude, 0);
  }
  DecimalFloat decimal = round_to_digits(number, precision);
  if (decimal.digits == DECLINED) return 0;
  if (must_read_back &&
      decimal_to_float(decimal.digits, decimal.exponent - (precision - 1)) != magnitude) {
    return float_try_general(number, DBL_DECIMAL_DIG, text);
  }
  bool is_scientific = decimal.exponent < -4 || decimal.exponent >= precision;
  int decimals = precision - 1 - (is_scientific ? 0 : decimal.exponent);
  for (; decimals >= 4 && decimal.digits % 10000 == 0; decimals -= 4) decimal.digits /= 10000;
  for (; decimals >= 1 && decimal.digits % 10 == 0; decimals -= 1) decimal.digits /= 10;
  if (is_scientific) return write_scientific(text, number < 0, decimal, decimals);
  return decimals > LARGEST_POWER ? 0 : write_decimal(text, number < 0, decimal.digits, decimals);
}

size_t float_try_general(double number, int precision, char text[static NUMBER_TEXT_BYTES]) {
  return try_general(number, precision, false, text);
}

// The text of an extreme float may overflow or underflow, and a host may have unmasked those.
static bool reads_back(const char *text, double number) {
  fenv_t environment;
  feholdexcept(&environment);
  double read = strtod(text, NULL);
  fesetenv(&environment);
  return read == number;
}

static size_t write_with_libc(double number, char text[static NUMBER_TEXT_BYTES]) {
  int length = snprintf(text, NUMBER_TEXT_BYTES, "%.*g", DIALECT_FLOAT_DIGITS, number);
  if (DIALECT_FLOATS_READ_BACK && !reads_back(text, number)) {
    length = snprintf(text, NUMBER_TEXT_BYTES, "%.*g", DBL_DECIMAL_DIG, number);
  }
  return (size_t)length;
}

size_t float_to_text(double number, char text[static NUMBER_TEXT_BYTES]) {
  size_t length = try_general(number, DIALECT_FLOAT_DIGITS, DIALECT_FLOATS_READ_BACK, text);
  if (length == 0) length = write_with_libc(number, text);
  size_t whole_end = text[0] == '-';
  while (whole_end < length && is_digit(text[whole_end])) whole_end++;
  if (whole_end == length) {  // it must not read back as an integer
    text[length++] = locale_decimal_point();
    text[length++] = '0';
  }
  text[length] = '\0';
  return length;
}
