// Arithmetic and bitwise operators on numbers, and the conversions between the two subtypes. Code
// is built for the subtypes that the feedback has seen. Strings, metamethods and errors are left to
// the fallback or the interpreter.
#pragma once

#include "jit/builder/builder.h"

#define BOTH_SUBTYPES (TAG_BIT(TAG_INTEGER) | TAG_BIT(TAG_FLOAT))

// Each sets register A. `operation` must be a binary one.
void build_arithmetic(const Context *c, Arithmetic operation, Operand left, Operand right);
void build_negation(const Context *c, Operand value);

// The subtypes that each operand of an operator or a comparison has had.
TagSet seen_on_left(const Context *c);
TagSet seen_on_right(const Context *c);

// Requires a number of a subtype in `seen`, and gives it as a float. With `is_exact` it also
// requires that converting an integer loses nothing, as a comparison needs.
Node *number_as_float(const Context *c, Operand value, TagSet seen, bool is_exact);

// The integer at or below a float, or with `is_ceiling` at or above. Requires that there is one.
Node *float_rounded(const Context *c, Node *number, bool is_ceiling);

// The integer that equals a float. Requires that there is one, other than the least.
Node *float_as_integer(const Context *c, Node *number);

// The integer that is next to a float toward zero. Requires that there is one, other than the
// least.
Node *float_truncated(const Context *c, Node *number, ExitReason reason);
