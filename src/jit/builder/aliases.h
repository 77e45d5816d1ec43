// Alias classes divide memory into parts that cannot overlap. A fact about memory names the classes
// that it depends on, and a store names those that it may change, so most stores leave most facts
// alone. A set of classes is one word.
//
// To add a class, add a row. Fields share out the bits that are left over: names are dealt into
// groups, and a store to one name disturbs only the names in its group.
#pragma once

#include <stdint.h>

typedef uint64_t AliasSet;

// clang-format off
#define ALIAS_CLASSES(X) \
  X(SHAPE,            "which shape a table has") \
  X(FORWARDING,       "the same, unless the shape is known to be one that no forwarder comes " \
                      "from; a lookup changes only this, and so spares the guards of records") \
  X(DICTIONARY,       "the keys in a shape, and so the metamethods of a metatable") \
  X(SLOTS,            "where a table's slots are, and how many") \
  X(ARRAY,            "where a table's array is, and its capacity") \
  X(LENGTH,           "a table's array_length") \
  X(METATABLE,        "which metatable a table or a userdata has") \
  X(FLAGS,            "a table's flags, but for TABLE_IS_SPARSE and TABLE_IS_TYPE") \
  X(SPARSENESS,       "TABLE_IS_SPARSE") \
  X(LOOKUP,           "marks the result of a lookup, which depends on tables that it does not name") \
  X(MARKS,            "whether the collector has seen an object") \
  X(ITEM_TAG,         "the tag of a value whose key is not a string") \
  X(ITEM_INTEGER,     "the payload of such a value, if it is an integer") \
  X(ITEM_FLOAT,       "if it is a float") \
  X(ITEM_OTHER,       "if it is anything else") \
  X(UPVALUE_TAG,      "the tag of an upvalue's value") \
  X(UPVALUE_INTEGER,  "its payload, if it is an integer") \
  X(UPVALUE_FLOAT,    "if it is a float") \
  X(UPVALUE_OTHER,    "if it is anything else") \
  X(UPVALUE_LOCATION, "where an upvalue's value is: on a stack, or in the upvalue") \
  X(C_MEMORY,         "the bytes of C data, and whatever C pointers reach") \
  X(RUNS_LUA,         "Lua code runs: all memory may change, and no register survives")
// clang-format on

#define AS_BIT(name, meaning) ALIAS_BIT_##name,
enum { ALIAS_CLASSES(AS_BIT) ALIAS_NAMED_COUNT };
#undef AS_BIT

#define AS_SET(name, meaning) static const AliasSet ALIAS_##name = (AliasSet)1 << ALIAS_BIT_##name;
ALIAS_CLASSES(AS_SET)
#undef AS_SET

// Above the named classes, each group of field names has a class for its tags, and above those,
// one for its payloads.
enum { ALIAS_FIELD_GROUP_COUNT = (8 * sizeof(AliasSet) - ALIAS_NAMED_COUNT) / 2 };
_Static_assert(ALIAS_FIELD_GROUP_COUNT >= 12, "with fewer, unrelated fields collide too often");

#define ALIAS_FIELD_TAGS ((((AliasSet)1 << ALIAS_FIELD_GROUP_COUNT) - 1) << ALIAS_NAMED_COUNT)
#define ALIAS_FIELD_PAYLOADS (ALIAS_FIELD_TAGS << ALIAS_FIELD_GROUP_COUNT)
_Static_assert(ALIAS_FIELD_PAYLOADS >> ALIAS_FIELD_GROUP_COUNT == ALIAS_FIELD_TAGS &&
                   !(ALIAS_FIELD_TAGS & ALIAS_FIELD_PAYLOADS),
               "every group has two bits of its own");

// The two classes of the field whose name is the job's string with this index.
static inline AliasSet aliases_of_name(uint32_t string_index) {
  AliasSet tag = (AliasSet)1 << (ALIAS_NAMED_COUNT + string_index % ALIAS_FIELD_GROUP_COUNT);
  return tag | tag << ALIAS_FIELD_GROUP_COUNT;
}

#define ALIAS_FIELDS (ALIAS_FIELD_TAGS | ALIAS_FIELD_PAYLOADS)
#define ALIAS_ITEMS (ALIAS_ITEM_TAG | ALIAS_ITEM_INTEGER | ALIAS_ITEM_FLOAT | ALIAS_ITEM_OTHER)
#define ALIAS_UPVALUES \
  (ALIAS_UPVALUE_TAG | ALIAS_UPVALUE_INTEGER | ALIAS_UPVALUE_FLOAT | ALIAS_UPVALUE_OTHER)

// What adding a key to a table can change, besides values.
#define ALIAS_LAYOUT                                                                         \
  (ALIAS_SHAPE | ALIAS_DICTIONARY | ALIAS_SLOTS | ALIAS_ARRAY | ALIAS_LENGTH | ALIAS_FLAGS | \
   ALIAS_SPARSENESS)

#define ALIAS_EVERYTHING (~(AliasSet)0)
