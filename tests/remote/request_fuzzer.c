// A libFuzzer target: the body of a COMPILE message, through the server's reader and the compiler.
// No guard is installed, so a job that passes verification and breaks the compiler is a finding.
#include "cmd/jitserver/request.h"
#include "support/fuzzing.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size_bytes) {
  PersistentAllocator global;
  CodeCache cache;
  Client client;
  persistent_open(&global, SIZE_MAX, NULL);
  client_open(&client, 8 << 20, NULL);
  if (code_cache_open(&cache, &global, 1 << 20)) {
    Answer answer = request_answer(&client, bytes, size_bytes, &cache, 64 << 20);
    fuzz_accepted_count += answer.ending == ENDING_NONE;
  }
  client_destroy(&client);
  persistent_destroy(&global);
  return 0;
}
