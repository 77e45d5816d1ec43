// A libFuzzer target: a request's kind in one byte and then its body, through the server's reader
// and the compiler.
// No guard is installed, so a job that passes verification and breaks the compiler is a finding.
#include "server/request.h"
#include "support/fuzzing.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size_bytes) {
  if (!size_bytes) return 0;
  PersistentAllocator global;
  CodeCache cache;
  Client client;
  persistent_open(&global, SIZE_MAX, NULL);
  client_open(&client, 8 << 20, NULL);
  if (code_cache_open(&cache, &global, 1 << 20)) {
    Answer answer = bytes[0] == MESSAGE_INQUIRE
                        ? inquiry_answer(&client, bytes + 1, size_bytes - 1, &cache)
                        : request_answer(&client, bytes + 1, size_bytes - 1, &cache, 64 << 20);
    fuzz_accepted_count += answer.ending == ENDING_NONE;
  }
  client_destroy(&client);
  persistent_destroy(&global);
  return 0;
}
