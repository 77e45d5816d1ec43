// A callee id is the name by which feedback and guards know a function. Those are shared by all
// isolates and outlive any closure, so they cannot use its address. The id has 32 bits, which mean
// the same in every isolate and are divided into four ranges:
//
//   from                   it is                                  and names
//   0                      a tag                                  any value with that tag
//   CALLEE_FIRST_BUILTIN   plus a Builtin                         that function of our libraries
//   CALLEE_FIRST_TYPED     plus a Signature (only in feedback)    any typed C function that has it
//   CALLEE_FIRST_FUNCTION  a function info's id (function_ids.h)  any closure of that function
//
// The range implies the tag, so a lookup cache stores a callee id in place of one.
#pragma once

#include "model/builtins.h"
#include "model/signature.h"

typedef uint32_t CalleeId;
enum {
  CALLEE_FIRST_BUILTIN = 32,
  CALLEE_FIRST_TYPED = 256,
  CALLEE_FIRST_FUNCTION = CALLEE_FIRST_TYPED + (1 << SIGNATURE_BITS),
};
static_assert((int)TAG_UNRESOLVED < (int)CALLEE_FIRST_BUILTIN, "tags have room");

static inline bool callee_id_is_builtin(CalleeId callee_id) {
  return callee_id - CALLEE_FIRST_BUILTIN < BUILTIN_COUNT;
}
static inline Builtin callee_id_builtin(CalleeId callee_id) {
  return (Builtin)(callee_id - CALLEE_FIRST_BUILTIN);
}

static inline bool callee_id_is_typed(CalleeId callee_id) {
  return callee_id >= CALLEE_FIRST_TYPED && callee_id < CALLEE_FIRST_FUNCTION;
}
static inline Signature callee_id_signature(CalleeId callee_id) {
  return callee_id - CALLEE_FIRST_TYPED;
}

static inline Tag callee_id_tag(CalleeId callee_id) {
  if (callee_id >= CALLEE_FIRST_FUNCTION) return TAG_CLOSURE;
  if (callee_id >= CALLEE_FIRST_TYPED) return TAG_C_CLOSURE;
  return callee_id >= CALLEE_FIRST_BUILTIN ? TAG_C_FUNCTION : (Tag)callee_id;
}

// The most exact id of any value, but that a typed C function gets only its tag.
CalleeId callee_id_of(Value value);

// Makes a built-in known, while the library is being loaded.
void callee_id_register(Builtin builtin, lua_CFunction function);
