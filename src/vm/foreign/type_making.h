// The ways of making C types that only the parser of declarations needs. The rules of types.h hold
// here too. A type that is returned is not yet reachable, unless it is a basic one or a variant.
#pragma once

#include "vm/foreign/types.h"

// Arrays, structs and unions may hold one another by value to this depth, so code may recurse on
// them. The other limits are of one struct or union, with its anonymous members, and of one
// function.
enum { FOREIGN_DEPTH_LIMIT = 64, FOREIGN_FIELD_LIMIT = 16384, FOREIGN_PARAMETER_LIMIT = 127 };

// The *basic* types are those of the scalars, and these numbers that have only a layout.
enum {
  BASIC_LONG_DOUBLE = SCALAR_COUNT,
  BASIC_INT128,
  BASIC_UINT128,
  BASIC_INT256,
};

// `basic` is one of those, or a ForeignScalar.
Userdata *foreign_basic_type(lua_State *L, int basic);

static inline bool foreign_scalar_is_integer(ForeignScalar scalar) {
  return scalar != SCALAR_NONE && scalar != SCALAR_FLOAT && scalar != SCALAR_DOUBLE &&
         scalar != SCALAR_POINTER;
}

static inline bool foreign_scalar_is_signed(ForeignScalar scalar) {
  return scalar == SCALAR_INT8 || scalar == SCALAR_INT16 || scalar == SCALAR_INT32 ||
         scalar == SCALAR_INT64;
}

// The basic type for integers of 1, 2, 4, 8, 16 or 32 bytes.
int foreign_basic_integer(size_t size_bytes, bool is_signed);

// A variant whose alignment is this power of two, be that more or less than it had.
Userdata *foreign_realigned(lua_State *L, Userdata *type, uint32_t alignment_bytes);

// ---- Types that are interned by their identity ----

// A type that a declaration uses lasts as long as the state, and is listed in an ordinary table.
// A snapshot copies a weak table at once, with all that is in it, so that has only the others.
typedef enum { TYPE_IS_PASSING, TYPE_IS_KEPT } TypeLifetime;

enum { LENGTH_UNKNOWN = -1, LENGTH_VARIABLE = -2 };  // `[]` and `[?]`

// `kind` is that of an array, a vector, a complex number or a reference; the last has no length.
// The caller has checked the size and the depth.
Userdata *foreign_derived(lua_State *L, ForeignKind kind, Userdata *element, int64_t length,
                          TypeLifetime lifetime);

// A field or a parameter, as it was declared.
typedef struct DeclaredMember {
  Userdata *type;
  String *name;              // or NULL
  uint32_t alignment_bytes;  // from an attribute, or 0
  uint8_t bit_count;
  bool is_bit_field;
  bool is_packed;
} DeclaredMember;

Userdata *foreign_function(lua_State *L, Userdata *result, const DeclaredMember *parameters,
                           int count, bool takes_varargs, TypeLifetime lifetime);

// ---- Structs, unions and enums ----

// A new, incomplete type. `name` may be NULL.
Userdata *foreign_tagged(lua_State *L, ForeignKind kind, String *name);

// The constants that are declared inside one.
typedef struct ScopedConstants {
  Table *table;   // NULL if there are none
  uint64_t hash;  // of their names and values, in order
} ScopedConstants;

typedef struct RecordBody {
  const DeclaredMember *fields;
  int field_count;
  ScopedConstants constants;
  uint32_t alignment_bytes;  // from an attribute, or 0
  uint32_t pack_bytes;       // from `#pragma pack`, or 0
  bool is_packed;
} RecordBody;

// Lays out a struct or a union as GCC does. Its fields have been checked one by one. Returns NULL,
// or else says which limit it passes, and leaves the type as it was.
const char *foreign_complete_record(lua_State *L, Userdata *type, const RecordBody *body);

void foreign_complete_enum(lua_State *L, Userdata *type, Userdata *integer_type,
                           ScopedConstants constants);

// Takes back either of those. It neither allocates nor throws.
void foreign_make_incomplete(lua_State *L, Userdata *type);

// ---- Shared by the files that make types ----

uint64_t foreign_hash_words(const uint64_t *words, size_t count);
#define FOREIGN_HASH(...) \
  foreign_hash_words((const uint64_t[]){__VA_ARGS__}, COUNT_OF(((const uint64_t[]){__VA_ARGS__})))

// Unlike the hash in a string, it is the same in every process. `name` may be NULL.
uint64_t foreign_hash_name(const String *name);

// What the key of an array, a struct or a pointer covers of a type that it is made from.
uint64_t foreign_held_key(const Userdata *type);

// Adds the contents of a member that lies at that offset.
void foreign_add_contents(ForeignContents *whole, const ForeignContents *part,
                          uint64_t offset_bytes);

// A userdata with no foreign form. Its user values are nil and its bytes are zero.
Userdata *foreign_allocate(lua_State *L, int value_count, size_t size_bytes);

Userdata *foreign_new_member_list(lua_State *L, Userdata *owner, int count);
void foreign_set_value(lua_State *L, Userdata *holder, int index, Value value);

// Carries a change of an unqualified type to its variants, and to the keys of pointers to them.
void foreign_spread_change(lua_State *L, Userdata *type);
