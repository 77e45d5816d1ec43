// What machine code calls and reads outside itself. The compiler names these by id and the linker
// supplies the addresses, so compiled code is plain data until it is installed.
//
// Apart from the last group, a helper never throws, collects, runs Lua or moves the stack. It
// returns a failure, and the interpreter repeats the instruction.
#pragma once

#include "model/value.h"

// clang-format off
//  id  C function  result
#define HELPERS(X) \
  X(ALLOCATE,         heap_allocate_slow,         WORD) \
  X(PAY_CHARGES,      helper_pay_charges,         NONE) \
  X(RECORD_STORE,     heap_record_store,          NONE) \
  X(FIND_STRING,      helper_find_string,         WORD) \
  X(LOOKUP_ENTRY,     helper_lookup_entry,        WORD) \
  X(LOOKUP,           type_lookup_keeping_shapes, VALUE) \
  X(TABLE_NEW,        table_new,                  WORD) \
  X(TABLE_GET,        table_get,                  VALUE) \
  X(TABLE_GET_SPARSE, table_get_sparse,           VALUE) \
  X(TABLE_SET,        helper_table_set,           BYTE) \
  X(TABLE_SET_FIELD,  helper_table_set_field,     BYTE) \
  X(TABLE_SET_LIST,   table_set_list,             BYTE) \
  X(TABLE_SET_ITEM,   helper_table_set_item,      BYTE) \
  X(TABLE_GROW_SLOTS, table_grow_slots,           BYTE) \
  X(TABLE_LENGTH,     table_length,               WORD) \
  X(STRING_SUB,       helper_string_sub,          WORD) \
  X(STRING_CONCAT,    helper_concat,              WORD) \
  X(STRING_EQUAL,     helper_string_equal,        BYTE) \
  X(STRING_COMPARE,   helper_string_compare,      WORD) \
  X(TYPED_STRING,     typed_call_string,          WORD) \
  X(EQUAL,            helper_equal,               BYTE) \
  X(OPEN_UPVALUE,     upvalue_open,               WORD) \
  X(CLOSE_UPVALUES,   upvalues_close,             NONE) \
  X(FLOAT_MODULO,     float_modulo,               FLOAT) \
  X(FLOAT_FLOOR,      helper_floor,               FLOAT) \
  X(FLOAT_POWER,      helper_power,               FLOAT) \
  X(FLOAT_SINE,       helper_sine,                FLOAT) \
  X(FLOAT_COSINE,     helper_cosine,              FLOAT) \
  X(FLOAT_EXPONENT,   helper_exponent,            FLOAT) \
  X(FLOAT_LOGARITHM,  helper_logarithm,           FLOAT) \
  /* Called by the routines alone. */ \
  X(GROW_STACK,       helper_grow_stack,          BYTE) \
  X(CALL_C,           call_c_function,            WORD) \
  X(OPERATION_START,  operation_start,            BYTE) \
  X(OPERATION_RESUME, operation_resume,           BYTE) \
  X(EXIT,             exit_take,                  BYTE)
// clang-format on

#define AS_ENUM(id, function, result) HELPER_##id,
typedef enum { HELPERS(AS_ENUM) HELPER_COUNT } Helper;
#undef AS_ENUM

typedef enum { RESULT_NONE, RESULT_BYTE, RESULT_WORD, RESULT_FLOAT, RESULT_VALUE } HelperResult;

static inline HelperResult helper_result(Helper helper) {
#define AS_RESULT(id, function, result) RESULT_##result,
  static const uint8_t results[] = {HELPERS(AS_RESULT)};
#undef AS_RESULT
  return (HelperResult)results[helper];
}

// What HELPER_EQUAL answers, besides false and true, when a metamethod decides.
enum { EQUAL_UNRESOLVED = 2 };

// The process-wide tables that machine code indexes.
typedef struct HelperTables {
  void (*functions[HELPER_COUNT])(void);
  String *type_names[TAG_COUNT];
  String *byte_strings[256];
} HelperTables;
