#include "archiver/compiling.h"

#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "apolune.h"
#include "archive/module_file.h"
#include "archive/use.h"
#include "archiver/bundling.h"
#include "archiver/requirements.h"
#include "archiver/writing.h"
#include "cache/code_data.h"
#include "front/load_job.h"
#include "front/verify.h"
#include "model/runtime.h"
#include "platform/commands/shared_objects.h"
#include "platform/text.h"
#include "vm/errors.h"

// ---- One module ----

static void fail(Module *module, char *reason) {
  module->error = module->list ? text_format("%s:%zu: %s", module->list, module->line, reason)
                               : text_format("%s", reason);
  free(reason);
}

// For a module that is not written in Lua.
static bool find_for_bundle(const Build *build, Module *module) {
  const char *name = module_name(module);
  char path[PATH_MAX];
  if (bundling_find_library(build, name, path)) {
    buffer_add_text(&module->parts[PART_PATH], path);
    return true;
  }
  module->is_native = bundling_is_built_in(name);
  module->is_absent = !module->is_native;
  if (module->is_absent) {
    fail(module, text_format("module '%s' not found along LUA_PATH or LUA_CPATH", name));
  }
  return false;
}

static bool find(const Build *build, Module *module) {
  if (module->parts[PART_PATH].bytes) return true;
  const char *name = module_name(module);
  char path[PATH_MAX];
  if (module_search(build->source_templates, name, path)) {
    buffer_add_text(&module->parts[PART_PATH], path);
    return true;
  }
  if (build->is_bundle) return find_for_bundle(build, module);
  bool is_native =
      module_search(build->native_templates, name, path) || strcmp(name, APOLUNE_MODULE_NAME) == 0;
  module->is_native = is_native && module->is_init;
  if (module->is_native) return false;
  fail(module, text_format("module '%s' %s", name,
                           is_native ? "is written in C, so only --init can take it"
                                     : "not found along LUA_PATH"));
  return false;
}

// Messages shorten a long file name, which an editor could then not open.
static void fail_to_load(Module *module, const LoadInput *input, const char *message) {
  char short_name[LUA_IDSIZE];
  chunk_short_name(input->chunk_name, strlen(input->chunk_name), short_name);
  size_t length = strlen(short_name);
  bool has_name = strncmp(message, short_name, length) == 0;
  module->error =
      text_format("%s%s", has_name ? input->chunk_name + 1 : "", message + (has_name ? length : 0));
}

static bool accept(Module *module, const LoadInput *input, LoadResult result) {
  if (result.status == LOAD_OUT_OF_MEMORY) out_of_memory();
  if (result.status == LOAD_INVALID) fail_to_load(module, input, result.message);
  load_result_free_message(&result);
  if (result.script) owner_release(&result.script->owner);
  return result.status == LOAD_OK;
}

// A process that uses the code does not verify it again.
static void verify(LoadJob *job, void *context) {
  const Script *script = context;
  for (uint32_t i = 0; i < script->function_count; i++) {
    const FunctionInfo *info = script->functions[i];
    const Arena before = job->arena;
    const char *fault = bytecode_verify(&job->arena, info, info->bytecode);
    if (fault)
      load_job_fail(job, "%s:%d: bad bytecode: %s", job->input->chunk_name + 1, info->first_line,
                    fault);
    arena_reuse(&job->arena, &before);
  }
}

// A script that has stored bytecode is never parsed, but the cache and the compile server still
// know it by its text. So the text that stands in for a source differs wherever the sources do. It
// is not valid Lua, so that it can never run in the module's place.
static void leave_source_out(Module *module, Script *script) {
  XXH128_hash_t digest = XXH3_128bits(script->source.bytes, script->source.length);
  char *text = text_format("source left out: %016" PRIx64 "%016" PRIx64, (uint64_t)digest.high64,
                           (uint64_t)digest.low64);
  ByteBuffer *source = &module->parts[PART_SOURCE];
  source->size_bytes = 0;
  buffer_add(source, text, strlen(text));
  script->source = (ScriptSource){source->bytes, (uint32_t)source->size_bytes};
  free(text);
  for (uint32_t i = 0; i < script->function_count; i++) {
    script->functions[i]->source.start = script->functions[i]->source.end = 0;
  }
}

static void compile(const Build *build, Module *module) {
  Bytes chunk = module_chunk(bytes_of_buffer(&module->parts[PART_SOURCE]));
  module->chunk_checksum = archive_checksum(chunk.start, chunk.size_bytes);
  char chunk_name[PATH_MAX + 1];
  snprintf(chunk_name, sizeof chunk_name, "@%s", module->parts[PART_PATH].bytes);
  LoadInput input = {chunk.start, chunk.size_bytes, chunk_name,
                     NULL,        C_DEPTH_LIMIT,    .is_eager = true};
  bool is_binary = chunk_is_binary(chunk.start, chunk.size_bytes);
  LoadResult result = is_binary ? chunk_read(&input) : compile_source(&input);
  if (result.script && build->is_bundle) {
    requirements_scan(result.script, module_name(module), &module->requirements);
  }
  if (result.script && !is_binary &&
      accept(module, &input, load_job_run(&input, verify, result.script))) {
    if (build->bundle.omits_sources) leave_source_out(module, result.script);
    module->parts[PART_CODE] = code_data_write(result.script);
    if (!module->parts[PART_CODE].bytes) out_of_memory();
  }
  accept(module, &input, result);
}

void compile_module(const Build *build, Module *module) {
  if (!find(build, module)) return;
  const char *path = module->parts[PART_PATH].bytes;
  int error = module_read_file(path, &module->parts[PART_SOURCE]);
  if (error) {
    fail(module, text_format("cannot read %s: %s", path, text_of_error(error)));
    return;
  }
  Bytes content = bytes_of_buffer(&module->parts[PART_SOURCE]);
  module->is_library =
      build->is_bundle && shared_object_has_signature(content.start, content.size_bytes);
  if (!module->is_library) {
    compile(build, module);
  } else if (strcmp(module_name(module), ARCHIVE_MAIN_SCRIPT) == 0) {
    fail(module, text_format("%s: the main script must be written in Lua", path));
  } else {
    SharedObject object;
    const char *fault = shared_object_read(&object, content.start, content.size_bytes);
    if (fault) fail(module, text_format("%s: %s", path, fault));
  }
  for (int part = 0; part < PART_COUNT; part++) module_checksum_part(module, part);
}

// ---- All of them ----

typedef struct Work {
  Build *build;
  size_t next;           // the first module that no thread has taken; atomic
  pthread_mutex_t lock;  // guards the rest, and each module's `is_compiled`
  size_t written_count;
  bool is_writing;
} Work;

// Modules are written in the order of the list, so the bytes do not depend on timing. No thread
// waits for its turn: whichever is writing takes all that are ready.
static void hand_in(Work *work, Module *module) {
  Module *modules = build_modules(work->build);
  size_t count = build_count(work->build);
  pthread_mutex_lock(&work->lock);
  module->is_compiled = true;
  while (!work->is_writing && work->written_count < count &&
         modules[work->written_count].is_compiled) {
    Module *ready = &modules[work->written_count++];
    work->is_writing = true;
    pthread_mutex_unlock(&work->lock);
    writing_add_module(work->build, ready);
    pthread_mutex_lock(&work->lock);
    work->is_writing = false;
  }
  pthread_mutex_unlock(&work->lock);
}

static void compile_until_done(Work *work, bool shows_progress) {
  size_t count = build_count(work->build), shown_percent = SIZE_MAX;
  for (size_t index; (index = ADD_RELAXED(work->next, 1) - 1) < count;) {
    if (shows_progress && index * 100 / count != shown_percent) {
      shown_percent = index * 100 / count;
      fprintf(stderr, "\rcompiling %zu of %zu modules", index + 1, count);
    }
    Module *module = &build_modules(work->build)[index];
    compile_module(work->build, module);
    hand_in(work, module);
  }
  if (shows_progress) fputs("\r\033[K", stderr);
}

static void *help(void *work) {
  compile_until_done(work, false);
  return NULL;
}

// The calling thread is one of the workers. Those that cannot start only make it take longer.
static void share_work(Build *build) {
  Work work = {.build = build, .lock = PTHREAD_MUTEX_INITIALIZER};
  size_t wanted_count = MINIMUM(build->thread_count, build_count(build));
  ByteBuffer helpers = {0};
  build->thread_count = 1;
  for (pthread_t helper; build->thread_count < wanted_count; build->thread_count++) {
    if (pthread_create(&helper, NULL, help, &work) != 0) break;
    buffer_add(&helpers, &helper, sizeof helper);
  }
  compile_until_done(&work, isatty(STDERR_FILENO));
  for (size_t i = 0; i + 1 < build->thread_count; i++) {
    pthread_join(((pthread_t *)helpers.bytes)[i], NULL);
  }
  byte_buffer_free(&helpers);
}

static int compare_positions(const void *first, const void *second) {
  const Module *a = first, *b = second;
  return (a->position > b->position) - (a->position < b->position);
}

static void report_errors(const Build *build) {
  Module *modules = build_modules(build);
  qsort(modules, build_count(build), sizeof *modules, compare_positions);
  for (size_t i = 0; i < build_count(build); i++) {
    if (modules[i].error) complain("%s", modules[i].error);
  }
}

bool compile_all(Build *build) {
  // These scripts are only written out. The threads would wait for each other to make their atoms
  // and ids.
  runtime.command.only_stores_scripts = true;
  share_work(build);
  runtime.command.only_stores_scripts = false;
  writing_pause(build);

  Module *modules = build_modules(build);
  size_t kept_count = 0;
  bool has_errors = false;
  for (size_t i = 0; i < build_count(build); i++) {
    has_errors |= modules[i].error != NULL;
    if (modules[i].is_native) {
      module_free(&modules[i]);
    } else if (kept_count++ != i) {
      modules[kept_count - 1] = modules[i];
    }
  }
  build->modules.size_bytes = kept_count * sizeof *modules;
  if (has_errors) report_errors(build);
  return !has_errors;
}
