#include "adapter/sources.h"

#include <stdlib.h>

#include "archive/module_file.h"
#include "debugger/places.h"
#include "front/compile.h"
#include "vm/errors.h"

static json_t *spellings;  // by real path

void sources_resolve(const char *path, char real_path[static PATH_MAX]) {
  if (!realpath(path, real_path)) snprintf(real_path, PATH_MAX, "%s", path);
  if (!spellings) spellings = json_object();
  if (*path == '/') json_object_set_new_nocheck(spellings, real_path, json_string(path));
}

// NULL if the client cannot open the script as a file.
static json_t *client_path(PacketText real_path, PacketText chunk_name) {
  const char *known;
  json_t *spelling;
  json_object_foreach(spellings, known, spelling) {
    if (real_path.length ? strcmp(known, real_path.bytes) == 0
                         : chunk_name_suggests(chunk_name.bytes, known)) {
      return json_incref(spelling);
    }
  }
  // This gives NULL for a path that is not UTF-8.
  return real_path.length ? json_string(real_path.bytes) : NULL;
}

json_t *sources_describe(uint32_t script_id, PacketText real_path, PacketText chunk_name) {
  json_t *path = client_path(real_path, chunk_name);
  if (path) {
    const char *slash = strrchr(json_string_value(path), '/');
    return json_pack("{s:s*, s:o}", "name", slash ? slash + 1 : NULL, "path", path);
  }
  size_t mark_bytes = *chunk_name.bytes == '@';
  return json_pack("{s:o, s:I}", "name",
                   text_of_bytes(chunk_name.bytes + mark_bytes, chunk_name.length - mark_bytes),
                   "sourceReference", (json_int_t)script_id);
}

Script *sources_compile(const char *path) {
  ByteBuffer file = {0};
  LoadResult result = {0};
  if (module_read_file(path, &file) == 0) {
    Bytes chunk = module_chunk((Bytes){file.bytes ? file.bytes : "", file.size_bytes});
    result = compile_source(&(LoadInput){chunk.start, chunk.size_bytes, "=", "t", C_DEPTH_LIMIT});
  }
  byte_buffer_free(&file);
  load_result_free_message(&result);
  return result.script;
}
