// Each function that has machine code when a training run ends is compiled once more, so that what
// is stored has seen all the feedback of the run.
#include <fcntl.h>
#include <stdlib.h>
#include <sys/uio.h>
#include <unistd.h>

#include "archive/warm.h"
#include "archive/warm_format.h"
#include "base/build_identity.h"
#include "base/word_map.h"
#include "jit/compiler.h"
#include "jit/encoding/encoding.h"
#include "model/retirement.h"
#include "model/runtime.h"

// The list is add-only, newest first, and each item is released after its contents.
typedef struct TrainedModule {
  struct TrainedModule *next;
  Script *script;
  char name[];
} TrainedModule;

typedef struct Recorder {
  Arena arena;
  Arena job_arena;
  jmp_buf on_exhausted;
  JobBindings bindings;
  WordMap numbers;  // from a script to the number of its module plus one
  VECTOR(const TrainedModule *) trained;
  VECTOR(WarmModule) modules;
  VECTOR(WarmEntry) entries;
  ByteBuffer names;
  ByteBuffer data;
  ByteBuffer whole;
} Recorder;

static void put(Recorder *recorder, ByteBuffer *buffer, const void *bytes, size_t size_bytes) {
  if (!byte_buffer_append(buffer, bytes, size_bytes)) {
    _longjmp(recorder->on_exhausted, ARENA_EXHAUSTED);
  }
}

static uintptr_t *number_of(Recorder *recorder, const Script *script) {
  return word_map_place(&recorder->arena, &recorder->numbers, (uintptr_t)script, 0);
}

// A script that is not a module cannot be found again, so neither can code that has inlined from
// it.
static void add_entry(Recorder *recorder, FunctionInfo *info, int32_t loop_pc) {
  Arena *arena = &recorder->job_arena;
  const JobBindings *bindings = &recorder->bindings;
  Job job = {.loop_pc = loop_pc};
  Output output = {0};
  job_describe(arena, info, &job, &recorder->bindings);
  WarmFunction *functions = ARENA_NEW(arena, WarmFunction, job.functions.count);
  for (int i = 0; i < job.functions.count; i++) {
    const FunctionInfo *named = bindings->functions.items[i];
    uintptr_t *number = number_of(recorder, named->script);
    if (!*number) *number = UINTPTR_MAX;
    if (*number == UINTPTR_MAX) return;
    functions[i] = (WarmFunction){(uint32_t)*number - 1, named->index};
  }
  if (!compile_job(arena, &job, &output, NULL)) return;

  Encoding encoding = {0};
  job_encode(arena, &job, &encoding);
  WarmSizes sizes = {.job_bytes = (uint32_t)encoding.bytes.count};
  output_encode(arena, &output, &encoding);
  sizes.output_bytes = (uint32_t)encoding.bytes.count - sizes.job_bytes;
  ByteBuffer *data = &recorder->data;
  size_t start = data->size_bytes;
  put(recorder, data, &sizes, sizeof sizes);
  put(recorder, data, encoding.bytes.items, (size_t)encoding.bytes.count);
  put(recorder, data, functions, (size_t)job.functions.count * sizeof *functions);
  size_t size_bytes = data->size_bytes - start;
  Extent extent = {start, size_bytes, archive_checksum(data->bytes + start, size_bytes)};
  VECTOR_PUSH(&recorder->arena, recorder->entries, {info->index, loop_pc, extent});
}

static void end_job(Recorder *recorder) {
  job_release(&recorder->bindings);
  arena_release(&recorder->job_arena);
}

static void add_function(Recorder *recorder, FunctionInfo *info) {
  const Code *newest = LOAD_ACQUIRE(info->tiering.code);
  const Bytecode *bytecode = function_revive(info);
  // A short run can end before the compiler has come to a function.
  if (!newest && LOAD_RELAXED(info->tiering.is_queued) && bytecode->length <= JOB_LENGTH_LIMIT) {
    add_entry(recorder, info, CODE_WHOLE_FUNCTION);
    end_job(recorder);
  }
  for (const Code *code = newest; code; code = code->older) {
    const Code *first = newest;
    while (first->loop_pc != code->loop_pc) first = first->older;
    if (first != code) continue;
    add_entry(recorder, info, code->loop_pc);
    end_job(recorder);
  }
}

static void add_modules(Recorder *recorder) {
  const TrainedModule *trained = LOAD_ACQUIRE(runtime.archives.trained_modules);
  for (; trained; trained = trained->next) {
    if (*number_of(recorder, trained->script)) continue;
    VECTOR_PUSH(&recorder->arena, recorder->trained, trained);
    *number_of(recorder, trained->script) = (uintptr_t)recorder->trained.count;
  }
  for (int i = 0; i < recorder->trained.count; i++) {
    trained = recorder->trained.items[i];
    const Script *script = trained->script;
    WarmModule module = {
        .chunk_checksum = archive_checksum(script->source.bytes, script->source.length),
        .name_offset = (uint32_t)recorder->names.size_bytes,
        .first_entry = (uint32_t)recorder->entries.count};
    put(recorder, &recorder->names, trained->name, strlen(trained->name) + 1);
    for (uint32_t index = 0; index < script->function_count; index++) {
      add_function(recorder, script->functions[index]);
    }
    module.entry_count = (uint32_t)recorder->entries.count - module.first_entry;
    VECTOR_PUSH(&recorder->arena, recorder->modules, module);
  }
}

// The recording is appended by a single write, so the processes of a run can share the file.
static void write_recording(Recorder *recorder) {
  WarmHeader header = {.build = build_identity,
                       .module_count = (uint32_t)recorder->modules.count,
                       .entry_count = (uint32_t)recorder->entries.count};
  struct iovec parts[] = {{&header, sizeof header},
                          {recorder->modules.items, header.module_count * sizeof(WarmModule)},
                          {recorder->entries.items, header.entry_count * sizeof(WarmEntry)},
                          {recorder->names.bytes, recorder->names.size_bytes},
                          {recorder->data.bytes, recorder->data.size_bytes}};
  for (size_t i = 0; i < COUNT_OF(parts); i++) header.size_bytes += parts[i].iov_len;
  header.directory_bytes = header.size_bytes - recorder->data.size_bytes;
  for (uint32_t i = 0; i < header.entry_count; i++) {
    recorder->entries.items[i].data.offset += header.directory_bytes;
  }
  ByteBuffer *whole = &recorder->whole;
  for (size_t i = 0; i < COUNT_OF(parts); i++)
    put(recorder, whole, parts[i].iov_base, parts[i].iov_len);
  ((WarmHeader *)whole->bytes)->checksum = warm_checksum(whole->bytes, whole->size_bytes);
  const char *path = runtime.options.archive_record_code;
  int file = open(path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0666);
  if (file < 0 || write(file, whole->bytes, whole->size_bytes) != (ssize_t)whole->size_bytes)
    perror(path);
  if (file >= 0) close(file);
}

// This is a function of its own because a longjmp may undo changes to the locals of the function
// that called _setjmp(), and the recorder must keep them.
static NOINLINE void record_in_arenas(Recorder *recorder) {
  recorder->arena.on_exhausted = recorder->job_arena.on_exhausted = &recorder->on_exhausted;
  if (_setjmp(recorder->on_exhausted)) return;
  add_modules(recorder);
  if (recorder->entries.count) write_recording(recorder);
}

static void record_at_exit(void) {
  Recorder recorder = {0};
  record_in_arenas(&recorder);
  end_job(&recorder);
  arena_release(&recorder.arena);
  byte_buffer_free(&recorder.names);
  byte_buffer_free(&recorder.data);
  byte_buffer_free(&recorder.whole);
}

void warm_record_module(const char *name, Script *script) {
  size_t name_bytes = strlen(name) + 1;
  TrainedModule *module = memory_allocate(MEMORY_SCRIPTS, sizeof *module + name_bytes);
  if (!module) return;
  owner_retain(&script->owner);
  module->script = script;
  memcpy(module->name, name, name_bytes);
  do {
    module->next = LOAD_ACQUIRE(runtime.archives.trained_modules);
  } while (!COMPARE_EXCHANGE(runtime.archives.trained_modules, module->next, module));
  if (!module->next) atexit(record_at_exit);
}
