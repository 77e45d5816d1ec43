// What must hold for any program, checked on all of our test scripts.
#include "support/properties.h"
#include "cache/code_data.h"

#include "support/random.h"

static void check_lazy(const LoadInput *input, Script *script) {
  (void)input;
  assert_non_null(script->functions[0]->bytecode);
  for (uint32_t i = 1; i < script->function_count; i++) assert_null(script->functions[i]->bytecode);
}

static void loading_generates_only_the_top_level(void **state) {
  (void)state;
  for_each_test_script(check_lazy);
}

static void the_verifier_accepts_what_we_generate(void **state) {
  (void)state;
  for_each_test_script(check_verified);
}

static void compiling_again_gives_the_same_bytes(void **state) {
  (void)state;
  for_each_test_script(check_rebuilt);
}

static void a_binary_chunk_gives_back_the_same_instructions(void **state) {
  (void)state;
  for_each_test_script(check_chunk);
}

static void code_data_gives_back_the_same_script(void **state) {
  (void)state;
  for_each_test_script(check_code_data);
}

// Every function is generated in the first pass, and later read from where the data lies.
static void check_archived(const LoadInput *input, Script *script) {
  LoadInput eager_input = *input;
  eager_input.is_eager = true;
  Script *eager = compile_source(&eager_input).script;
  ByteBuffer written = code_data_write(eager);
  Script *read = code_data_read((CodeData){written.bytes, written.size_bytes, true}, input).script;
  assert_ptr_equal(script_set_source(read, input->bytes, input->size_bytes), input->bytes);
  script_complete(read);
  for (uint32_t i = script->function_count; i-- > 0;) {
    assert_null(read->functions[i]->bytecode);
    const Bytecode *parsed = function_ensure_bytecode(script->functions[i]);
    const Bytecode *stored = function_ensure_bytecode(read->functions[i]);
    assert_in_range((const char *)stored->code - written.bytes, 0, written.size_bytes);
    assert_int_equal(stored->length, parsed->length);
    assert_memory_equal(stored->code, parsed->code, parsed->length * sizeof *parsed->code);
  }
  assert_same_dump(script, read);
  owner_release(&read->owner);
  owner_release(&eager->owner);
  byte_buffer_free(&written);
}

static void archived_code_is_what_parsing_gives(void **state) {
  (void)state;
  for_each_test_script(check_archived);
}

static void check_streamed(const LoadInput *input, Script *script) {
  (void)script;
  assert_streams_alike(input, 1);
  assert_streams_alike(input, 3000);
  LoadInput cut = *input;
  cut.size_bytes = random_below(&(uint64_t){input->size_bytes}, input->size_bytes);
  assert_streams_alike(&cut, 50);
}

static void text_in_pieces_compiles_as_it_does_whole(void **state) {
  (void)state;
  for_each_test_script(check_streamed);
  // The buffer for what has arrived must grow twice.
  static char long_text[40000] = "return '";
  memset(long_text + 8, 'x', sizeof long_text - 10);
  long_text[sizeof long_text - 2] = '\'';
  LoadInput long_input = input_of(long_text, "=long");
  assert_streams_alike(&long_input, 3000);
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
      cmocka_unit_test(archived_code_is_what_parsing_gives),
      cmocka_unit_test(text_in_pieces_compiles_as_it_does_whole),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
