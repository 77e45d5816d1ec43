// The standard functions that the VM and the compiler know by identity. src/lib defines
// builtin_NAME for each and stores its address in the Runtime. All are light C functions.
#pragma once

// clang-format off
#define BUILTINS(X) \
  X(ASSERT, assert) X(TYPE, type) X(SELECT, select) X(NEXT, next) X(PAIRS, pairs) \
  X(IPAIRS, ipairs) X(IPAIRS_STEP, ipairs_step) X(RAWGET, rawget) X(RAWSET, rawset) \
  X(RAWEQUAL, rawequal) X(RAWLEN, rawlen) X(GETMETATABLE, getmetatable) \
  X(SETMETATABLE, setmetatable) X(TONUMBER, tonumber) X(TOSTRING, tostring) X(PCALL, pcall) \
  X(XPCALL, xpcall) X(COROUTINE_RESUME, coroutine_resume) X(COROUTINE_YIELD, coroutine_yield) \
  X(MATH_ABS, math_abs) X(MATH_CEIL, math_ceil) X(MATH_FLOOR, math_floor) X(MATH_MAX, math_max) \
  X(MATH_MIN, math_min) X(MATH_SQRT, math_sqrt) X(MATH_SIN, math_sin) X(MATH_COS, math_cos) \
  X(MATH_EXP, math_exp) X(MATH_LOG, math_log) X(MATH_FMOD, math_fmod) X(MATH_TYPE, math_type) \
  X(MATH_TOINTEGER, math_tointeger) X(STRING_BYTE, string_byte) X(STRING_CHAR, string_char) \
  X(STRING_LEN, string_len) X(STRING_SUB, string_sub) X(TABLE_INSERT, table_insert) \
  X(TABLE_REMOVE, table_remove) X(TABLE_UNPACK, table_unpack)
// clang-format on

#define AS_ENUM(id, name) BUILTIN_##id,
typedef enum { BUILTINS(AS_ENUM) BUILTIN_COUNT } Builtin;
#undef AS_ENUM
