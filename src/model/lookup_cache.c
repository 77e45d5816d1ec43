#include "model/lookup_cache.h"

#include "model/runtime.h"

_Static_assert((int)TAG_UNRESOLVED < (int)TARGET_FIRST_BUILTIN &&
                   TARGET_FIRST_BUILTIN + BUILTIN_COUNT <= TARGET_FIRST_TYPED,
               "tags, built-ins and functions share one range of numbers");

Target target_of(Value value) {
  if (value.tag == TAG_CLOSURE) return value.as.closure->function_id;
  if (value.tag == TAG_C_FUNCTION) {
    for (int id = 0; id < BUILTIN_COUNT; id++) {
      if (runtime.builtins[id] == value.as.c_function) return TARGET_FIRST_BUILTIN + id;
    }
  }
  return value.tag;
}
