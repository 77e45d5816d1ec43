// Which C types may stand for each other. The rules are LuaJIT's, and a little looser than C's:
// integers of one size are alike whatever their sign, and so are all functions.
#pragma once

#include "vm/foreign/types.h"

// Whether values of the two types are laid out alike. Their own qualifiers do not matter, but those
// of whatever they point to do.
bool foreign_are_compatible(const Userdata *a, const Userdata *b);

// Whether a pointer to `from` converts to a pointer to `to` with no cast.
bool foreign_target_converts(const Userdata *to, const Userdata *from);

// What `ffi.istype` asks.
bool foreign_is_instance(const Userdata *wanted, const Userdata *actual);

// Whether it is one of the three `char` types.
static inline bool foreign_is_byte(const Userdata *type) {
  ForeignScalar scalar = foreign_type_of(type)->scalar;
  return scalar == SCALAR_INT8 || scalar == SCALAR_UINT8;
}
