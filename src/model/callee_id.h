// A callee id is the name by which feedback and guards know a function. Those are shared by all
// isolates and outlive any closure, so they cannot use its address. The id has 32 bits, which mean
// the same in every isolate and are divided into four ranges:
//
//   from                   it is                                  and names
//   0                      a tag                                  any value with that tag
//   CALLEE_FIRST_BUILTIN   plus a Builtin                         that function of our libraries
//   CALLEE_FIRST_TYPED     plus a Signature (only in feedback)    any typed C function that has it
//   CALLEE_FIRST_FUNCTION  a function info's id, never reused     any closure of that function
//
// The range implies the tag, so a lookup cache stores a callee id in place of one.
#pragma once

#include "model/signature.h"

typedef uint32_t CalleeId;
enum {
  CALLEE_FIRST_BUILTIN = 32,
  CALLEE_FIRST_TYPED = 256,
  CALLEE_FIRST_FUNCTION = 2 << SIGNATURE_BITS,
};
static_assert((int)TAG_UNRESOLVED < (int)CALLEE_FIRST_BUILTIN, "tags have room");

static inline Tag callee_id_tag(CalleeId callee_id) {
  if (callee_id >= CALLEE_FIRST_FUNCTION) return TAG_CLOSURE;
  if (callee_id >= CALLEE_FIRST_TYPED) return TAG_C_CLOSURE;
  return callee_id >= CALLEE_FIRST_BUILTIN ? TAG_C_FUNCTION : (Tag)callee_id;
}

// The most exact id of any value, but that a typed C function gets only its tag.
CalleeId callee_id_of(Value value);
