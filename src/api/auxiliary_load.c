// Loading chunks from memory and from files.
#include <errno.h>
#include <sys/stat.h>

#include "api/auxiliary.h"
#include "api/load.h"
#include "front/compile.h"

// Input that has not been handed to the loader yet.
typedef struct UnreadInput {
  const char *bytes;
  size_t length;
} UnreadInput;

static const char *take_pending(lua_State *L, void *data, size_t *length) {
  (void)L;
  UnreadInput *pending = data;
  *length = pending->length;
  pending->length = 0;
  return *length ? pending->bytes : NULL;
}

int luaL_loadbufferx(lua_State *L, const char *bytes, size_t length, const char *chunk_name,
                     const char *mode) {
  if (!chunk_is_binary(bytes, length)) return api_load_text(L, bytes, length, chunk_name, mode);
  return lua_load(L, take_pending, &(UnreadInput){bytes, length}, chunk_name, mode);
}

int luaL_loadstring(lua_State *L, const char *text) {
  return luaL_loadbufferx(L, text, strlen(text), text, NULL);
}

// ---- Files ----

enum { FILE_BLOCK_BYTES = 16 * 1024 };

typedef struct ChunkFile {
  FILE *stream;
  UnreadInput pending;
  int read_error;  // errno
  char block[FILE_BLOCK_BYTES];
} ChunkFile;

// False once the file has no more.
static bool have_input(ChunkFile *file) {
  // Reading a terminal again after its end would wait for more.
  if (file->pending.length == 0 && !feof(file->stream) && !file->read_error) {
    file->pending =
        (UnreadInput){file->block, fread(file->block, 1, FILE_BLOCK_BYTES, file->stream)};
    if (ferror(file->stream)) file->read_error = errno;
  }
  return file->pending.length > 0;
}

static bool skip_prefix(ChunkFile *file, const char *prefix) {
  size_t length = strlen(prefix);
  if (!have_input(file) || file->pending.length < length) return false;
  if (memcmp(file->pending.bytes, prefix, length) != 0) return false;
  file->pending.bytes += length;
  file->pending.length -= length;
  return true;
}

// Skips a byte order mark and a first line that starts with '#'.
static void skip_preamble(ChunkFile *file) {
  skip_prefix(file, "\xEF\xBB\xBF");
  if (!skip_prefix(file, "#")) return;

  UnreadInput *rest = &file->pending;
  while (have_input(file) && *rest->bytes != '\n')
    *rest = (UnreadInput){rest->bytes + 1, rest->length - 1};
  if (rest->length == 0) return;

  // Source keeps the newline, so that its lines keep their numbers; a binary chunk cannot.
  int next = rest->length > 1 ? rest->bytes[1] : ungetc(getc(file->stream), file->stream);
  if (next == LUA_SIGNATURE[0]) skip_prefix(file, "\n");
}

static const char *take_from_file(lua_State *L, void *data, size_t *length) {
  ChunkFile *file = data;
  have_input(file);
  return take_pending(L, &file->pending, length);
}

// Most files end within their first block, and need no system call for this.
static bool is_too_large(ChunkFile *file) {
  struct stat status;
  return have_input(file) && !feof(file->stream) && fstat(fileno(file->stream), &status) == 0 &&
         status.st_size > CHUNK_LIMIT_BYTES;
}

int luaL_loadfilex(lua_State *L, const char *path, const char *mode) {
  const char *chunk_name = path ? lua_pushfstring(L, "@%s", path) : lua_pushliteral(L, "=stdin");
  const char *shown_name = chunk_name + 1;
  int status = LUA_ERRFILE;

  ChunkFile file;
  file.stream = path ? fopen(path, "re") : stdin;
  file.pending.length = 0;
  file.read_error = 0;
  if (file.stream) {
    // The block is buffer enough, and another costs a system call.
    if (path) (void)setvbuf(file.stream, NULL, _IONBF, 0);
    if (is_too_large(&file)) file.read_error = EFBIG;
    skip_preamble(&file);
    status = lua_load(L, take_from_file, &file, chunk_name, mode);
    if (path) fclose(file.stream);
  } else {
    lua_pushfstring(L, "cannot open %s: %s", shown_name, strerror(errno));
  }

  if (file.read_error) {
    lua_pop(L, 1);
    lua_pushfstring(L, "cannot read %s: %s", shown_name, strerror(file.read_error));
    status = LUA_ERRFILE;
  }
  lua_replace(L, -2);
  return status;
}
