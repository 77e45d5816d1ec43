// Finds a function's warm code, and the functions of this process that its job names.
#include "archive/module_script.h"
#include "archive/warm.h"
#include "archive/warm_format.h"
#include "jit/encoding/encoding.h"
#include "model/runtime.h"
#include "vm/jit/stored_job.h"

// This record, and each script in it, is set once by whichever thread comes first, and lasts for
// ever.
typedef struct WarmCode {
  const WarmHeader *header;
  Script *scripts[];  // for each module, with a count
} WarmCode;

static WarmCode *warm_code_of(Archive *archive) {
  WarmCode *warm = LOAD_ACQUIRE(archive->warm_code);
  if (warm || !archive->header->warm_directory.size_bytes) return warm;
  const WarmHeader *header = (const WarmHeader *)archive_read_warm_directory(archive).start;
  if (!header) return NULL;
  size_t size_bytes = sizeof *warm + header->module_count * sizeof(Script *);
  if (!(warm = memory_allocate(MEMORY_CODE, size_bytes))) return NULL;
  warm->header = header;
  if (!COMPARE_EXCHANGE(archive->warm_code, NULL, warm)) memory_free(MEMORY_CODE, warm, size_bytes);
  return LOAD_ACQUIRE(archive->warm_code);
}

static void attach(WarmCode *warm, uint32_t number, Script *script) {
  const WarmModule *module = &warm_modules(warm->header)[number];
  const ScriptSource *source = &script->source;
  if (LOAD_ACQUIRE(warm->scripts[number]) ||
      module->chunk_checksum != archive_checksum(source->bytes, source->length)) {
    return;
  }
  if (!COMPARE_EXCHANGE(warm->scripts[number], NULL, script)) return;
  owner_retain(&script->owner);
  const WarmEntry *entries = warm_entries(warm->header) + module->first_entry;
  for (uint32_t i = 0; i < module->entry_count; i++) {
    if (entries[i].loop_pc != CODE_WHOLE_FUNCTION) continue;
    STORE_RELAXED(script->functions[entries[i].function_index]->tiering.hotness, HOTNESS_WARM);
  }
}

void warm_attach(Archive *archive, const char *name, Script *script) {
  if (runtime.options.jit == JIT_OFF || !archive_is_of_this_build(archive)) return;
  WarmCode *warm = warm_code_of(archive);
  for (uint32_t i = 0; warm && i < warm->header->module_count; i++) {
    if (strcmp(name, warm_name(warm->header, &warm_modules(warm->header)[i])) == 0) {
      attach(warm, i, script);
    }
  }
}

// ---- Binding ----

// A callee's module that the program has not required yet is loaded now. The cache gives the
// program the same script later.
static FunctionInfo *find_function(Archive *archive, WarmFunction function) {
  WarmCode *warm = LOAD_ACQUIRE(archive->warm_code);
  if (!LOAD_ACQUIRE(warm->scripts[function.module])) {
    const WarmModule *module = &warm_modules(warm->header)[function.module];
    Script *loaded = script_from_archive(archive, warm_name(warm->header, module));
    if (loaded) owner_release(&loaded->owner);
  }
  const Script *script = LOAD_ACQUIRE(warm->scripts[function.module]);
  return script ? script->functions[function.index] : NULL;
}

static bool bind_functions(Arena *arena, Archive *archive, const char *at, const Job *job,
                           JobBindings *bindings) {
  for (int i = 0; i < job->functions.count; i++, at += sizeof(WarmFunction)) {
    WarmFunction function;
    memcpy(&function, at, sizeof function);
    FunctionInfo *info = find_function(archive, function);
    if (!info) return false;
    VECTOR_PUSH(arena, bindings->functions, info);
  }
  return true;
}

static const WarmEntry *find_entry(const WarmCode *warm, const FunctionInfo *info,
                                   int32_t loop_pc) {
  for (uint32_t number = 0; number < warm->header->module_count; number++) {
    if (LOAD_ACQUIRE(warm->scripts[number]) != info->script) continue;
    const WarmModule *module = &warm_modules(warm->header)[number];
    const WarmEntry *entries = warm_entries(warm->header) + module->first_entry;
    for (const WarmEntry *entry = entries; entry < entries + module->entry_count; entry++) {
      if (entry->function_index == info->index && entry->loop_pc == loop_pc) return entry;
    }
  }
  return NULL;
}

bool warm_find_code(Arena *arena, FunctionInfo *info, int32_t loop_pc, Job *job,
                    JobBindings *bindings, Output *output) {
  Archive *archive = LOAD_ACQUIRE(runtime.archives.list);
  for (; archive; archive = LOAD_ACQUIRE(archive->next)) {
    const WarmCode *warm = archive_fault(archive) ? NULL : LOAD_ACQUIRE(archive->warm_code);
    const WarmEntry *entry = warm ? find_entry(warm, info, loop_pc) : NULL;
    const char *at = entry ? archive_read_warm_data(archive, entry->data).start : NULL;
    if (!at) continue;
    WarmSizes sizes;
    memcpy(&sizes, at, sizeof sizes);
    const char *job_bytes = at + sizeof sizes, *output_bytes = job_bytes + sizes.job_bytes;
    at = output_bytes + sizes.output_bytes;
    return !job_decode_to_fit(arena, job_bytes, sizes.job_bytes, job) &&
           !output_decode(arena, output_bytes, sizes.output_bytes, job, output) &&
           bind_functions(arena, archive, at, job, bindings) &&
           stored_job_adopt(arena, job, bindings);
  }
  return false;
}
