#include "front/compile.h"

#include "base/counters.h"
#include "front/parser.h"

// Offsets and line numbers have 32 bits.
enum { SOURCE_LIMIT_BYTES = INT32_MAX - 1 };

static String *make_chunk_name(Script *script, const char *name) {
  size_t length = strlen(name);
  // `load` names a string after itself.
  String *source = script->source;
  if (length == source->length && !memcmp(name, source->bytes, length)) return source;
  return script_string(script, name, length, string_hash_bytes(name, length));
}

static void load_source(LoadJob *job, void *unused) {
  (void)unused;
  const LoadInput *input = job->input;
  if (input->size_bytes > SOURCE_LIMIT_BYTES) {
    load_job_fail(job, "chunk is too large (limit is %d bytes)", SOURCE_LIMIT_BYTES);
  }
  const char *text = input->size_bytes ? input->bytes : "";
  Script *script = job->result.script =
      load_job_require(job, script_create(text, input->size_bytes));
  script->chunk_name = load_job_require(job, make_chunk_name(script, input->chunk_name));
  Bytecode *bytecode = parse_script(job, script);
  script->functions[0]->bytecode = bytecode;
  script_complete(script);
}

LoadResult compile_source(const LoadInput *input) { return load_job_run(input, load_source, NULL); }

// Threads that want the same function each compile it. The results are alike, and the first stays.
static void compile_function(LoadJob *job, void *function) {
  FunctionInfo *info = function;
  Bytecode *bytecode = parse_again(job, info);
  if (COMPARE_EXCHANGE(info->bytecode, NULL, bytecode)) {
    counter_increment(COUNTER_BYTECODE_LAZY);
  } else {
    bytecode_destroy(bytecode);
  }
}

Bytecode *function_ensure_bytecode(FunctionInfo *info) {
  if (UNLIKELY(!LOAD_ACQUIRE(info->bytecode))) {
    LoadResult result = load_job_run(NULL, compile_function, info);
    assert(result.status != LOAD_INVALID);
    load_result_free_message(&result);
  }
  return LOAD_ACQUIRE(info->bytecode);
}
