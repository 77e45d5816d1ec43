// Turns the rows of helpers.h into a table, and refuses those that machine code could not call.
#include "model/helpers.h"

#include "model/isolate.h"

#define AS_PROTOTYPE(id, function, result, parameters, effects, ...) \
  [HELPER_##id] = PROTOTYPE(result, parameters, effects),
const Prototype helper_prototypes[HELPER_COUNT] = {HELPERS(AS_PROTOTYPE)};
#undef AS_PROTOTYPE

#define AS_CHECKS(id, function, result, parameters, effects, ...)                                \
  static_assert(C_TYPE_OF(result) != C_HALF_WORD, #id " would leave half its result undefined"); \
  static_assert(!((effects) & CHANGES_ANYTHING), #id " may not run Lua code");
HELPERS(AS_CHECKS)
#undef AS_CHECKS
