// Numbers to and from text, as the manual defines them (sections 3.1 and 3.4.3).
#pragma once

#include "base/attributes.h"

typedef enum { NUMERAL_INVALID, NUMERAL_INTEGER, NUMERAL_FLOAT } NumeralKind;

typedef struct Numeral {
  NumeralKind kind;
  union {
    int64_t integer;
    double number;
  };
} Numeral;

// Reads all of `text`, which may have spaces around it and must have a zero byte after it.
Numeral numeral_parse(const char *text, size_t length);

// The same for a numeral in source text, which no locale affects. A function may be compiled long
// after it was loaded, and more than once, and must get the same constants each time.
Numeral numeral_parse_literal(const char *text, size_t length);

enum { NUMBER_TEXT_BYTES = 48 };

// Each writes what `tostring` gives, with a zero byte after it, and returns the length.
size_t integer_to_text(int64_t integer, char text[static NUMBER_TEXT_BYTES]);
size_t float_to_text(double number, char text[static NUMBER_TEXT_BYTES]);

// What printf gives for "%0*lld", with no zero byte. `text` has room for the width, and for any
// integer.
size_t integer_to_text_with_zeros(int64_t integer, int width, char *text);

// What printf gives for "%.*f", "%.*e" and "%.*g", where 128-bit integers can compute it exactly.
// They return 0 for any other number or precision, and promise no zero byte.
size_t float_try_fixed(double number, int precision, char text[static NUMBER_TEXT_BYTES]);
size_t float_try_scientific(double number, int precision, char text[static NUMBER_TEXT_BYTES]);
size_t float_try_general(double number, int precision, char text[static NUMBER_TEXT_BYTES]);

// The first byte of the current locale's decimal point.
char locale_decimal_point(void);
