#include "model/signature.h"

static_assert(C_TYPE_COUNT <= 1 << C_TYPE_BITS, "a signature has room for every type");

const char *signature_fault(Signature signature) {
#define AS_WORDS(id, name, words) words,
  static const uint8_t words[] = {C_TYPES(AS_WORDS)};
#undef AS_WORDS
  if (signature >> SIGNATURE_BITS) return "more than 7 parameters";
  CType result = signature_result(signature), type;
  if (result == C_NONE || result > C_STRING) return "no result can have that type";
  int word_count = 0;
  for (int i = 0; (type = signature_parameter(signature, i)) != C_NONE; i++) {
    if (type == C_ISOLATE && i > 0) return "the isolate must come first";
    word_count += words[type];
  }
  return word_count > SIGNATURE_WORD_LIMIT ? "more than 6 C arguments that are not floats" : NULL;
}
