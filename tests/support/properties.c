#include "support/properties.h"

#include "cache/code_data.h"
#include "front/load_job.h"
#include "front/verify.h"
#include "support/random.h"

static void verify_all(LoadJob *job, void *context) {
  const Script *script = context;
  for (uint32_t i = 0; i < script->function_count; i++) {
    FunctionInfo *info = script->functions[i];
    const char *fault = bytecode_verify(&job->arena, info, function_ensure_bytecode(info));
    if (fault) fail_msg("%s:%d: %s", script->chunk_name->bytes, info->first_line, fault);
  }
}

void check_verified(const LoadInput *input, Script *script) {
  assert_int_equal(load_job_run(input, verify_all, script).status, LOAD_OK);
}

// Inner functions come first, so none can lean on the one around it having been compiled.
void check_rebuilt(const LoadInput *input, Script *script) {
  (void)input;
  for (uint32_t i = script->function_count; i-- > 0;) {
    const Bytecode *first = function_ensure_bytecode(script->functions[i]);
    Bytecode *again = function_compile(script->functions[i], NULL);
    size_t size_bytes = bytecode_size_bytes(first);
    assert_int_equal(bytecode_size_bytes(again), size_bytes);
    assert_memory_equal(first + 1, again + 1, size_bytes - sizeof *first);
    bytecode_destroy(again);
  }
}

void check_chunk(const LoadInput *input, Script *script) {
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

void check_code_data(const LoadInput *input, Script *script) {
  uint64_t seed = input->size_bytes;
  for (uint32_t i = 0; i < script->function_count; i++) {
    if (random_below(&seed, 2)) function_ensure_bytecode(script->functions[i]);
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

typedef struct Pieces {
  SourceStream stream;
  LoadInput rest;
  uint32_t largest_bytes;
  uint64_t seed;
} Pieces;

static size_t read_piece(SourceStream *stream, char *bytes, size_t capacity_bytes) {
  Pieces *pieces = CONTAINER_OF(stream, Pieces, stream);
  size_t count = 1 + random_below(&pieces->seed, pieces->largest_bytes);
  count = MINIMUM(count, MINIMUM(capacity_bytes, pieces->rest.size_bytes));
  memcpy(bytes, pieces->rest.bytes, count);
  pieces->rest.bytes += count;
  pieces->rest.size_bytes -= count;
  return count;
}

void assert_streams_alike(const LoadInput *input, uint32_t largest_bytes) {
  Pieces pieces = {{read_piece}, *input, largest_bytes, input->size_bytes};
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
