// A libFuzzer target: a reply's kind in one byte and then its body, through the client's reader.
#include "remote/messages.h"
#include "support/fuzzing.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size_bytes) {
  if (!size_bytes) return 0;
  Arena arena = {0};
  Job job = {.functions.count = 8, .strings.count = 64, .shapes.count = 8};
  MessageHeader header = {bytes[0], (uint32_t)size_bytes - 1};
  fuzz_accepted_count += reply_read(&arena, header, bytes + 1, &job, &(Output){0}) == FALLBACK_NONE;
  Offers offers;
  if (offers_read(&arena, header, bytes + 1, &(Inquiry){.count = 1}, &offers) == FALLBACK_NONE) {
    for (int i = 0; i < offers.list.count; i++) {
      fuzz_accepted_count += !offer_decode(&arena, &offers.list.items[i], &job, &(Output){0});
    }
  }
  arena_release(&arena);
  return 0;
}
