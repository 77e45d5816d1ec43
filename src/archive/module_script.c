#include "archive/module_script.h"

#include "archive/module_file.h"
#include "archive/warm.h"
#include "cache/load.h"
#include "vm/errors.h"

Script *script_from_chunk(const char *chunk_name, Bytes chunk, Bytes code) {
  CachedLoad load = {.input = {chunk.start, chunk.size_bytes, chunk_name, NULL, C_DEPTH_LIMIT},
                     .data = archived_code(code),
                     .uses_cache = true};
  LoadResult result = cached_load_run(&load);
  load_result_free_message(&result);
  return result.script;
}

Script *script_from_archive(Archive *archive, const char *name) {
  const ModuleRecord *record = archive_find(archive, name);
  if (!record) return NULL;
  Bytes path = archive_read_part(archive, record, PART_PATH);
  Bytes source = archive_read_part(archive, record, PART_SOURCE);
  Bytes code = archive_read_part(archive, record, PART_CODE);
  if (!path.start || !source.start || !code.start) return NULL;
  char chunk_name[PATH_MAX + 1];
  snprintf(chunk_name, sizeof chunk_name, "@%s", path.start);
  Script *script = script_from_chunk(chunk_name, module_chunk(source), code);
  if (script) warm_attach(archive, name, script);
  return script;
}
