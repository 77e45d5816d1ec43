#include "support/scripts.h"

#include <glob.h>

#include "base/counters.h"
#include "cache/code_data.h"
#include "model/runtime.h"

ByteBuffer read_file(const char *path) {
  ByteBuffer text = {0};
  FILE *file = fopen(path, "rb");
  if (!file) abort();
  char piece[4096];
  for (size_t count = sizeof piece; count == sizeof piece;) {
    count = fread(piece, 1, sizeof piece, file);
    assert_true(byte_buffer_append(&text, piece, count));
  }
  assert_int_equal(fclose(file), 0);
  return text;
}

void for_each_test_script(void (*visit)(const LoadInput *input, Script *script)) {
  assert_true(runtime_start());
  glob_t paths;
  assert_int_equal(glob(APOLUNE_SOURCE_DIR "/tests/*/*.lua", 0, NULL, &paths), 0);
  assert_int_equal(glob(APOLUNE_SOURCE_DIR "/tests/lua55/*/*.lua", GLOB_APPEND, NULL, &paths), 0);
  int visit_count = 0;
  for (size_t i = 0; i < paths.gl_pathc; i++) {
    ByteBuffer text = read_file(paths.gl_pathv[i]);
    LoadInput input = {text.bytes, text.size_bytes, paths.gl_pathv[i], NULL, TEST_DEPTH_LIMIT};
    LoadResult result = compile_source(&input);
    if (result.script) {
      visit(&input, result.script);
      visit_count++;
      owner_release(&result.script->owner);
    }
    load_result_free_message(&result);
    byte_buffer_free(&text);
  }
  globfree(&paths);
  assert_true(visit_count > 50);
}

void assert_same_dump(Script *first, Script *second) {
  ByteBuffer a = chunk_write(first->functions[0], false);
  ByteBuffer b = chunk_write(second->functions[0], false);
  assert_int_equal(a.size_bytes, b.size_bytes);
  assert_true(memcmp(a.bytes, b.bytes, a.size_bytes) == 0);
  byte_buffer_free(&a);
  byte_buffer_free(&b);
}

FunctionInfo *info_at(lua_State *L, int index) {
  assert_true(lua_isfunction(L, index) && !lua_iscfunction(L, index));
  return ((const Closure *)lua_topointer(L, index))->info;
}

ByteBuffer code_data_for(const char *text) {
  LoadInput input = input_of(text, "=data");
  Script *script = compile_source(&input).script;
  assert_non_null(script);
  for (uint32_t i = 0; i < script->function_count; i++) {
    assert_non_null(function_ensure_bytecode(script->functions[i]));
  }
  ByteBuffer data = code_data_write(script);
  owner_release(&script->owner);
  return data;
}

static uint64_t marks[COUNTER_COUNT];

void counters_mark(void) {
  for (Counter counter = 0; counter < COUNTER_COUNT; counter++)
    marks[counter] = counter_value(counter);
}

uint64_t counted(const char *name) {
  Counter counter = 0;
  while (counter < COUNTER_COUNT && strcmp(counter_name(counter), name) != 0) counter++;
  assert_true(counter < COUNTER_COUNT);
  return counter_value(counter) - marks[counter];
}
