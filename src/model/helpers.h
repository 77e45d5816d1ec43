// Helpers are the C functions that machine code calls for work that is too long or too rare to do
// inline. The compiler names them by id and the linker supplies the addresses, so compiled code is
// plain data until it is installed.
//
// While a helper runs, the Lua stack is out of date. So it never throws, collects, runs Lua or
// moves the stack. Where it would have to, it returns a failure, and the interpreter repeats the
// instruction.
//
// Each has one row, which gives its Prototype (prototype.h). The order of the rows means nothing.
// The C compiler checks the function against its row, and ir_verify() checks each call.
#pragma once

#include "model/builtins.h"

// clang-format off
//  id                C function                  result     parameters                                       effects
#define VM_HELPERS(X) \
  X(ALLOCATE,         heap_allocate_slow,         void *,    (Isolate *, uint8_t, size_t),                    CHANGES_NOTHING) \
  X(PAY_CHARGES,      helper_pay_charges,         void,      (Isolate *),                                     CHANGES_NOTHING) \
  X(TAKE_SAMPLE,      sampler_take_in_code,       void,      (lua_State *, Value *, void *, uint32_t),        CHANGES_NOTHING) \
  X(RECORD_STORE,     heap_record_store,          void,      (Isolate *, Object *, Object *, const Payload *), CHANGES_NOTHING) \
  X(FIND_STRING,      helper_find_string,         int64_t,   (const Shape *, String *),                       CHANGES_NOTHING) \
  X(LOOKUP_ENTRY,     helper_lookup_entry,        const LookupEntry *, (Isolate *, Table *, String *),        CHANGES_FORWARDING) \
  X(LOOKUP,           type_lookup_keeping_shapes, Value,     (Isolate *, Table *, Value),                     CHANGES_FORWARDING) \
  X(STAND_IN,         stand_in_or_metatable,      Table *,   (Isolate *, Value),                              CHANGES_NOTHING) \
  X(TABLE_ALLOCATE,   table_new,                  Table *,   (Isolate *, uint32_t, uint32_t),                 CHANGES_NOTHING) \
  X(TABLE_GET,        table_get,                  Value,     (const Table *, Value),                          CHANGES_NOTHING) \
  X(TABLE_GET_SPARSE, table_get_sparse,           Value,     (const Table *, int64_t),                        CHANGES_NOTHING) \
  X(TABLE_SET,        helper_table_set,           bool,      (Isolate *, Table *, Value, Value),              CHANGES_LAYOUT | CHANGES_ITEMS | CHANGES_FIELDS) \
  X(TABLE_SET_FIELD,  helper_table_set_field,     bool,      (Isolate *, Table *, String *, Value),           CHANGES_LAYOUT | CHANGES_NAMED_FIELD) \
  X(TABLE_SET_LIST,   helper_table_set_list,      bool,      (Isolate *, Table *, uint32_t, const Value *, uint32_t), CHANGES_LAYOUT | CHANGES_ITEMS) \
  X(TABLE_SET_ITEM,   helper_table_set_item,      bool,      (Isolate *, Table *, int64_t, Value),            CHANGES_LAYOUT | CHANGES_ITEMS) \
  X(TABLE_GROW_SLOTS, table_grow_slots,           bool,      (Isolate *, Table *),                            CHANGES_SLOTS) \
  X(TABLE_LENGTH,     helper_table_length,        int64_t,   (Table *),                                       CHANGES_LENGTH) \
  X(VARARGS_PACK,     varargs_pack,               Table *,   (Isolate *, Value *, uint32_t),                  CHANGES_NOTHING) \
  X(VARARGS_UNPACK,   varargs_unpack,             void,      (const Table *, Value *, uint32_t),              CHANGES_HIDDEN_STATE) \
  X(SKIP_VACANCIES,   vacancies_skip_from_code,   size_t,    (Isolate *, Table *, bool, size_t),              CHANGES_NOTHING) \
  X(STRING_SUB,       helper_string_sub,          String *,  (Isolate *, String *, int64_t, int64_t),         CHANGES_NOTHING) \
  X(STRING_CONCAT,    helper_concat,              String *,  (Isolate *, const Value *, int),                 CHANGES_NOTHING) \
  X(STRING_EQUAL,     helper_string_equal,        bool,      (const String *, const String *),                CHANGES_NOTHING) \
  X(STRING_COMPARE,   helper_string_compare,      int64_t,   (const String *, const String *),                CHANGES_NOTHING) \
  X(TYPED_STRING,     typed_call_string,          String *,  (Isolate *, const char *),                       CHANGES_NOTHING) \
  X(STRING_NEW,       string_new,                 String *,  (Isolate *, const char *, size_t),               CHANGES_NOTHING) \
  X(EXPOSE_STRING,    helper_expose_string,       String *,  (Isolate *, String *),                           CHANGES_NOTHING) \
  X(FOREIGN_TYPE,     helper_foreign_type,        void *,    (Isolate *, String *),                           CHANGES_NOTHING) \
  X(ERRNO_ADDRESS,    helper_errno_address,       void *,    (Isolate *),                                     CHANGES_NOTHING) \
  X(STOP_READING,     helper_stop_reading,        void,      (Isolate *),                                     CHANGES_NOTHING) \
  X(COPY_BYTES,       helper_copy_bytes,          void,      (void *, void *, size_t),                        CHANGES_HIDDEN_STATE) \
  X(FILL_BYTES,       helper_fill_bytes,          void,      (void *, int, size_t),                           CHANGES_HIDDEN_STATE) \
  X(EQUAL,            helper_equal,               uint8_t,   (Value, Value),                                  CHANGES_NOTHING) \
  X(OPEN_UPVALUE,     upvalue_open,               Upvalue *, (lua_State *, Value *, uint8_t),                 CHANGES_NOTHING) \
  X(CLOSE_UPVALUES,   upvalues_close,             void,      (lua_State *, const Value *),                    CHANGES_UPVALUE_LOCATIONS) \
  X(IDENTIFY_CONTENT, helper_identify_content,    void,      (Upvalue *),                                     CHANGES_NOTHING) \
  X(FLOAT_MODULO,     float_modulo,               double,    (double, double),                                CHANGES_NOTHING) \
  X(FLOAT_FLOOR,      floor,                      double,    (double),                                        CHANGES_NOTHING) \
  X(FLOAT_POWER,      float_power,                double,    (double, double),                                CHANGES_NOTHING)

// The helpers that inline forms call, where the libraries define those.
#define BUILTIN_HELPERS(X) \
  X(GET_METATABLE,  direct_getmetatable,   Value,   (Isolate *, Value),            CHANGES_NOTHING) \
  X(TO_NUMBER,      direct_tonumber,       Value,   (Value),                       CHANGES_NOTHING) \
  X(STRING_BYTES,   direct_string_bytes,   ValueList, (lua_State *, String *, int64_t, int64_t), CHANGES_NOTHING) \
  X(RANDOM_FLOAT,   direct_random_float,   double,  (Isolate *),                   CHANGES_HIDDEN_STATE) \
  X(RANDOM_INTEGER, direct_random_integer, int64_t, (Isolate *, int64_t, int64_t), CHANGES_HIDDEN_STATE) \
  X(WRITE_TEXT,     direct_write_text,     void *,  (void *, Value),               CHANGES_HIDDEN_STATE) \
  X(BUFFER_MAKE_ROOM, direct_buffer_make_room, bool, (Isolate *, Object *, size_t), CHANGES_NOTHING) \
  X(BUFFER_FORMAT,  direct_buffer_format,  bool,    (Isolate *, Object *, const Value *, int), CHANGES_HIDDEN_STATE)
// clang-format on

// The row of a built-in starts with the same five columns.
#define LIBRARY_HELPERS(X) CALLED_BUILTINS(X) BUILTIN_HELPERS(X)
#define HELPERS(X) VM_HELPERS(X) LIBRARY_HELPERS(X)

// Machine code calls through a pointer with no type, so this is the only check that C can make.
#define AS_HELPER_CHECK(id, function, result, parameters, ...)                  \
  static_assert(_Generic(function, result(*) parameters: true, default: false), \
                #function " does not have the types in the row of " #id);

#define AS_ENUM(id, ...) HELPER_##id,
typedef enum { HELPERS(AS_ENUM) HELPER_COUNT } Helper;
#undef AS_ENUM

extern const Prototype helper_prototypes[HELPER_COUNT];

// How a result comes back: in no register, in the low byte of one, in a whole one, or in two.
typedef enum { RESULT_NONE, RESULT_BYTE, RESULT_WORD, RESULT_FLOAT, RESULT_VALUE } HelperResult;

static inline HelperResult helper_result(Helper helper) {
  switch (helper_prototypes[helper].result) {
    case C_VOID: return RESULT_NONE;
    case C_BOOLEAN:
    case C_BYTE: return RESULT_BYTE;
    case C_NUMBER: return RESULT_FLOAT;
    case C_VALUE: return RESULT_VALUE;
    default: return RESULT_WORD;
  }
}

// What HELPER_EQUAL answers, besides false and true, when a metamethod decides.
enum { EQUAL_UNRESOLVED = 2 };

// The process-wide tables that machine code indexes.
typedef struct HelperTables {
  void (*functions[HELPER_COUNT])(void);
  String *type_names[TAG_COUNT];
  String *byte_strings[256];
} HelperTables;
