// What machine code calls and reads outside itself. The compiler names these by id and the linker
// supplies the addresses, so compiled code is plain data until it is installed.
//
// A helper never throws, collects, runs Lua or moves the stack. It returns a failure, and the
// interpreter repeats the instruction.
#pragma once

#include "model/value.h"

// What a helper may change in objects that existed before it was called. The compiler forgets what
// it knows about these at every call, so no caller has to remember to. It never relies on a
// string's hash being unset, on a lookup cache staying in place, or on the collector's lists and
// cards.
enum {
  CHANGES_NOTHING = 0,
  CHANGES_LENGTH = 1 << 0,  // the `array_length` of a table, and TABLE_IS_SPARSE
  CHANGES_SLOTS = 1 << 1,   // where the slots of its second argument are, and how many
  // How a table is stored: its shape, its flags, the place, size and order of either part.
  CHANGES_LAYOUT = 1 << 2,
  // A table whose only key is __index may become a forwarder, which gives it another shape and
  // TABLE_IS_TYPE. The table is the helper's second argument.
  CHANGES_FORWARDING = 1 << 3,
  CHANGES_ITEMS = 1 << 4,        // the values of keys that are not strings
  CHANGES_FIELDS = 1 << 5,       // the values of keys that are
  CHANGES_NAMED_FIELD = 1 << 6,  // the values of the key that is its third argument
  CHANGES_UPVALUE_LOCATIONS = 1 << 7,
};

// clang-format off
//  id  C function  result  effects
#define HELPERS(X) \
  X(ALLOCATE,         heap_allocate_slow,         WORD,  CHANGES_NOTHING) \
  X(PAY_CHARGES,      helper_pay_charges,         NONE,  CHANGES_NOTHING) \
  X(RECORD_STORE,     heap_record_store,          NONE,  CHANGES_NOTHING) \
  X(FIND_STRING,      helper_find_string,         WORD,  CHANGES_NOTHING) \
  X(LOOKUP_ENTRY,     helper_lookup_entry,        WORD,  CHANGES_FORWARDING) \
  X(LOOKUP,           type_lookup_keeping_shapes, VALUE, CHANGES_FORWARDING) \
  X(TABLE_NEW,        table_new,                  WORD,  CHANGES_NOTHING) \
  X(TABLE_GET,        table_get,                  VALUE, CHANGES_NOTHING) \
  X(TABLE_GET_SPARSE, table_get_sparse,           VALUE, CHANGES_NOTHING) \
  X(TABLE_SET,        helper_table_set,           BYTE,  CHANGES_LAYOUT | CHANGES_ITEMS | CHANGES_FIELDS) \
  X(TABLE_SET_FIELD,  helper_table_set_field,     BYTE,  CHANGES_LAYOUT | CHANGES_NAMED_FIELD) \
  X(TABLE_SET_LIST,   table_set_list,             BYTE,  CHANGES_LAYOUT | CHANGES_ITEMS) \
  X(TABLE_SET_ITEM,   helper_table_set_item,      BYTE,  CHANGES_LAYOUT | CHANGES_ITEMS) \
  X(TABLE_GROW_SLOTS, table_grow_slots,           BYTE,  CHANGES_SLOTS) \
  X(TABLE_LENGTH,     helper_table_length,        WORD,  CHANGES_LENGTH) \
  X(STRING_SUB,       helper_string_sub,          WORD,  CHANGES_NOTHING) \
  X(STRING_CONCAT,    helper_concat,              WORD,  CHANGES_NOTHING) \
  X(STRING_EQUAL,     helper_string_equal,        BYTE,  CHANGES_NOTHING) \
  X(STRING_COMPARE,   helper_string_compare,      WORD,  CHANGES_NOTHING) \
  X(TYPED_STRING,     typed_call_string,          WORD,  CHANGES_NOTHING) \
  X(EQUAL,            helper_equal,               BYTE,  CHANGES_NOTHING) \
  X(OPEN_UPVALUE,     upvalue_open,               WORD,  CHANGES_NOTHING) \
  X(CLOSE_UPVALUES,   upvalues_close,             NONE,  CHANGES_UPVALUE_LOCATIONS) \
  X(FLOAT_MODULO,     float_modulo,               FLOAT, CHANGES_NOTHING) \
  X(FLOAT_FLOOR,      floor,                      FLOAT, CHANGES_NOTHING) \
  X(FLOAT_POWER,      float_power,                FLOAT, CHANGES_NOTHING) \
  X(FLOAT_SINE,       sin,                        FLOAT, CHANGES_NOTHING) \
  X(FLOAT_COSINE,     cos,                        FLOAT, CHANGES_NOTHING) \
  X(FLOAT_EXPONENT,   exp,                        FLOAT, CHANGES_NOTHING) \
  X(FLOAT_LOGARITHM,  log,                        FLOAT, CHANGES_NOTHING)
// clang-format on

#define AS_ENUM(id, function, result, effects) HELPER_##id,
typedef enum { HELPERS(AS_ENUM) HELPER_COUNT } Helper;
#undef AS_ENUM

static inline unsigned helper_effects(Helper helper) {
#define AS_EFFECTS(id, function, result, effects) effects,
  static const uint16_t all[] = {HELPERS(AS_EFFECTS)};
#undef AS_EFFECTS
  return all[helper];
}

typedef enum { RESULT_NONE, RESULT_BYTE, RESULT_WORD, RESULT_FLOAT, RESULT_VALUE } HelperResult;

static inline HelperResult helper_result(Helper helper) {
#define AS_RESULT(id, function, result, effects) RESULT_##result,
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
