// A signature is the Prototype of a typed C function, packed into one number so that it can be part
// of a callee id. This file also lays out the closure that holds such a function.
//
// Feedback and guards name the signature and never the function, whose address machine code reads
// from the closure. So there is nothing to register, and the code is good in any process.
#pragma once

#include "model/object.h"
#include "model/prototype.h"

// The number's lowest digit stands for the result, and each one above for a parameter, up to the
// first 0. Four bits for each would not fit in a callee id, so the bases are not powers of two.
typedef uint32_t Signature;

enum {
  SIGNATURE_RESULT_BASE = 14,
  SIGNATURE_PARAMETER_BASE = 12,
  SIGNATURE_PARAMETER_LIMIT = 7,
  SIGNATURE_BITS = 29,
  SIGNATURE_WORD_LIMIT = 6,  // so that every argument goes in a register
};

// The types that a host can declare, by their digit. The digits after these are free.
static const uint8_t signature_result_types[SIGNATURE_RESULT_BASE] = {C_VOID, C_INTEGER, C_NUMBER,
                                                                      C_BOOLEAN, C_TEXT};
static const uint8_t signature_parameter_types[SIGNATURE_PARAMETER_BASE] = {
    C_VOID, C_ISOLATE, C_INTEGER, C_NUMBER, C_BOOLEAN, C_TEXT, C_SIZED_TEXT, C_USERDATA};

static inline CType signature_result(Signature signature) {
  return signature_result_types[signature % SIGNATURE_RESULT_BASE];
}

// The digits of the parameters, for signature_take_parameter().
static inline uint32_t signature_parameters(Signature signature) {
  return signature / SIGNATURE_RESULT_BASE;
}

// Removes the first parameter from `digits` and returns it. After the last comes C_VOID.
static inline CType signature_take_parameter(uint32_t *digits) {
  CType type = signature_parameter_types[*digits % SIGNATURE_PARAMETER_BASE];
  *digits /= SIGNATURE_PARAMETER_BASE;
  return type;
}

// Why no typed function can have this prototype, in words for the host; or NULL if one can.
const char *signature_fault(const Prototype *prototype);

// The prototype must have no fault. Its effects are not kept, since all typed functions have the
// same: they can change the host's data, and nothing that Lua code reads.
Signature signature_pack(const Prototype *prototype);
Prototype signature_unpack(Signature signature);

// Whether a number from outside the process is one that signature_pack() could have given.
bool signature_is_valid(Signature signature);

// The upvalues of a closure that `is_typed`, which the debug library does not show. The metatable
// and its name are there once for each userdata parameter.
enum {
  TYPED_FUNCTION,
  TYPED_SIGNATURE,
  TYPED_METATABLE,
  TYPED_TYPE_NAME,
  TYPED_UPVALUES_PER_USERDATA = 2,
};

static inline Signature typed_signature(const CClosure *closure) {
  return (Signature)closure->upvalues[TYPED_SIGNATURE].as.integer;
}
