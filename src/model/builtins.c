// Turns the rows of builtins.h into a table.
#include "model/builtins.h"

#include "model/isolate.h"

#define AS_ROW(id, function, result, parameters, effects, name, fewest, most) \
  [BUILTIN_##id] = {PROTOTYPE(result, parameters, effects), fewest, most},
const BuiltinRow builtin_rows[BUILTIN_COUNT] = {BUILTINS(AS_ROW)};
#undef AS_ROW
