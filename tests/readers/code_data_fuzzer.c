// The input is some text and then its code-cache data. That is offered as it is, and again with a
// header that vouches for whatever follows. Either is refused, or gives a script that can be listed
// and written again.
//
// No function is compiled from such a script, or run. Only the checksum says that the infos
// describe the text, and it finds accidents, not attacks.
#include "base/build_identity.h"
#include "base/hash.h"
#include "cache/load.h"
#include "support/fuzzing.h"

// As docs/formats/code-cache-data.md gives it.
typedef struct Header {
  char magic[8];
  uint64_t checksum;
  uint64_t size_bytes;
  uint64_t build;
  uint64_t text_bytes;
  XXH128_hash_t text_digest;
} Header;

static void repair(Header *header, size_t size_bytes, const LoadInput *text) {
  header->size_bytes = size_bytes;
  header->build = build_identity;
  header->text_bytes = text->size_bytes;
  header->text_digest = XXH3_128bits(text->bytes, text->size_bytes);
  header->checksum = hash_bytes(&header->size_bytes, size_bytes - offsetof(Header, size_bytes), 0);
}

// Whether the data was used.
static bool load_with(const LoadInput *text, CodeData data) {
  CachedLoad load = {.input = *text, .data = data};
  LoadResult result = cached_load_run(&load);
  load_result_free_message(&result);
  if (!result.script) return false;
  fuzz_walk_bytecode(result.script);
  ByteBuffer written = code_data_write(result.script);
  assert_null(code_data_check((CodeData){written.bytes, written.size_bytes}));
  byte_buffer_free(&written);
  owner_release(&result.script->owner);
  return !load.refusal;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size_bytes) {
  fuzz_start_runtime();
  const uint8_t *start = memchr(bytes, LUA_SIGNATURE[0], size_bytes);
  if (!start) return 0;
  LoadInput text = {(const char *)bytes, (size_t)(start - bytes), "=data", NULL, TEST_DEPTH_LIMIT};
  size_t data_bytes = size_bytes - text.size_bytes;
  void *data = memcpy(malloc(data_bytes), start, data_bytes);
  if (!load_with(&text, (CodeData){data, data_bytes}) && data_bytes >= sizeof(Header)) {
    repair(data, data_bytes, &text);
  }
  fuzz_accepted_count += load_with(&text, (CodeData){data, data_bytes});
  free(data);
  return 0;
}
