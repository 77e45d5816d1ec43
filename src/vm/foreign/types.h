// Makes C types, and answers questions about them. model/foreign.h has their layout.
//
// Types are interned, so two are the same exactly when their addresses are. Each struct, union and
// enum that is declared is a type of its own.
//
// A *variant* of a type has qualifiers: `const`, `volatile`, or an alignment. It has the same
// members, names and constants, but no metatable. The members of a const struct are not themselves
// const. The elements of a const array are, and an array of const elements is a const array.
//
// What takes a lua_State may collect and throw, but runs no Lua code and does not move the stack.
// The types that it is given must be reachable.
#pragma once

#include "vm/foreign/data.h"

// No type or value is larger.
#define FOREIGN_SIZE_LIMIT_BYTES ((uint64_t)INT32_MAX)

// ---- Questions ----

static inline bool value_is_foreign_type(Value value) {
  return value.tag == TAG_USERDATA && value.as.userdata->foreign_form == FOREIGN_TYPE;
}

static inline ForeignKind foreign_kind(const Userdata *type) {
  return (ForeignKind)foreign_type_of(type)->kind;
}

static inline bool foreign_is_record(const Userdata *type) {
  return foreign_kind(type) == FOREIGN_KIND_STRUCT || foreign_kind(type) == FOREIGN_KIND_UNION;
}

// Void, a function and an array of `[]` are incomplete too.
static inline bool foreign_is_complete(const Userdata *type) {
  return !(foreign_type_of(type)->flags & FOREIGN_IS_INCOMPLETE);
}

static inline Userdata *foreign_element(const Userdata *type) {
  return type->user_values[TYPE_ELEMENT].as.userdata;
}

static inline Userdata *foreign_unqualified(const Userdata *type) {
  return type->user_values[TYPE_UNQUALIFIED].as.userdata;
}

// The fields of a struct or a union, or the parameters of a function. Positions count from 0.
static inline Userdata *foreign_member_list(const Userdata *type) {
  return type->user_values[TYPE_MEMBERS].as.userdata;
}

static inline int foreign_member_count(const Userdata *type) {
  if (type->user_values[TYPE_MEMBERS].tag == TAG_NIL) return 0;
  return foreign_member_list(type)->user_value_count / 2;
}

static inline const ForeignMember *foreign_member(const Userdata *type, int position) {
  return (const ForeignMember *)userdata_bytes(foreign_member_list(type)) + position;
}

static inline Userdata *foreign_member_type(const Userdata *type, int position) {
  return foreign_member_list(type)->user_values[position].as.userdata;
}

// Nil for a parameter.
static inline Value foreign_member_name(const Userdata *type, int position) {
  return value_load(&foreign_member_list(type)->user_values[foreign_member_count(type) + position]);
}

// The position of a field, or -1.
int foreign_find_member(lua_State *L, Userdata *type, String *name);

// An enum's constant, or one that is declared inside a struct or a union: an integer, or nil.
Value foreign_find_constant(lua_State *L, Userdata *type, String *name);

// The size of a value that has `length` elements in the variable part of its type. False if the
// length is negative, or the size is past the limit.
bool foreign_variable_size(const Userdata *type, int64_t length, size_t *size_bytes);

// The type as LuaJIT writes it, such as "const char *" or "int (*)()". It is not yet reachable.
String *foreign_type_text(lua_State *L, Userdata *type);

// ---- Types that the isolate keeps ----

// Void for SCALAR_NONE, and `void *` for SCALAR_POINTER.
Userdata *foreign_scalar_type(lua_State *L, ForeignScalar scalar);

// ---- Types that the one they are made from keeps ----

Userdata *foreign_pointer_to(lua_State *L, Userdata *type);

// Adds those of FOREIGN_IS_CONST and FOREIGN_IS_VOLATILE that are in `flags`, and ignores the rest.
Userdata *foreign_qualified(lua_State *L, Userdata *type, unsigned flags);
