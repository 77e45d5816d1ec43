// A prototype describes a function that machine code calls with no Lua frame: the C types of its
// parameters and of its result, and what it may change. Three kinds of function have one:
//
//   a helper          part of the VM, which the compiler calls for its own ends   helpers.h
//   a built-in        a standard function, such as math.floor                     builtins.h
//   a typed function  a C function of the host's, with a declared signature       signature.h
//
// The compiler needs to know nothing else about them. From the types it checks and unboxes the
// arguments and boxes the result (jit/builder/marshalling.h), and from the effects it tells which
// of its facts are still true afterwards (jit/builder/effects.h).
#pragma once

#include "model/value.h"

// ---- Types ----

// `words` and `floats` count the registers of each kind that a parameter takes. `tag` is that of
// the Lua values which convert to and from the type; UNRESOLVED says that there is no single one.
// clang-format off
//  id          words floats tag         in C
#define C_TYPES(X) \
  X(VOID,       0,    0,     UNRESOLVED, "void; it also ends a list of parameters") \
  X(ISOLATE,    1,    0,     UNRESOLVED, "Isolate *: the running one, so it takes no Lua argument") \
  X(THREAD,     1,    0,     UNRESOLVED, "lua_State *: the running one, likewise") \
  X(INTEGER,    1,    0,     INTEGER,    "int64_t") \
  X(NUMBER,     0,    1,     FLOAT,      "double; an integer is converted to one") \
  X(BOOLEAN,    1,    0,     UNRESOLVED, "bool; any value is converted to one") \
  X(STRING,     1,    0,     STRING,     "String *") \
  X(TEXT,       1,    0,     STRING,     "const char *: the bytes of a string") \
  X(SIZED_TEXT, 2,    0,     STRING,     "the same, and a size_t with their number") \
  X(TABLE,      1,    0,     TABLE,      "Table *") \
  X(USERDATA,   1,    0,     USERDATA,   "void *: the bytes of a userdata with a certain metatable") \
  X(VALUE,      2,    0,     UNRESOLVED, "Value: its payload, and then its tag") \
  X(VALUE_LIST, 0,    0,     UNRESOLVED, "ValueList: any number of results") \
  /* These stand for no Lua value, so only helpers have them. */ \
  X(WORD,       1,    0,     UNRESOLVED, "a size_t, or a pointer to anything else") \
  X(HALF_WORD,  1,    0,     UNRESOLVED, "int or uint32_t; never a result") \
  X(BYTE,       1,    0,     UNRESOLVED, "uint8_t")
// clang-format on

#define AS_ENUM(id, ...) C_##id,
typedef enum { C_TYPES(AS_ENUM) C_TYPE_COUNT } CType;
#undef AS_ENUM

static_assert(C_VOID == 0, "the parameters that an initialiser leaves out end the list");
static_assert(C_TYPE_COUNT <= UINT8_MAX, "a prototype keeps a type in a byte");

typedef struct CTypeRow {
  uint8_t word_count;
  uint8_t float_count;
  Tag tag;
} CTypeRow;

static inline CTypeRow c_type_row(CType type) {
#define AS_ROW(id, words, floats, tag, ...) [C_##id] = {words, floats, TAG_##tag},
  static const CTypeRow rows[] = {C_TYPES(AS_ROW)};
#undef AS_ROW
  return rows[type];
}

// ---- Effects ----

// What a function may change in objects that existed before it was called. The compiler forgets
// what it knows about these at every call, so no caller has to remember to. It never relies on a
// string's hash being unset, on a lookup cache staying in place, or on the collector's lists and
// cards, so those need no mention. "Its table" and "its string" are the first parameters of type
// `Table *` and `String *`.
typedef uint16_t Effects;
enum {
  CHANGES_NOTHING = 0,
  CHANGES_LENGTH = 1 << 0,  // the `array_length` of a table, and TABLE_IS_SPARSE
  CHANGES_SLOTS = 1 << 1,   // where the slots of its table are, and how many
  // How a table is stored: its shape, its flags, the place, size and order of either part.
  CHANGES_LAYOUT = 1 << 2,
  // Its table may become a forwarder, if its only key is __index. That gives it another shape and
  // TABLE_IS_TYPE.
  CHANGES_FORWARDING = 1 << 3,
  CHANGES_ITEMS = 1 << 4,        // the values of keys that are not strings
  CHANGES_FIELDS = 1 << 5,       // the values of keys that are
  CHANGES_NAMED_FIELD = 1 << 6,  // the values of the key that is its string
  CHANGES_METATABLE = 1 << 7,    // which metatable an object has
  CHANGES_UPVALUE_LOCATIONS = 1 << 8,
  // Something that the compiler knows nothing about but the program can observe, such as the host's
  // own data. Only facts about C's memory are lost, and the call may not be made twice.
  CHANGES_HIDDEN_STATE = 1 << 9,
  // It runs Lua code. Only an inline form can do that, as it must write out the frames first.
  CHANGES_ANYTHING = 1 << 10,
};

// ---- Prototypes ----

enum { PROTOTYPE_PARAMETER_LIMIT = 8 };

typedef struct Prototype {
  uint8_t result;                                     // a CType
  uint8_t parameters[PROTOTYPE_PARAMETER_LIMIT + 1];  // CTypes, up to the first C_VOID
  Effects effects;
} Prototype;

// The result of a built-in that may give none or several. A C function leaves them from its
// thread's `top` up, and a nil there if it has none. That slot is the called function's, and the
// arguments lie above it, so nothing may be stored until it is sure to succeed.
typedef struct ValueList {
  int64_t count;  // negative if it has failed
} ValueList;

// The rows of helpers.h and builtins.h give types as C spells them, so that the C compiler can hold
// a row against its function. This finds the CType, and a type that is not listed does not compile.
// clang-format off
#define C_TYPE_OF(type)                                                               \
  _Generic((type *)0,                                                                 \
      void *: C_VOID,         Isolate **: C_ISOLATE,     int64_t *: C_INTEGER,        \
      double *: C_NUMBER,     bool *: C_BOOLEAN,         const char **: C_TEXT,       \
      String **: C_STRING,    const String **: C_STRING, Table **: C_TABLE,           \
      const Table **: C_TABLE, Value *: C_VALUE,         ValueList *: C_VALUE_LIST,   \
      int *: C_HALF_WORD,     uint32_t *: C_HALF_WORD,   uint8_t *: C_BYTE,           \
      size_t *: C_WORD,       void **: C_WORD,           lua_State **: C_THREAD,      \
      Object **: C_WORD,      Upvalue **: C_WORD,        const Shape **: C_WORD,      \
      Value **: C_WORD,       const Value **: C_WORD,    const Payload **: C_WORD,    \
      const LookupEntry **: C_WORD)

// The initialiser of a Prototype, from a row: PROTOTYPE(bool, (Table *, Value), CHANGES_ITEMS).
// A shorter list of parameters is padded with `void`.
#define PROTOTYPE(result, parameters, effects) \
  {C_TYPE_OF(result), {PADDED_C_TYPES parameters}, effects}
#define PADDED_C_TYPES(...) EIGHT_C_TYPES(__VA_ARGS__, void, void, void, void, void, void, void, )
#define EIGHT_C_TYPES(a, b, c, d, e, f, g, h, ...)                            \
  C_TYPE_OF(a), C_TYPE_OF(b), C_TYPE_OF(c), C_TYPE_OF(d), C_TYPE_OF(e), C_TYPE_OF(f), \
  C_TYPE_OF(g), C_TYPE_OF(h)
// clang-format on
