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
  FOREIGN_MEMBERS,    // a member list, which no program sees; its `foreign_type` is its owner
} ForeignForm;

static inline bool value_is_foreign(Value value) {
  return value.tag == TAG_USERDATA && value.as.userdata->foreign_form != FOREIGN_NONE;
}

// Where the C value is, for the two forms that have one. Those have no user values.
static inline void *foreign_address(Userdata *data) {
  void *bytes = data->user_values;
  return data->foreign_form == FOREIGN_REFERENCE ? *(void **)bytes : bytes;
}

// A value that needs more alignment than objects have is a FOREIGN_REFERENCE to its own later
// bytes. It is larger than the value by that alignment, and this sets its address.
static inline void foreign_align(Userdata *data, size_t alignment_bytes) {
  void **address = (void **)data->user_values;
  *address = (void *)ROUND_UP((uintptr_t)(address + 1), alignment_bytes);
}

static inline bool foreign_owns_value(const Userdata *data) {
  return data->foreign_form == FOREIGN_VALUE ||
         (data->foreign_form == FOREIGN_REFERENCE && data->size_bytes > sizeof(void *));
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

static inline bool scalar_is_number(ForeignScalar scalar) {
  return scalar != SCALAR_NONE && scalar != SCALAR_POINTER;
}

static inline bool scalar_is_float(ForeignScalar scalar) {
  return scalar == SCALAR_FLOAT || scalar == SCALAR_DOUBLE;
}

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
  FOREIGN_HOLDS_CONST = 1 << 6,     // a member is const, at any depth, so it cannot be assigned
  FOREIGN_IS_REALIGNED = 1 << 7,    // an attribute gave it an alignment, which is a qualifier here
};

// What a calling convention asks about the scalars inside a type. Each mask has a bit for each of
// the type's first 32 bytes.
typedef struct ForeignContents {
  uint32_t integer_bytes;  // pointers and bit fields too
  uint32_t float_bytes;
  uint32_t double_bytes;
  uint8_t misaligning_offsets;  // bit N: at an address of N modulo 8, some scalar is misaligned
  bool is_exotic;               // it holds a vector, a `long double` or a 128-bit integer
} ForeignContents;

// The bytes of a type. It holds no address, so an image can copy it.
typedef struct ForeignType {
  // A hash, with no seed, of all that machine code may assume of the type and of the values that it
  // points to. Types that have the same key, in any isolate or process, serve the same code. It is
  // never 0. It changes only when a declaration completes the type, or the one that it points to.
  //
  // It covers the kind, the qualifiers and the name, and all of every element and member that is
  // held by value. Where one of those is a pointer, it covers that pointer's `outline`. So two
  // structs with no name may have one key, and still not be compatible.
  uint64_t key;
  // The same, but it knows a struct, a union or an enum only by its name, and so never changes.
  uint64_t outline;
  // What the isolate interns it by. For a struct, a union or an enum, this is a serial number.
  uint64_t identity;
  uint64_t size_bytes;  // without the variable part
  uint64_t length;      // of an array or a vector
  uint32_t alignment_bytes;
  ForeignContents contents;
  uint8_t depth;   // of the arrays, structs and unions that it holds by value, with itself
  uint8_t kind;    // a ForeignKind
  uint8_t scalar;  // a ForeignScalar
  uint8_t flags;
} ForeignType;

// The user values of a type. Each may be nil.
enum {
  TYPE_ELEMENT,       // the type that it points to or is made of; a function's result
  TYPE_UNQUALIFIED,   // the type itself, if it has no qualifier
  TYPE_NAME,          // of a struct, a union, an enum or a number
  TYPE_MEMBERS,       // a member list
  TYPE_INDEXES,       // a table from the name of a member to its position, from 0
  TYPE_CONSTANTS,     // a table from the name of a constant that is declared inside it to its value
  TYPE_METATABLE,     // from `metatype`; only an unqualified type has one, and keeps it for good
  TYPE_POINTER,       // the type of a pointer to it, once that has been needed
  TYPE_NEXT_VARIANT,  // a list of the qualified types, which starts at the unqualified one
  TYPE_VALUE_COUNT,
};

// A field or a parameter. A *member list* is a userdata with an array of these as its bytes. Its
// user values are the type of each, and then the name of each. The fields of an anonymous member
// are listed in its place, and a bit field with no name is not listed.
typedef struct ForeignMember {
  uint64_t offset_bytes;
  // A bit field's bits count from the lowest of the byte at `offset_bytes`. Only the bytes that
  // hold them are sure to lie in the struct, and in a packed one there can be nine.
  uint8_t first_bit;
  uint8_t bit_count;    // 0 unless it is a bit field
  bool is_alternative;  // it is in a union's later member, so a list of initialisers skips it
} ForeignMember;

static inline ForeignType *foreign_type_of(const Userdata *data) {
  return (ForeignType *)(data->foreign_type->user_values + TYPE_VALUE_COUNT);
}

// How much larger a userdata is than the value that it owns.
static inline size_t foreign_padding_bytes(const Userdata *data) {
  return data->foreign_form == FOREIGN_REFERENCE ? foreign_type_of(data)->alignment_bytes : 0;
}
