// See serialised.lua.
#include "support/fuzzing.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size_bytes) {
  fuzz_in_lua("serialised", NULL, bytes, size_bytes);
  return 0;
}
