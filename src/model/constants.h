// Decides which constants of a program become atoms.
//
// An atom costs more to make and to keep than a string of the script, and pays that back only if it
// is a field's name, or is compared with the constants of other scripts. A function with thousands
// of constants is a file of data, and few of its strings are either. So only the first constants
// of a function make new atoms.
#pragma once

#include "model/script.h"

enum { ATOM_CONSTANT_LIMIT = 4096 };

// Like script_string(), for the constant of a function that has this index.
String *script_constant(Script *script, uint32_t index, const char *bytes, size_t length,
                        uint32_t hash);
