// Stands in for libFuzzer: gives a target each file that is named. Some must be accepted.
#include "support/fuzzing.h"

static void replay(void **state) {
  for (char **path = *state; *path; path++) {
    print_message("%s\n", *path);
    ByteBuffer content = read_file(*path);
    // A block of the exact size, so that a sanitizer sees a read past its end.
    uint8_t *bytes = malloc(MAXIMUM(content.size_bytes, 1));
    if (content.bytes) memcpy(bytes, content.bytes, content.size_bytes);
    LLVMFuzzerTestOneInput(bytes, content.size_bytes);
    free(bytes);
    byte_buffer_free(&content);
  }
  assert_true(fuzz_accepted_count > 0);
}

int main(int word_count, char **words) {
  (void)word_count;
  const struct CMUnitTest tests[] = {cmocka_unit_test_prestate(replay, words + 1)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
