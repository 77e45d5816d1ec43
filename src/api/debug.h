// What the debug interface offers the rest of the API.
#pragma once

#include "base/dialect.h"
#include "model/script.h"

// Fills in what the option 'S' of lua_getinfo() does. `info` is NULL for a C function.
void debug_describe_source(const FunctionInfo *info, lua_Debug *record);

// How many of a call's arguments are objects that were called through __call, where the version of
// Lua tells. Option 't' has filled `record`.
static inline int debug_extra_argument_count(const lua_Debug *record) {
#if DIALECT_COUNTS_EXTRA_ARGUMENTS
  return record->extraargs;
#else
  (void)record;
  return 0;
#endif
}
