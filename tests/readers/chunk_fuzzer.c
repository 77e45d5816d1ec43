// Any bytes are refused as a binary chunk, or give a script that can be listed, dumped and read
// again. It is not run, since the verifier is no sandbox.
#include "support/fuzzing.h"

static Script *read_chunk(const void *bytes, size_t size_bytes) {
  LoadResult result = chunk_read(&(LoadInput){bytes, size_bytes, "=chunk", NULL, TEST_DEPTH_LIMIT});
  load_result_free_message(&result);
  return result.script;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size_bytes) {
  fuzz_start_runtime();
  Script *script = read_chunk(bytes, size_bytes);
  if (!script) return 0;
  fuzz_accepted_count++;
  fuzz_walk_bytecode(script);
  for (int strip = 0; strip <= 1; strip++) {
    ByteBuffer dump = chunk_write(script->functions[0], strip);
    Script *again = read_chunk(dump.bytes, dump.size_bytes);
    assert_non_null(again);
    if (!strip) assert_same_dump(script, again);
    owner_release(&again->owner);
    byte_buffer_free(&dump);
  }
  owner_release(&script->owner);
  return 0;
}
