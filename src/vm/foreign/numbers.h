// Loads, stores and converts C's numbers. Nothing here allocates or throws, and no address need be
// aligned.
#pragma once

#include "vm/foreign/data.h"

// A number of any C type, with nothing lost.
typedef struct ForeignNumber {
  Value value;       // an integer or a float
  bool is_unsigned;  // the integer has the bits of a `uint64_t`
} ForeignNumber;

// For the scalars that are numbers. A `bool` is 0 or 1.
ForeignNumber foreign_number_load(ForeignScalar scalar, const void *address);
void foreign_number_store(ForeignScalar scalar, void *address, ForeignNumber number);

// The same for a bit field of that scalar, in the struct at `address`.
ForeignNumber foreign_bits_load(ForeignScalar scalar, const ForeignMember *field,
                                const void *address);
void foreign_bits_store(const ForeignMember *field, void *address, uint64_t bits);

// A float loses its fraction. One that no 64-bit type can hold gives the bits of INT64_MIN.
uint64_t foreign_number_bits(ForeignNumber number);

// False unless the value is one of Lua's numbers, or a boxed number or enum.
bool foreign_as_number(Value value, ForeignNumber *number);

// What `tonumber` gives for C data: a boxed number as one of Lua's, and otherwise nil.
Value foreign_to_number(Userdata *data);
