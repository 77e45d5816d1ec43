// The layouts of the FFI: C data, and the C types that describe it. docs/internals/ffi.md has the
// design.
//
// Each is a userdata with a `foreign_form`, so the collector, the C API and snapshots need to know
// little of them. A C type is an object of its isolate, and refers to other types by its user
// values. Shared code cannot hold its address, and knows it by its *key* instead.
#pragma once

#include "model/object.h"

// ---- C data ----

// What a userdata's bytes are. Every form but the first has a `foreign_type`, and is a "cdata" to
// `type`.
typedef enum {
  FOREIGN_NONE,       // the host's
  FOREIGN_VALUE,      // a value of that type. A pointer or a number never changes.
  FOREIGN_REFERENCE,  // the address of one, such as a struct in an array. It keeps nothing alive.
  FOREIGN_TYPE,       // a ForeignType; its `foreign_type` is itself
} ForeignForm;

static inline bool value_is_foreign(Value value) {
  return value.tag == TAG_USERDATA && value.as.userdata->foreign_form != FOREIGN_NONE;
}

// Where the C value is, for the two forms that have one. Those have no user values.
static inline void *foreign_address(Userdata *data) {
  void *bytes = data->user_values;
  return data->foreign_form == FOREIGN_REFERENCE ? *(void **)bytes : bytes;
}

// ---- C types ----

// What one load or store moves, and one register passes.
// clang-format off
//  id      in C      the Lua value that a read gives
#define FOREIGN_SCALARS(X) \
  X(BOOL,    bool,     TRUE) /* or false */ \
  X(INT8,    int8_t,   INTEGER) \
  X(UINT8,   uint8_t,  INTEGER) \
  X(INT16,   int16_t,  INTEGER) \
  X(UINT16,  uint16_t, INTEGER) \
  X(INT32,   int32_t,  INTEGER) \
  X(UINT32,  uint32_t, INTEGER) \
  X(INT64,   int64_t,  INTEGER) \
  X(UINT64,  uint64_t, INTEGER) /* with the same bits */ \
  X(FLOAT,   float,    FLOAT) \
  X(DOUBLE,  double,   FLOAT) \
  X(POINTER, void *,   USERDATA)
// clang-format on

#define AS_ENUM(id, ...) SCALAR_##id,
typedef enum { SCALAR_NONE, FOREIGN_SCALARS(AS_ENUM) SCALAR_COUNT } ForeignScalar;
#undef AS_ENUM

typedef enum {
  FOREIGN_KIND_VOID,
  FOREIGN_KIND_NUMBER,  // or bool. `long double` and 128-bit integers have a layout and no scalar.
  FOREIGN_KIND_ENUM,
  FOREIGN_KIND_POINTER,
  FOREIGN_KIND_REFERENCE,  // C++'s `&`
  FOREIGN_KIND_ARRAY,
  FOREIGN_KIND_COMPLEX,
  FOREIGN_KIND_VECTOR,
  FOREIGN_KIND_STRUCT,
  FOREIGN_KIND_UNION,
  FOREIGN_KIND_FUNCTION,
} ForeignKind;

// The bits of a type's `flags`.
enum {
  FOREIGN_IS_CONST = 1 << 0,
  FOREIGN_IS_VOLATILE = 1 << 1,
  FOREIGN_IS_INCOMPLETE = 1 << 2,  // it has no size; only a struct, union or enum can gain one
  FOREIGN_IS_VARIABLE = 1 << 3,    // an array of `[?]`, or a struct that ends in one
  FOREIGN_TAKES_VARARGS = 1 << 4,
  FOREIGN_HOLDS_POINTERS = 1 << 5,  // so a snapshot cannot copy its values
};

// The bytes of a type. It holds no address, so an image can copy it.
typedef struct ForeignType {
  // A hash, with no seed, of all that machine code may assume of the type and of the values that it
  // points to. Types that have the same key, in any isolate or process, serve the same code. It is
  // 0 while something that it covers is incomplete, and never changes once it has been set.
  uint64_t key;
  uint64_t size_bytes;  // without the variable part
  uint64_t length;      // of an array or a vector
  uint32_t alignment_bytes;
  uint8_t kind;    // a ForeignKind
  uint8_t scalar;  // a ForeignScalar
  uint8_t flags;
} ForeignType;

// The user values of a type. Each may be nil.
enum {
  TYPE_ELEMENT,      // the type that it points to or is made of; a function's result
  TYPE_UNQUALIFIED,  // the type itself, if it has no qualifier
  TYPE_NAME,         // of a struct, a union, an enum or a number
  TYPE_MEMBERS,      // a member list
  TYPE_INDEXES,      // a table from the name of a member to its position, or to a constant
  TYPE_METATABLE,    // from `metatype`; only an unqualified type has one, and keeps it for good
  TYPE_POINTER,      // the type of a pointer to it, once that has been needed
  TYPE_VALUE_COUNT,
};

// A field or a parameter. A *member list* is a userdata with an array of these as its bytes, and
// the type of each as its user values.
typedef struct ForeignMember {
  uint64_t offset_bytes;
  uint8_t first_bit;
  uint8_t bit_count;  // 0 unless it is a bit field
} ForeignMember;

static inline ForeignType *foreign_type_of(const Userdata *data) {
  return (ForeignType *)(data->foreign_type->user_values + TYPE_VALUE_COUNT);
}
