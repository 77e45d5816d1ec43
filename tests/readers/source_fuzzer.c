// Any text gives an error or a script with all the properties of support/properties.h. It is not
// run: tests/fuzz does that, with programs that are known to end.
#include "support/fuzzing.h"
#include "support/properties.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size_bytes) {
  fuzz_start_runtime();
  LoadInput input = {(const char *)bytes, size_bytes, "=source", NULL, TEST_DEPTH_LIMIT};
  assert_streams_alike(&input, 40);
  LoadResult result = compile_source(&input);
  load_result_free_message(&result);
  if (!result.script) return 0;
  fuzz_accepted_count++;
  check_code_data(&input, result.script);
  check_verified(&input, result.script);
  check_rebuilt(&input, result.script);
  check_chunk(&input, result.script);
  owner_release(&result.script->owner);
  return 0;
}
