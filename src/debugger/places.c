#include "debugger/places.h"

#include <stdlib.h>
#include <sys/stat.h>

#include "front/compile.h"

// A name says that it is a file's by starting with '@'. But hosts that read a file themselves, such
// as lighttpd, often leave that out. Any other name is believed if the file has the chunk's size.
bool script_find_file(const Script *script, char path[static PATH_MAX]) {
  if (!script->chunk_name || script->chunk_name->bytes == script->source.bytes) return false;
  const char *name = script->chunk_name->bytes;
  if (!realpath(name + (*name == '@' || *name == '='), path)) return false;
  struct stat status;
  return *name == '@' || (stat(path, &status) == 0 && S_ISREG(status.st_mode) &&
                          status.st_size == script->source.length);
}

static bool ends_before(const FunctionInfo *info, int32_t line) {
  return info->first_line && info->last_line < line;
}

// The least line from `line` on that has an instruction, or INT32_MAX.
static int32_t next_line_of(const Bytecode *bytecode, int32_t line) {
  int32_t least = INT32_MAX;
  for (uint32_t pc = 0; bytecode && bytecode->lines && pc < bytecode->length; pc++) {
    if (bytecode->lines[pc] >= line && instruction_is_announced(bytecode->code, pc)) {
      least = MINIMUM(least, bytecode->lines[pc]);
    }
  }
  return least;
}

// Functions are in source order, so those that enclose the line come first and rule out the rest.
int32_t script_next_line_with_code(Script *script, int32_t line) {
  int32_t least = INT32_MAX;
  for (uint32_t i = 0; i < script->function_count; i++) {
    FunctionInfo *info = script->functions[i];
    if (ends_before(info, line) || info->first_line > least) continue;
    int32_t next = next_line_of(function_ensure_bytecode(info), line);
    least = MINIMUM(least, next);
  }
  return least == INT32_MAX ? 0 : least;
}

bool function_has_line(const FunctionInfo *info, int32_t line) {
  return info->first_line <= line && !ends_before(info, line) &&
         next_line_of(LOAD_ACQUIRE(info->bytecode), line) == line;
}

bool chunk_name_suggests(const char *chunk_name, const char *path) {
  if (*chunk_name++ != '@') return false;
  while (strncmp(chunk_name, "./", 2) == 0) chunk_name += 2;
  size_t length = strlen(chunk_name), path_length = strlen(path);
  if (length > path_length || strcmp(path + path_length - length, chunk_name) != 0) return false;
  return length == path_length || (*chunk_name != '/' && path[path_length - length - 1] == '/');
}
