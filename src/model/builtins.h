// Built-ins are the standard functions that the VM and the compiler know by their address. Machine
// code checks that address and then does the function's work itself, with no Lua frame. Whatever it
// is not prepared for, such as an argument of another type or an error, is left to the ordinary C
// function, which src/lib defines as builtin_NAME. All are light C functions.
//
// Each has one row, in one of two lists; docs/internals/adding-a-builtin.md says how to add one.
// The order of the rows means nothing. The columns are:
//
//   id           it becomes BUILTIN_id, and is what --dump=ir prints
//   function     what does the work, as each list says
//   result, parameters, effects   its Prototype (prototype.h)
//   name         the NAME of the ordinary C function
//   arguments    the fewest and the most that a call may have, or else it is an ordinary call.
//                Those beyond the parameters are not checked.
#pragma once

#include "model/prototype.h"

// Two values for "the most arguments", besides a number.
enum {
  BUILTIN_MANY = UINT16_MAX - 1,  // any number that is known when the call is compiled
  BUILTIN_OPEN = UINT16_MAX,      // any number, even one that is known only at run time
};

// clang-format off

// For these the function is an *inline form* in jit/builder/builtins.c, which makes the IR. The
// iterator of `ipairs` has none, as only the step of a `for` is inlined (jit/builder/iteration.c).
// Nor has the __index of a C namespace, which the VM only recognises (vm/foreign/planning.h).
//  id              function             result     parameters                    effects            name           arguments
#define INLINED_BUILTINS(X) \
  X(ASSERT,         inline_assert,       ValueList, (Value),                      CHANGES_NOTHING,   assert,        1, BUILTIN_MANY) \
  X(TYPE,           inline_type,         String *,  (Value),                      CHANGES_NOTHING,   type,          1, BUILTIN_MANY) \
  X(SELECT,         inline_select,       ValueList, (Value),                      CHANGES_NOTHING,   select,        1, BUILTIN_OPEN) \
  X(PCALL,          inline_pcall,        ValueList, (Value),                      CHANGES_ANYTHING,  pcall,         1, BUILTIN_OPEN) \
  X(PAIRS,          inline_pairs,        ValueList, (Table *),                    CHANGES_NOTHING,   pairs,         1, BUILTIN_MANY) \
  X(IPAIRS,         inline_ipairs,       ValueList, (Value),                      CHANGES_NOTHING,   ipairs,        1, BUILTIN_MANY) \
  X(IPAIRS_STEP,    NULL,                ValueList, (Table *, int64_t),           CHANGES_NOTHING,   ipairs_step,   2, 2) \
  X(RAWGET,         inline_rawget,       Value,     (Table *, Value),             CHANGES_NOTHING,   rawget,        2, 2) \
  X(RAWLEN,         inline_rawlen,       int64_t,   (Table *),                    CHANGES_LENGTH,    rawlen,        1, 1) \
  X(GETMETATABLE,   inline_getmetatable, Value,     (Value),                      CHANGES_NOTHING,   getmetatable,  1, 1) \
  X(SETMETATABLE,   inline_setmetatable, Table *,   (Table *, Table *),           CHANGES_METATABLE, setmetatable,  2, 2) \
  X(TONUMBER,       inline_tonumber,     Value,     (Value),                      CHANGES_NOTHING,   tonumber,      1, 1) \
  X(FFI_CAST,       inline_foreign,      Value,     (Value),                      CHANGES_HIDDEN_STATE, ffi_cast,   2, 2) \
  X(FFI_COPY,       inline_foreign,      void,      (Value),                      CHANGES_HIDDEN_STATE, ffi_copy,   2, 3) \
  X(FFI_FILL,       inline_foreign,      void,      (Value),                      CHANGES_HIDDEN_STATE, ffi_fill,   2, 3) \
  X(FFI_ISTYPE,     inline_foreign,      Value,     (Value),                      CHANGES_NOTHING,   ffi_istype,    2, 2) \
  X(FFI_NEW,        inline_foreign,      Value,     (Value),                      CHANGES_HIDDEN_STATE, ffi_new,    1, BUILTIN_MANY) \
  X(FFI_SIZEOF,     inline_foreign,      Value,     (Value),                      CHANGES_NOTHING,   ffi_sizeof,    1, 1) \
  X(FFI_STRING,     inline_foreign,      Value,     (Value),                      CHANGES_NOTHING,   ffi_string,    1, 2) \
  X(FFI_READ_SYMBOL, NULL,               Value,     (Table *, String *),          CHANGES_ANYTHING,  ffi_read_symbol, 2, 2) \
  X(MATH_ABS,       inline_math_abs,     Value,     (Value),                      CHANGES_NOTHING,   math_abs,      1, 1) \
  X(MATH_CEIL,      inline_math_ceil,    int64_t,   (Value),                      CHANGES_NOTHING,   math_ceil,     1, 1) \
  X(MATH_FLOOR,     inline_math_floor,   int64_t,   (Value),                      CHANGES_NOTHING,   math_floor,    1, 1) \
  X(MATH_MAX,       inline_math_max,     Value,     (Value, Value),               CHANGES_NOTHING,   math_max,      2, 2) \
  X(MATH_MIN,       inline_math_min,     Value,     (Value, Value),               CHANGES_NOTHING,   math_min,      2, 2) \
  X(MATH_RANDOM,    inline_math_random,  Value,     (int64_t, int64_t),           CHANGES_HIDDEN_STATE, math_random, 0, 2) \
  X(MATH_SQRT,      inline_math_sqrt,    double,    (double),                     CHANGES_NOTHING,   math_sqrt,     1, 1) \
  X(STRING_BYTE,    inline_string_byte,  ValueList, (String *, int64_t, int64_t), CHANGES_NOTHING,   string_byte,   1, 3) \
  X(STRING_CHAR,    inline_string_char,  String *,  (int64_t),                    CHANGES_NOTHING,   string_char,   1, 1) \
  X(STRING_LEN,     inline_string_len,   int64_t,   (String *),                   CHANGES_NOTHING,   string_len,    1, 1) \
  X(STRING_SUB,     inline_string_sub,   String *,  (String *, int64_t, int64_t), CHANGES_NOTHING,   string_sub,    2, 3) \
  X(TABLE_INSERT,   inline_table_insert, void,      (Table *, Value),             CHANGES_LAYOUT | CHANGES_ITEMS, table_insert, 2, 2) \
  X(TABLE_REMOVE,   inline_table_remove, Value,     (Table *),                    CHANGES_LENGTH | CHANGES_ITEMS, table_remove, 1, 1) \
  X(BIT_TOBIT,      inline_bit_tobit,    int64_t,   (Value),                      CHANGES_NOTHING,   bit_tobit,     1, 1) \
  X(BIT_BNOT,       inline_bit_bnot,     int64_t,   (Value),                      CHANGES_NOTHING,   bit_bnot,      1, 1) \
  X(BIT_BSWAP,      inline_bit_bswap,    int64_t,   (Value),                      CHANGES_NOTHING,   bit_bswap,     1, 1) \
  X(BIT_BAND,       inline_bit_band,     int64_t,   (Value),                      CHANGES_NOTHING,   bit_band,      1, BUILTIN_MANY) \
  X(BIT_BOR,        inline_bit_bor,      int64_t,   (Value),                      CHANGES_NOTHING,   bit_bor,       1, BUILTIN_MANY) \
  X(BIT_BXOR,       inline_bit_bxor,     int64_t,   (Value),                      CHANGES_NOTHING,   bit_bxor,      1, BUILTIN_MANY) \
  X(BIT_LSHIFT,     inline_bit_lshift,   int64_t,   (Value),                      CHANGES_NOTHING,   bit_lshift,    2, 2) \
  X(BIT_RSHIFT,     inline_bit_rshift,   int64_t,   (Value),                      CHANGES_NOTHING,   bit_rshift,    2, 2) \
  X(BIT_ARSHIFT,    inline_bit_arshift,  int64_t,   (Value),                      CHANGES_NOTHING,   bit_arshift,   2, 2) \
  X(BIT_ROL,        inline_bit_rol,      int64_t,   (Value),                      CHANGES_NOTHING,   bit_rol,       2, 2) \
  X(BIT_ROR,        inline_bit_ror,      int64_t,   (Value),                      CHANGES_NOTHING,   bit_ror,       2, 2) \
  X(BUFFER_PUT,     inline_buffer_put,   Value,     (Value),                      CHANGES_HIDDEN_STATE, buffer_put,    1, BUILTIN_MANY) \
  X(BUFFER_PUTF,    inline_buffer_putf,  Value,     (Value),                      CHANGES_HIDDEN_STATE, buffer_putf,   2, BUILTIN_MANY)

// For these it is a C function that takes the arguments unboxed. The row makes it a helper as well,
// HELPER_id, so it must keep the rules in helpers.h. If it returns NULL for an object, a Value with
// TAG_UNRESOLVED or a ValueList that has failed, it has changed nothing, and the ordinary function
// is called after all.
#define CALLED_BUILTINS(X) \
  X(NEXT,           direct_next,         ValueList, (lua_State *, Table *, Value), CHANGES_LAYOUT,   next,          1, 2) \
  X(RAWEQUAL,       vm_raw_equal,        bool,      (Value, Value),               CHANGES_NOTHING,   rawequal,      2, 2) \
  X(RAWSET,         direct_rawset,       Table *,   (Isolate *, Table *, Value, Value), CHANGES_LAYOUT | CHANGES_ITEMS | CHANGES_FIELDS, rawset, 3, 3) \
  X(TOSTRING,       direct_tostring,     String *,  (Isolate *, Value),           CHANGES_NOTHING,   tostring,      1, 1) \
  X(COROUTINE_STATUS, direct_coroutine_status, String *, (lua_State *, Value),    CHANGES_NOTHING,   coroutine_status, 1, 1) \
  X(STRING_FIND,    direct_string_find,  ValueList, (lua_State *, String *, String *, Value, bool), CHANGES_NOTHING, string_find, 2, 4) \
  X(STRING_MATCH,   direct_string_match, ValueList, (lua_State *, String *, String *, Value), CHANGES_NOTHING, string_match, 2, 3) \
  X(STRING_GSUB,    direct_string_gsub,  ValueList, (lua_State *, String *, String *, Value), CHANGES_NOTHING, string_gsub, 3, 3) \
  X(TABLE_UNPACK,   direct_table_unpack, ValueList, (lua_State *, Table *, Value, Value), CHANGES_LENGTH, table_unpack, 1, 3) \
  X(TABLE_CREATE,   direct_table_create, Table *,   (Isolate *, int64_t, Value),  CHANGES_NOTHING,   table_create,  1, 2) \
  X(MATH_TOINTEGER, direct_math_tointeger, Value,   (Value),                      CHANGES_NOTHING,   math_tointeger, 1, 1) \
  X(MATH_TYPE,      direct_math_type,    Value,     (Value),                      CHANGES_NOTHING,   math_type,     1, 1) \
  X(MATH_FMOD,      direct_math_fmod,    Value,     (Value, Value),               CHANGES_NOTHING,   math_fmod,     2, 2) \
  X(MATH_SIN,       sin,                 double,    (double),                     CHANGES_NOTHING,   math_sin,      1, 1) \
  X(MATH_COS,       cos,                 double,    (double),                     CHANGES_NOTHING,   math_cos,      1, 1) \
  X(MATH_EXP,       exp,                 double,    (double),                     CHANGES_NOTHING,   math_exp,      1, 1) \
  X(MATH_LOG,       log,                 double,    (double),                     CHANGES_NOTHING,   math_log,      1, 1) \
  X(TABLE_NEW,      direct_table_new,    Table *,   (Isolate *, int64_t, int64_t), CHANGES_NOTHING,   table_new,     2, 2) \
  X(BIT_TOHEX,      direct_bit_tohex,    String *,  (Isolate *, Value, Value),    CHANGES_NOTHING,   bit_tohex,     1, 2) \
  X(BUFFER_GET,     direct_buffer_get,   String *,  (Isolate *, Value, Value),    CHANGES_HIDDEN_STATE, buffer_get,    1, 2) \
  X(BUFFER_SKIP,    direct_buffer_skip,  Value,     (Value, int64_t),             CHANGES_HIDDEN_STATE, buffer_skip,   2, 2) \
  X(BUFFER_RESET,   direct_buffer_reset, Value,     (Isolate *, Value),           CHANGES_HIDDEN_STATE, buffer_reset,  1, 1) \
  X(BUFFER_SET,     direct_buffer_set,   Value,     (Isolate *, Value, String *), CHANGES_HIDDEN_STATE, buffer_set,    2, 2) \
  X(BUFFER_TOSTRING, direct_buffer_tostring, String *,  (Isolate *, Value),           CHANGES_NOTHING,   buffer_tostring, 1, 1)

// clang-format on

#define BUILTINS(X) INLINED_BUILTINS(X) CALLED_BUILTINS(X)

#define AS_ENUM(id, ...) BUILTIN_##id,
typedef enum { BUILTINS(AS_ENUM) BUILTIN_COUNT } Builtin;
#undef AS_ENUM

typedef struct BuiltinRow {
  Prototype prototype;
  uint16_t fewest_arguments;
  uint16_t most_arguments;
} BuiltinRow;

extern const BuiltinRow builtin_rows[BUILTIN_COUNT];
