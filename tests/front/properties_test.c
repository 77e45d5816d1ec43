// What must hold for any program, checked on all of our test scripts.
#include "cache/code_data.h"
#include "front/load_job.h"
#include "front/verify.h"
#include "support/scripts.h"

static uint32_t next_random(void) {
  static uint64_t seed = 1;
  seed = seed * 6364136223846793005U + 1442695040888963407U;
  return (uint32_t)(seed >> 33);
}

static void check_lazy(const LoadInput *input, Script *script) {
  (void)input;
  assert_non_null(script->functions[0]->bytecode);
  for (uint32_t i = 1; i < script->function_count; i++) assert_null(script->functions[i]->bytecode);
}

static void loading_generates_only_the_top_level(void **state) {
  (void)state;
  for_each_test_script(check_lazy);
}

static void verify_all(LoadJob *job, void *context) {
  const Script *script = context;
  for (uint32_t i = 0; i < script->function_count; i++) {
    FunctionInfo *info = script->functions[i];
    const char *fault = bytecode_verify(&job->arena, info, function_ensure_bytecode(info));
    if (fault) fail_msg("%s:%d: %s", script->chunk_name->bytes, info->first_line, fault);
  }
}

static void check_verified(const LoadInput *input, Script *script) {
  assert_int_equal(load_job_run(input, verify_all, script).status, LOAD_OK);
}

static void the_verifier_accepts_what_we_generate(void **state) {
  (void)state;
  for_each_test_script(check_verified);
}

// Inner functions come first, so none can lean on the one around it having been compiled.
static void check_rebuilt(const LoadInput *input, Script *script) {
  (void)input;
  for (uint32_t i = script->function_count; i-- > 0;) {
    const Bytecode *first = function_ensure_bytecode(script->functions[i]);
    Bytecode *again = function_compile(script->functions[i]);
    size_t size_bytes = bytecode_size_bytes(first);
    assert_int_equal(bytecode_size_bytes(again), size_bytes);
    assert_memory_equal(first + 1, again + 1, size_bytes - sizeof *first);
    bytecode_destroy(again);
  }
}

static void compiling_again_gives_the_same_bytes(void **state) {
  (void)state;
  for_each_test_script(check_rebuilt);
}

static void check_chunk(const LoadInput *input, Script *script) {
  ByteBuffer chunk = chunk_write(script->functions[0], false);
  LoadInput binary = {chunk.bytes, chunk.size_bytes, input->chunk_name, NULL, TEST_DEPTH_LIMIT};
  Script *read = chunk_read(&binary).script;
  assert_non_null(read);
  assert_same_dump(script, read);
  for (uint32_t i = 0; i < script->function_count; i++) {
    const Bytecode *ours = script->functions[i]->bytecode;
    for (uint32_t pc = 0; pc < ours->length; pc++) {
      Instruction expected = ours->code[pc], actual = read->functions[i]->bytecode->code[pc];
      // A chunk rounds a constructor's number of fields up.
      if (expected.opcode == OP_NEW_TABLE && actual.b / 2 < expected.b)
        expected.b = MAXIMUM(expected.b, actual.b);
      assert_memory_equal(&expected, &actual, sizeof expected);
    }
  }
  owner_release(&read->owner);
  byte_buffer_free(&chunk);
}

static void a_binary_chunk_gives_back_the_same_instructions(void **state) {
  (void)state;
  for_each_test_script(check_chunk);
}

static void check_code_data(const LoadInput *input, Script *script) {
  for (uint32_t i = 0; i < script->function_count; i++) {
    if (next_random() % 2) function_ensure_bytecode(script->functions[i]);
  }
  ByteBuffer written = code_data_write(script);
  CodeData data = {written.bytes, written.size_bytes};
  assert_null(code_data_check(data));
  assert_null(code_data_check_source(data, input));
  Script *read = code_data_read(data, input).script;
  assert_non_null(script_set_source(read, input->bytes, input->size_bytes));
  script_complete(read);
  for (uint32_t i = 0; i < script->function_count; i++) {
    assert_int_equal(!read->functions[i]->bytecode, !script->functions[i]->bytecode);
  }
  assert_same_dump(script, read);
  owner_release(&read->owner);
  byte_buffer_free(&written);
}

static void code_data_gives_back_the_same_script(void **state) {
  (void)state;
  for_each_test_script(check_code_data);
}

typedef struct Pieces {
  SourceStream stream;
  LoadInput rest;
  uint32_t largest_bytes;
} Pieces;

static size_t read_piece(SourceStream *stream, char *bytes, size_t capacity_bytes) {
  Pieces *pieces = CONTAINER_OF(stream, Pieces, stream);
  size_t count = 1 + next_random() % pieces->largest_bytes;
  count = MINIMUM(count, MINIMUM(capacity_bytes, pieces->rest.size_bytes));
  memcpy(bytes, pieces->rest.bytes, count);
  pieces->rest.bytes += count;
  pieces->rest.size_bytes -= count;
  return count;
}

static void assert_streams_alike(const LoadInput *input, uint32_t largest_bytes) {
  Pieces pieces = {{read_piece}, *input, largest_bytes};
  LoadInput streamed = {.chunk_name = input->chunk_name, .depth_limit = input->depth_limit};
  LoadResult results[] = {compile_source(input), compile_stream(&streamed, &pieces.stream)};
  assert_int_equal(results[0].status, results[1].status);
  if (results[0].script) {
    assert_same_dump(results[0].script, results[1].script);
  } else {
    assert_string_equal(results[0].message, results[1].message);
  }
  for (size_t i = 0; i < COUNT_OF(results); i++) {
    if (results[i].script) owner_release(&results[i].script->owner);
    load_result_free_message(&results[i]);
  }
}

static void check_streamed(const LoadInput *input, Script *script) {
  (void)script;
  assert_streams_alike(input, 1);
  assert_streams_alike(input, 3000);
  LoadInput cut = *input;
  cut.size_bytes = next_random() % input->size_bytes;
  assert_streams_alike(&cut, 50);
}

static void text_in_pieces_compiles_as_it_does_whole(void **state) {
  (void)state;
  for_each_test_script(check_streamed);
  static const char text[] =
      "local s = [==[\r\n\n\ra]]\n]==] --[[\r\r\n]] s = 'a\\\r\nb\\z \n\n c'\n"
      "-- end\r\n\r\nreturn {s\n=\n1, s\n}";
  for (LoadInput input = input_of(text, "=text"); input.size_bytes; input.size_bytes--) {
    assert_streams_alike(&input, 1);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(loading_generates_only_the_top_level),
      cmocka_unit_test(the_verifier_accepts_what_we_generate),
      cmocka_unit_test(compiling_again_gives_the_same_bytes),
      cmocka_unit_test(a_binary_chunk_gives_back_the_same_instructions),
      cmocka_unit_test(code_data_gives_back_the_same_script),
      cmocka_unit_test(text_in_pieces_compiles_as_it_does_whole),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
