// Makes every kind of type but for the bodies of structs and unions, which are records.c's.
//
// Pointers and variants are interned by the type that they are made from, which links to them.
// Arrays, functions and the rest are looked up by their identity, which is a hash of the identities
// of their parts.
#include "vm/foreign/type_making.h"

#include <limits.h>

#include "base/hash.h"
#include "vm/allocation.h"
#include "vm/foreign/state.h"

enum {
  CONST_OR_VOLATILE = FOREIGN_IS_CONST | FOREIGN_IS_VOLATILE,
  QUALIFIERS = CONST_OR_VOLATILE | FOREIGN_IS_REALIGNED,
  CONTENTS_BYTES = 32,
  // No scalar is aligned more strictly. A larger vector reports this too, as GCC's _Alignof does.
  NATURAL_ALIGNMENT_LIMIT = 16,
};

// ---- Hashes ----

uint64_t foreign_hash_words(const uint64_t *words, size_t count) {
  uint64_t hash = hash_bytes(words, count * sizeof *words, 0);
  return hash ? hash : 1;
}

uint64_t foreign_hash_name(const String *name) {
  return name ? hash_bytes(string_bytes(name), name->length, 0) : 0;
}

uint64_t foreign_held_key(const Userdata *type) {
  const ForeignType *layout = foreign_type_of(type);
  return layout->scalar == SCALAR_POINTER ? layout->outline : layout->key;
}

void foreign_add_contents(ForeignContents *whole, const ForeignContents *part,
                          uint64_t offset_bytes) {
  whole->is_exotic |= part->is_exotic;
  if (offset_bytes >= CONTENTS_BYTES) return;
  whole->integer_bytes |= part->integer_bytes << offset_bytes;
  whole->float_bytes |= part->float_bytes << offset_bytes;
  whole->double_bytes |= part->double_bytes << offset_bytes;
  unsigned twice = part->misaligning_offsets * 0x101U;
  whole->misaligning_offsets |= (uint8_t)(twice >> offset_bytes % 8);
}

// ---- Objects ----

Userdata *foreign_allocate(lua_State *L, int value_count, size_t size_bytes) {
  size_t header_bytes = sizeof(Userdata) + (size_t)value_count * sizeof(Value);
  Userdata *data =
      ALLOCATE_OR_THROW(L, heap_allocate(L->isolate, TAG_USERDATA, header_bytes + size_bytes));
  data->user_value_count = (uint16_t)value_count;
  data->foreign_form = FOREIGN_NONE;
  data->is_buffer = false;
  data->metatable = NULL;
  data->size_bytes = size_bytes;
  memset(data->user_values, 0, header_bytes - sizeof(Userdata) + size_bytes);
  return data;
}

Userdata *foreign_new_member_list(lua_State *L, Userdata *owner, int count) {
  Userdata *list = foreign_allocate(L, 2 * count, (size_t)count * sizeof(ForeignMember));
  list->foreign_form = FOREIGN_MEMBERS;
  list->foreign_type = owner;
  return list;
}

void foreign_set_value(lua_State *L, Userdata *holder, int index, Value value) {
  value_store(&holder->user_values[index], value);
  heap_barrier(L->isolate, &holder->object, value, NULL);
}

// `element` may be NULL.
static Userdata *new_type(lua_State *L, ForeignKind kind, Userdata *element) {
  Userdata *type = foreign_allocate(L, TYPE_VALUE_COUNT, sizeof(ForeignType));
  type->foreign_form = FOREIGN_TYPE;
  type->foreign_type = type;
  foreign_type_of(type)->kind = kind;
  foreign_type_of(type)->alignment_bytes = 1;
  foreign_set_value(L, type, TYPE_UNQUALIFIED, value_userdata(type));
  if (element) foreign_set_value(L, type, TYPE_ELEMENT, value_userdata(element));
  return type;
}

static Userdata *linked_type(const Userdata *type, int index) {
  return type->user_values[index].tag == TAG_NIL ? NULL : type->user_values[index].as.userdata;
}

static void lay_out_scalar(ForeignType *layout, ForeignScalar scalar) {
#define AS_SIZE(id, Type, ...) [SCALAR_##id] = sizeof(Type),
  static const uint8_t sizes[] = {FOREIGN_SCALARS(AS_SIZE)};
#undef AS_SIZE
  unsigned size_bytes = sizes[scalar];
  layout->scalar = scalar;
  layout->size_bytes = layout->alignment_bytes = size_bytes;
  if (scalar == SCALAR_POINTER) layout->flags |= FOREIGN_HOLDS_POINTERS;
  ForeignContents *contents = &layout->contents;
  uint32_t *mask = scalar == SCALAR_FLOAT    ? &contents->float_bytes
                   : scalar == SCALAR_DOUBLE ? &contents->double_bytes
                                             : &contents->integer_bytes;
  *mask = (1U << size_bytes) - 1;
  for (unsigned offset = 0; offset < 8; offset++) {
    if (offset % size_bytes) contents->misaligning_offsets |= (uint8_t)(1U << offset);
  }
}

// ---- Basic types ----

static const struct {
  const char *name;
  uint8_t size_bytes;  // if it has no scalar
} basic_types[] = {
    [SCALAR_NONE] = {"void", 0},
    [SCALAR_BOOL] = {"bool", 0},
    [SCALAR_INT8] = {CHAR_MIN < 0 ? "char" : "signed char", 0},
    [SCALAR_UINT8] = {CHAR_MIN < 0 ? "unsigned char" : "char", 0},
    [SCALAR_INT16] = {"short", 0},
    [SCALAR_UINT16] = {"unsigned short", 0},
    [SCALAR_INT32] = {"int", 0},
    [SCALAR_UINT32] = {"unsigned int", 0},
    [SCALAR_INT64] = {"int64_t", 0},
    [SCALAR_UINT64] = {"uint64_t", 0},
    [SCALAR_FLOAT] = {"float", 0},
    [SCALAR_DOUBLE] = {"double", 0},
    [BASIC_LONG_DOUBLE] = {"long double", sizeof(long double)},
    [BASIC_INT128] = {"int128_t", 16},
    [BASIC_UINT128] = {"uint128_t", 16},
    [BASIC_INT256] = {"int256_t", 32},
};

static Userdata *make_basic_type(lua_State *L, int basic) {
  const char *text = basic_types[basic].name;
  String *name = vm_new_string(L, text, strlen(text));
  vm_push(L, value_string(name));
  Userdata *type =
      new_type(L, basic == SCALAR_NONE ? FOREIGN_KIND_VOID : FOREIGN_KIND_NUMBER, NULL);
  foreign_set_value(L, type, TYPE_NAME, value_load(--L->top));
  ForeignType *layout = foreign_type_of(type);
  layout->key = layout->outline = layout->identity = FOREIGN_HASH(layout->kind, (uint64_t)basic);
  if (basic == SCALAR_NONE) {
    layout->flags = FOREIGN_IS_INCOMPLETE;
  } else if (basic < SCALAR_COUNT) {
    lay_out_scalar(layout, (ForeignScalar)basic);
  } else {
    layout->size_bytes = basic_types[basic].size_bytes;
    layout->alignment_bytes = (uint32_t)MINIMUM(layout->size_bytes, NATURAL_ALIGNMENT_LIMIT);
    layout->contents.is_exotic = true;
  }
  return type;
}

Userdata *foreign_basic_type(lua_State *L, int basic) {
  if (basic == SCALAR_POINTER) return foreign_pointer_to(L, foreign_basic_type(L, SCALAR_NONE));
  Value existing = foreign_state_get(L, STATE_FIRST_BASIC_TYPE + basic);
  if (LIKELY(existing.tag == TAG_USERDATA)) return existing.as.userdata;
  Userdata *type = make_basic_type(L, basic);
  foreign_state_set(L, STATE_FIRST_BASIC_TYPE + basic, value_userdata(type));
  return type;
}

Userdata *foreign_scalar_type(lua_State *L, ForeignScalar scalar) {
  return foreign_basic_type(L, (int)scalar);
}

int foreign_basic_integer(size_t size_bytes, bool is_signed) {
  static const uint8_t by_size[][2] = {{SCALAR_UINT8, SCALAR_INT8},   {SCALAR_UINT16, SCALAR_INT16},
                                       {SCALAR_UINT32, SCALAR_INT32}, {SCALAR_UINT64, SCALAR_INT64},
                                       {BASIC_UINT128, BASIC_INT128}, {BASIC_INT256, BASIC_INT256}};
  return by_size[__builtin_ctzll(size_bytes)][is_signed];
}

// ---- Pointers ----

static void set_pointer_key(Userdata *pointer) {
  ForeignType *layout = foreign_type_of(pointer);
  layout->key = FOREIGN_HASH(layout->outline, foreign_held_key(foreign_element(pointer)));
}

Userdata *foreign_pointer_to(lua_State *L, Userdata *type) {
  Userdata *pointer = linked_type(type, TYPE_POINTER);
  if (LIKELY(pointer != NULL)) return pointer;
  pointer = new_type(L, FOREIGN_KIND_POINTER, type);
  ForeignType *layout = foreign_type_of(pointer);
  lay_out_scalar(layout, SCALAR_POINTER);
  layout->identity = FOREIGN_HASH(FOREIGN_KIND_POINTER, foreign_type_of(type)->identity);
  layout->outline = FOREIGN_HASH(FOREIGN_KIND_POINTER, foreign_type_of(type)->outline);
  set_pointer_key(pointer);
  foreign_set_value(L, type, TYPE_POINTER, value_userdata(pointer));
  return pointer;
}

// ---- Variants ----

typedef struct Qualifiers {
  unsigned flags;
  uint32_t alignment_bytes;  // 0 without FOREIGN_IS_REALIGNED
} Qualifiers;

static Qualifiers qualifiers_of(const Userdata *type) {
  const ForeignType *layout = foreign_type_of(type);
  return (Qualifiers){layout->flags & QUALIFIERS,
                      layout->flags & FOREIGN_IS_REALIGNED ? layout->alignment_bytes : 0};
}

// Gives a variant all that it shares with its unqualified type.
static void derive_variant(lua_State *L, Userdata *variant, Qualifiers qualifiers) {
  const Userdata *plain = foreign_unqualified(variant);
  ForeignType *layout = foreign_type_of(variant);
  memcpy(layout, foreign_type_of(plain), sizeof *layout);
  layout->flags |= (uint8_t)qualifiers.flags;
  if (qualifiers.alignment_bytes) layout->alignment_bytes = qualifiers.alignment_bytes;
  uint64_t difference = (uint64_t)qualifiers.alignment_bytes << 8 | qualifiers.flags;
  layout->key = FOREIGN_HASH(layout->key, difference);
  layout->outline = FOREIGN_HASH(layout->outline, difference);
  layout->identity = FOREIGN_HASH(~layout->identity, difference);
  static const uint8_t shared[] = {TYPE_NAME, TYPE_MEMBERS, TYPE_INDEXES, TYPE_CONSTANTS};
  for (size_t i = 0; i < COUNT_OF(shared); i++) {
    foreign_set_value(L, variant, shared[i], value_load(&plain->user_values[shared[i]]));
  }
  if (layout->kind != FOREIGN_KIND_ARRAY) {
    foreign_set_value(L, variant, TYPE_ELEMENT, value_load(&plain->user_values[TYPE_ELEMENT]));
  }
}

static Userdata *variant_of(lua_State *L, Userdata *type, Qualifiers wanted) {
  Userdata *plain = foreign_unqualified(type);
  for (Userdata *variant = plain; variant; variant = linked_type(variant, TYPE_NEXT_VARIANT)) {
    Qualifiers found = qualifiers_of(variant);
    if (found.flags == wanted.flags && found.alignment_bytes == wanted.alignment_bytes) {
      return variant;
    }
  }
  Userdata *element = foreign_kind(plain) == FOREIGN_KIND_ARRAY
                          ? foreign_qualified(L, foreign_element(plain), wanted.flags)
                          : NULL;
  Userdata *variant = new_type(L, foreign_kind(plain), element);
  foreign_set_value(L, variant, TYPE_UNQUALIFIED, value_userdata(plain));
  derive_variant(L, variant, wanted);
  foreign_set_value(L, variant, TYPE_NEXT_VARIANT,
                    value_load(&plain->user_values[TYPE_NEXT_VARIANT]));
  foreign_set_value(L, plain, TYPE_NEXT_VARIANT, value_userdata(variant));
  return variant;
}

Userdata *foreign_qualified(lua_State *L, Userdata *type, unsigned flags) {
  Qualifiers qualifiers = qualifiers_of(type);
  unsigned added = flags & CONST_OR_VOLATILE & ~qualifiers.flags;
  if (!added || foreign_kind(type) == FOREIGN_KIND_FUNCTION) return type;
  qualifiers.flags |= added;
  return variant_of(L, type, qualifiers);
}

Userdata *foreign_realigned(lua_State *L, Userdata *type, uint32_t alignment_bytes) {
  if (foreign_kind(type) == FOREIGN_KIND_FUNCTION) return type;
  unsigned flags = qualifiers_of(type).flags | FOREIGN_IS_REALIGNED;
  return variant_of(L, type, (Qualifiers){flags, alignment_bytes});
}

// It recurses once, because a pointer to a pointer knows only that one's outline.
void foreign_spread_change(lua_State *L, Userdata *type) {
  for (Userdata *variant = type; variant; variant = linked_type(variant, TYPE_NEXT_VARIANT)) {
    if (variant != type) derive_variant(L, variant, qualifiers_of(variant));
    Userdata *pointer = linked_type(variant, TYPE_POINTER);
    if (!pointer || foreign_kind(type) == FOREIGN_KIND_POINTER) continue;
    set_pointer_key(pointer);
    foreign_spread_change(L, pointer);
  }
}

// ---- Types that are interned by their identity ----

static int table_for(TypeLifetime lifetime) {
  return lifetime == TYPE_IS_KEPT ? STATE_KEPT_TYPES : STATE_PASSING_TYPES;
}

static Userdata *intern(lua_State *L, Userdata *type, TypeLifetime lifetime) {
  vm_push(L, value_userdata(type));
  Table *table = foreign_state_table(L, table_for(lifetime));
  L->top--;
  Value identity = value_integer((int64_t)foreign_type_of(type)->identity);
  vm_raw_set(L, table, identity, value_userdata(type));
  return type;
}

// A passing type that a declaration comes to use stays in the weak table, since that declaration
// will keep it alive.
static Userdata *find_interned(lua_State *L, uint64_t identity) {
  Value key = value_integer((int64_t)identity);
  Value found = foreign_state_find(L, STATE_KEPT_TYPES, key);
  if (found.tag == TAG_NIL) found = foreign_state_find(L, STATE_PASSING_TYPES, key);
  return found.tag == TAG_NIL ? NULL : found.as.userdata;
}

static void lay_out_sequence(ForeignType *layout, const ForeignType *element, int64_t length) {
  layout->length = (uint64_t)MAXIMUM(length, 0);
  layout->size_bytes = layout->length * element->size_bytes;
  layout->alignment_bytes = element->alignment_bytes;
  layout->depth = element->depth + 1;
  layout->flags = element->flags & (FOREIGN_HOLDS_POINTERS | FOREIGN_HOLDS_CONST);
  if (length == LENGTH_UNKNOWN) layout->flags |= FOREIGN_IS_INCOMPLETE;
  if (length == LENGTH_VARIABLE) layout->flags |= FOREIGN_IS_VARIABLE;
  uint64_t end = MINIMUM(layout->size_bytes, CONTENTS_BYTES);
  for (uint64_t offset = 0; offset < end; offset += element->size_bytes) {
    foreign_add_contents(&layout->contents, &element->contents, offset);
  }
  if (layout->kind == FOREIGN_KIND_VECTOR) {
    layout->alignment_bytes = (uint32_t)MINIMUM(layout->size_bytes, NATURAL_ALIGNMENT_LIMIT);
    layout->contents.is_exotic = true;
  }
}

static Userdata *derive_unqualified(lua_State *L, ForeignKind kind, Userdata *element,
                                    int64_t length, TypeLifetime lifetime) {
  const ForeignType *part = foreign_type_of(element);
  bool is_reference = kind == FOREIGN_KIND_REFERENCE;
  uint64_t part_key = is_reference ? part->outline : foreign_held_key(element);
  // A faulty declaration may have completed the element in some other way, and left an array of it
  // behind. The key tells that one apart.
  uint64_t identity = FOREIGN_HASH(kind, part->identity, part_key, (uint64_t)length);
  Userdata *type = find_interned(L, identity);
  if (type) return type;
  type = new_type(L, kind, element);
  ForeignType *layout = foreign_type_of(type);
  layout->identity = identity;
  layout->key = FOREIGN_HASH(kind, part_key, (uint64_t)length);
  layout->outline = FOREIGN_HASH(kind, part->outline, (uint64_t)length);
  if (is_reference) {
    lay_out_scalar(layout, SCALAR_POINTER);
  } else {
    lay_out_sequence(layout, part, length);
  }
  return intern(L, type, lifetime);
}

// The qualifiers of the elements become those of the whole.
Userdata *foreign_derived(lua_State *L, ForeignKind kind, Userdata *element, int64_t length,
                          TypeLifetime lifetime) {
  if (kind == FOREIGN_KIND_REFERENCE) return derive_unqualified(L, kind, element, 0, lifetime);
  Qualifiers qualifiers = qualifiers_of(element);
  Qualifiers alignment = {qualifiers.flags & FOREIGN_IS_REALIGNED, qualifiers.alignment_bytes};
  Userdata *plain =
      derive_unqualified(L, kind, variant_of(L, element, alignment), length, lifetime);
  vm_push(L, value_userdata(plain));
  Userdata *type = foreign_qualified(L, plain, qualifiers.flags);
  L->top--;
  return type;
}

// A struct that is passed by value may be completed later, so the key knows it only by its outline.
static void hash_signature_part(ForeignType *hashes, const Userdata *type) {
  const ForeignType *part = foreign_type_of(type);
  hashes->identity = FOREIGN_HASH(hashes->identity, part->identity);
  hashes->outline = FOREIGN_HASH(hashes->outline, part->outline);
  hashes->key = FOREIGN_HASH(hashes->key, part->outline, part->scalar);
}

Userdata *foreign_function(lua_State *L, Userdata *result, const DeclaredMember *parameters,
                           int count, bool takes_varargs, TypeLifetime lifetime) {
  uint64_t start = FOREIGN_HASH(FOREIGN_KIND_FUNCTION, takes_varargs);
  ForeignType hashes = {.key = start, .outline = start, .identity = start};
  hash_signature_part(&hashes, result);
  for (int i = 0; i < count; i++) hash_signature_part(&hashes, parameters[i].type);
  Userdata *type = find_interned(L, hashes.identity);
  if (type) return type;

  type = new_type(L, FOREIGN_KIND_FUNCTION, result);
  ForeignType *layout = foreign_type_of(type);
  layout->key = hashes.key;
  layout->outline = hashes.outline;
  layout->identity = hashes.identity;
  layout->flags =
      FOREIGN_IS_INCOMPLETE | FOREIGN_HOLDS_POINTERS | (takes_varargs ? FOREIGN_TAKES_VARARGS : 0);
  vm_push(L, value_userdata(type));
  Userdata *list = foreign_new_member_list(L, type, count);
  L->top--;
  for (int i = 0; i < count; i++) foreign_set_value(L, list, i, value_userdata(parameters[i].type));
  foreign_set_value(L, type, TYPE_MEMBERS, value_userdata(list));
  return intern(L, type, lifetime);
}

// ---- Structs, unions and enums ----

Userdata *foreign_tagged(lua_State *L, ForeignKind kind, String *name) {
  Value last = foreign_state_get(L, STATE_SERIAL_NUMBER);
  int64_t serial_number = last.tag == TAG_INTEGER ? last.as.integer + 1 : 1;
  foreign_state_set(L, STATE_SERIAL_NUMBER, value_integer(serial_number));
  Userdata *type = new_type(L, kind, NULL);
  if (name) foreign_set_value(L, type, TYPE_NAME, value_string(name));
  foreign_type_of(type)->identity = (uint64_t)serial_number;
  foreign_type_of(type)->outline = FOREIGN_HASH(kind, foreign_hash_name(name));
  foreign_make_incomplete(L, type);
  return type;
}

void foreign_make_incomplete(lua_State *L, Userdata *type) {
  ForeignType *layout = foreign_type_of(type);
  layout->key = layout->outline;
  layout->size_bytes = 0;
  layout->alignment_bytes = 1;
  memset(&layout->contents, 0, sizeof layout->contents);
  layout->depth = 0;
  layout->scalar = SCALAR_NONE;
  layout->flags = FOREIGN_IS_INCOMPLETE;
  static const uint8_t body[] = {TYPE_ELEMENT, TYPE_MEMBERS, TYPE_INDEXES, TYPE_CONSTANTS};
  for (size_t i = 0; i < COUNT_OF(body); i++) foreign_set_value(L, type, body[i], value_nil());
  foreign_spread_change(L, type);
}

void foreign_complete_enum(lua_State *L, Userdata *type, Userdata *integer_type,
                           ScopedConstants constants) {
  ForeignType *layout = foreign_type_of(type);
  layout->flags = 0;
  lay_out_scalar(layout, (ForeignScalar)foreign_type_of(integer_type)->scalar);
  layout->key = FOREIGN_HASH(layout->outline, layout->scalar, constants.hash);
  foreign_set_value(L, type, TYPE_ELEMENT, value_userdata(integer_type));
  if (constants.table) foreign_set_value(L, type, TYPE_CONSTANTS, value_table(constants.table));
  foreign_spread_change(L, type);
}
