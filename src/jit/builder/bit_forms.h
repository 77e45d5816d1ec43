// The inline forms of `apolune.bit`; see builtins.h.
#pragma once

#include "jit/builder/builtins.h"

InlineForm inline_bit_tobit, inline_bit_bnot, inline_bit_bswap;
InlineForm inline_bit_band, inline_bit_bor, inline_bit_bxor;
InlineForm inline_bit_lshift, inline_bit_rshift, inline_bit_arshift, inline_bit_rol, inline_bit_ror;
