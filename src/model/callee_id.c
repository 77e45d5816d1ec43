// Finds the callee id of a value. A built-in is recognised by its address.
#include "model/callee_id.h"

#include "model/runtime.h"

static_assert(CALLEE_FIRST_BUILTIN + BUILTIN_COUNT <= CALLEE_FIRST_TYPED, "built-ins have room");

CalleeId callee_id_of(Value value) {
  if (value.tag == TAG_CLOSURE) return value.as.closure->function_id;
  if (value.tag == TAG_C_FUNCTION) {
    for (int id = 0; id < BUILTIN_COUNT; id++) {
      if (runtime.libraries.builtins[id] == value.as.c_function) return CALLEE_FIRST_BUILTIN + id;
    }
  }
  return value.tag;
}
