// Bad code-cache data is refused with its reason, and the text is compiled.
#include "base/hash.h"
#include "support/scripts.h"

static const char text[] = "local function six() return 6 end return six() * 7";

// From docs/formats/code-cache-data.md.
enum {
  MAGIC_BYTES = 8,
  CHECKSUM_OFFSET = 8,
  CHECKED_OFFSET = 16,
  BUILD_OFFSET = 24,
  HEADER_BYTES = 56
};

static const char *refusal_of(lua_State *L, const char *data, size_t size_bytes) {
  const char *refusal;
  apolune_usecache(L, 0);
  counters_mark();
  assert_int_equal(
      apolune_loadcached(L, text, strlen(text), "=text", "t", data, size_bytes, &refusal), LUA_OK);
  assert_int_equal(counted("cache.data_refused"), refusal != NULL);
  assert_int_equal(counted("cache.data_read"), refusal == NULL);
  lua_call(L, 0, 1);
  assert_int_equal(lua_tointeger(L, -1), 42);
  lua_pop(L, 1);
  return refusal ? refusal : "accepted";
}

static void every_prefix_is_truncated(void **state) {
  ByteBuffer data = code_data_for(text);
  for (size_t size_bytes = 0; size_bytes < data.size_bytes; size_bytes++) {
    assert_string_equal(refusal_of(*state, data.bytes, size_bytes), "truncated");
  }
  assert_string_equal(refusal_of(*state, data.bytes, data.size_bytes), "accepted");
  byte_buffer_free(&data);
}

static void every_flipped_bit_is_noticed(void **state) {
  ByteBuffer data = code_data_for(text);
  for (size_t bit = 0; bit < data.size_bytes * 8; bit++) {
    size_t at = bit / 8;
    data.bytes[at] ^= (char)(1 << bit % 8);
    const char *refusal = refusal_of(*state, data.bytes, data.size_bytes);
    // A larger size looks the same as a lost end.
    bool is_size = at >= CHECKED_OFFSET && at < BUILD_OFFSET && data.bytes[at] & 1 << bit % 8;
    assert_string_equal(refusal, at < MAGIC_BYTES ? "not code-cache data"
                                 : is_size        ? "truncated"
                                                  : "damaged");
    data.bytes[at] ^= (char)(1 << bit % 8);
  }
  byte_buffer_free(&data);
}

static const char *refusal_with_new_checksum(lua_State *L, size_t changed_offset) {
  ByteBuffer data = code_data_for(text);
  data.bytes[changed_offset] ^= 0x40;
  uint64_t checksum = hash_bytes(data.bytes + CHECKED_OFFSET, data.size_bytes - CHECKED_OFFSET, 0);
  memcpy(data.bytes + CHECKSUM_OFFSET, &checksum, sizeof checksum);
  const char *refusal = refusal_of(L, data.bytes, data.size_bytes);
  byte_buffer_free(&data);
  return refusal;
}

static void another_build_is_refused(void **state) {
  assert_string_equal(refusal_with_new_checksum(*state, BUILD_OFFSET), "made by another build");
}

static void a_body_that_cannot_be_read_is_damaged(void **state) {
  enum { FUNCTION_COUNT_OFFSET = HEADER_BYTES + 1 };
  assert_string_equal(refusal_with_new_checksum(*state, FUNCTION_COUNT_OFFSET), "damaged");
}

static void other_text_of_the_same_length_is_refused(void **state) {
  ByteBuffer data = code_data_for("local function six() return 6 end return six() * 8");
  assert_string_equal(refusal_of(*state, data.bytes, data.size_bytes), "made from other text");
  byte_buffer_free(&data);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      HOST_TEST(every_prefix_is_truncated),
      HOST_TEST(every_flipped_bit_is_noticed),
      HOST_TEST(another_build_is_refused),
      HOST_TEST(a_body_that_cannot_be_read_is_damaged),
      HOST_TEST(other_text_of_the_same_length_is_refused),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
