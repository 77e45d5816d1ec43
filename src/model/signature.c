// Packs and unpacks signatures, and says which prototypes have one.
#include "model/signature.h"

#include <string.h>

enum { BASE = SIGNATURE_PARAMETER_BASE };
static_assert(SIGNATURE_PARAMETER_LIMIT == 7 && (uint64_t)SIGNATURE_RESULT_BASE * BASE * BASE *
                                                        BASE * BASE * BASE * BASE * BASE <=
                                                    1U << SIGNATURE_BITS,
              "every signature fits in its bits");
static_assert((int)SIGNATURE_PARAMETER_LIMIT < (int)PROTOTYPE_PARAMETER_LIMIT,
              "a prototype can hold one parameter too many, for signature_fault() to find");

// The digit that stands for `type` among `types`, or -1.
static int digit_of(CType type, const uint8_t *types, size_t base) {
  const uint8_t *found = memchr(types, (int)type, base);
  return found ? (int)(found - types) : -1;
}

static int result_digit(CType type) {
  return digit_of(type, signature_result_types, SIGNATURE_RESULT_BASE);
}

static int parameter_digit(CType type) {
  return digit_of(type, signature_parameter_types, SIGNATURE_PARAMETER_BASE);
}

const char *signature_fault(const Prototype *prototype) {
  if (prototype->parameters[SIGNATURE_PARAMETER_LIMIT] != C_VOID) return "more than 7 parameters";
  if (result_digit(prototype->result) < 0) return "no result can have that type";
  int word_count = 0;
  for (int i = 0; prototype->parameters[i] != C_VOID; i++) {
    CType type = prototype->parameters[i];
    if (type == C_ISOLATE && i > 0) return "the isolate must come first";
    word_count += c_type_row(type).word_count;
  }
  return word_count > SIGNATURE_WORD_LIMIT ? "more than 6 C arguments that are not floats" : NULL;
}

Signature signature_pack(const Prototype *prototype) {
  uint32_t digits = 0;
  for (int i = SIGNATURE_PARAMETER_LIMIT; i-- > 0;) {
    int digit = parameter_digit(prototype->parameters[i]);
    assert(digit >= 0);
    digits = digits * SIGNATURE_PARAMETER_BASE + (uint32_t)digit;
  }
  return digits * SIGNATURE_RESULT_BASE + (uint32_t)result_digit(prototype->result);
}

Prototype signature_unpack(Signature signature) {
  Prototype prototype = {.result = signature_result(signature), .effects = CHANGES_HIDDEN_STATE};
  uint32_t digits = signature_parameters(signature);
  for (int i = 0; i < SIGNATURE_PARAMETER_LIMIT; i++) {
    prototype.parameters[i] = signature_take_parameter(&digits);
    if (prototype.parameters[i] == C_VOID) break;
  }
  return prototype;
}

// Unpacking drops free digits, and whatever follows the end of the parameters.
bool signature_is_valid(Signature signature) {
  Prototype prototype = signature_unpack(signature);
  return !signature_fault(&prototype) && signature_pack(&prototype) == signature;
}
