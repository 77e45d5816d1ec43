// The signature of a typed C function, in 24 bits, and the closure that holds such a function.
//
// Feedback and guards name the signature and never the function, whose address machine code reads
// from the closure. So there is nothing to register, and the code is good in any process.
#pragma once

#include "model/object.h"

//  id  name in a declaration  general registers that it takes
#define C_TYPES(X)              \
  X(NONE, "", 0)                \
  X(ISOLATE, "isolate", 1)      \
  X(INTEGER, "integer", 1)      \
  X(NUMBER, "number", 0)        \
  X(BOOLEAN, "boolean", 1)      \
  X(STRING, "string", 1)        \
  X(SIZED_STRING, "lstring", 2) \
  X(USERDATA, "", 1)

#define AS_ENUM(id, name, words) C_##id,
typedef enum { C_TYPES(AS_ENUM) C_TYPE_COUNT } CType;
#undef AS_ENUM

// No result is an isolate, so that code is free for "void", and no signature is zero.
#define C_VOID C_ISOLATE

// From the lowest bits: the result, and then each parameter, up to the first C_NONE.
typedef uint32_t Signature;

enum {
  C_TYPE_BITS = 3,
  SIGNATURE_BITS = 24,
  SIGNATURE_PARAMETER_LIMIT = SIGNATURE_BITS / C_TYPE_BITS - 1,
  SIGNATURE_WORD_LIMIT = 6,  // so that every argument goes in a register
};

static inline CType signature_result(Signature signature) {
  return (CType)(signature & ((1U << C_TYPE_BITS) - 1));
}

static inline CType signature_parameter(Signature signature, int index) {
  return signature_result(signature >> (index + 1) * C_TYPE_BITS);
}

static inline bool signature_takes_isolate(Signature signature) {
  return signature_parameter(signature, 0) == C_ISOLATE;
}

// Why both tiers cannot make such a call, or NULL.
const char *signature_fault(Signature signature);

// The upvalues of a typed function's closure, which the debug library does not show: the function,
// and then two for each userdata parameter.
enum { TYPED_FUNCTION, TYPED_METATABLE, TYPED_TYPE_NAME, TYPED_UPVALUES_PER_USERDATA = 2 };
