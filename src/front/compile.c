// The ways into the front end for text: loading a whole script, and getting bytecode for one of its
// functions later. Each wraps its work in a load job (load_job.h).
#include "front/compile.h"

#include <fenv.h>

#include "base/counters.h"
#include "front/parser.h"
#include "front/stored_bytecode.h"
#include "model/retirement.h"

// A stream's size is not known beforehand, so its script is given the memory for a text of this
// size. Hosts stream only long texts.
enum { EXPECTED_STREAM_BYTES = 64 << 10 };

static void load_source(LoadJob *job, void *stream) {
  const LoadInput *input = job->input;
  load_job_check_size(job, input->size_bytes);
  load_job_charge(job, input->size_bytes);
  Script *script = job->result.script =
      load_job_require(job, script_create(stream ? EXPECTED_STREAM_BYTES : input->size_bytes));
  if (!stream) load_job_require(job, script_set_source(script, input->bytes, input->size_bytes));
  load_job_require(job, script_set_chunk_name(script, input->chunk_name));
  Bytecode *bytecode = parse_script(job, script, stream);
  script->functions[0]->bytecode = bytecode;
  script_complete(script);
}

LoadResult compile_source(const LoadInput *input) { return load_job_run(input, load_source, NULL); }

LoadResult compile_stream(const LoadInput *input, SourceStream *stream) {
  return load_job_run(input, load_source, stream);
}

static void refuse_mode(LoadJob *job, void *unused) {
  (void)unused;
  const LoadInput *input = job->input;
  load_job_fail(job, "attempt to load a %s chunk (mode is '%s')",
                chunk_is_binary(input->bytes, input->size_bytes) ? "binary" : "text", input->mode);
}

LoadResult load_refuse_mode(const LoadInput *input) {
  return load_job_run(input, refuse_mode, NULL);
}

typedef struct LazyCompilation {
  FunctionInfo *info;
  Bytecode *bytecode;
} LazyCompilation;

static void compile_function(LoadJob *job, void *context) {
  LazyCompilation *request = context;
  Script *script = request->info->script;
  if (!script->stored_data) {
    request->bytecode = parse_again(job, request->info);
    return;
  }
  ByteReader reader = reader_create(job, script->stored_data, script->stored_bytes);
  reader.script = script;
  read_bytes(&reader, request->info->source.stored_offset);
  request->bytecode = stored_bytecode_read(&reader, request->info);
  counter_increment(COUNTER_ARCHIVE_FUNCTIONS);
}

Bytecode *function_compile(FunctionInfo *info, Allowance *allowance) {
  assert(!info->script->is_binary);
  LazyCompilation request = {info, NULL};
  // Reading a numeral such as 1e999 raises an exception. That belongs to the load, and since then
  // the host may have cleared the flags or unmasked the traps.
  fenv_t environment;
  feholdexcept(&environment);
  LoadResult result =
      load_job_run(&(LoadInput){.allowance = allowance}, compile_function, &request);
  fesetenv(&environment);
  assert(result.status != LOAD_INVALID);
  load_result_free_message(&result);
  return request.bytecode;
}

// Threads that want the same function each compile it. The results are alike, and the first stays.
Bytecode *function_ensure_bytecode_within(FunctionInfo *info, Allowance *allowance) {
  Bytecode *existing = function_revive(info);
  if (existing) return existing;
  Bytecode *made = function_compile(info, allowance);
  if (!made) return NULL;
  if (!function_adopt(info, made)) return function_revive(info);
  counter_increment(COUNTER_BYTECODE_LAZY);
  return made;
}
