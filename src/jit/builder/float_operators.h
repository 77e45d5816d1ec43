// The operators on floats that no processor has an instruction for. Each does its usual cases
// inline, with the very results of model/arithmetic.h, and leaves the others to that.
#pragma once

#include "jit/builder/paths.h"

Node *build_float_modulo(const Context *c, Node *dividend, Node *divisor);
Node *build_float_floor_divide(const Context *c, Node *dividend, Node *divisor);
Node *build_float_power(const Context *c, Node *base, Node *exponent);
