// Finds the callee id of a value. A built-in is recognised by its address, in a hash table that is
// probed linearly.
#include "model/callee_id.h"

#include "model/runtime.h"

static_assert(CALLEE_FIRST_BUILTIN + BUILTIN_COUNT <= CALLEE_FIRST_TYPED, "built-ins have room");
static_assert(BUILTIN_COUNT <= COUNT_OF(runtime.libraries.builtin_ids) / 2, "probes are short");

enum { FUNCTION_ALIGNMENT = 16 };  // the usual one; any other only makes probes longer

// The entry for that function, or the free one where it belongs.
static uint8_t *entry_for(lua_CFunction function) {
  LibraryState *libraries = &runtime.libraries;
  for (uintptr_t at = (uintptr_t)function / FUNCTION_ALIGNMENT;; at++) {
    uint8_t *entry = &libraries->builtin_ids[at % COUNT_OF(libraries->builtin_ids)];
    if (!*entry || libraries->builtins[callee_id_builtin(*entry)] == function) return entry;
  }
}

void callee_id_register(Builtin builtin, lua_CFunction function) {
  runtime.libraries.builtins[builtin] = function;
  uint8_t *entry = entry_for(function);
  if (!*entry) *entry = (uint8_t)(CALLEE_FIRST_BUILTIN + builtin);
}

CalleeId callee_id_of(Value value) {
  if (value.tag == TAG_CLOSURE) return value.as.closure->function_id;
  CalleeId builtin_id = value.tag == TAG_C_FUNCTION ? *entry_for(value.as.c_function) : 0;
  return builtin_id ? builtin_id : value.tag;
}
