#include "archive/module_file.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "lua.h"

enum { BLOCK_BYTES = 16 << 10 };

// False if the name is too long for any file to have.
static bool fill_template(const char *start, const char *end, const char *module, char *path) {
  size_t length = 0, module_length = strlen(module);
  for (; start < end; start++) {
    bool is_mark = *start == LUA_PATH_MARK[0];
    if (length + (is_mark ? module_length : 1) >= PATH_MAX) return false;
    if (!is_mark) path[length++] = *start;
    for (size_t i = 0; is_mark && i < module_length; i++) {
      path[length++] = (char)(module[i] == '.' ? LUA_DIRSEP[0] : module[i]);
    }
  }
  path[length] = 0;
  return true;
}

bool module_next_candidate(const char **templates, const char *module, char path[static PATH_MAX]) {
  while (**templates) {
    const char *start = *templates, *end = start + strcspn(start, LUA_PATH_SEP);
    *templates = end + (*end != 0);
    if (fill_template(start, end, module, path)) return true;
  }
  return false;
}

bool module_search(const char *templates, const char *module, char path[static PATH_MAX]) {
  while (module_next_candidate(&templates, module, path)) {
    if (faccessat(AT_FDCWD, path, R_OK, AT_EACCESS) == 0) return true;
  }
  return false;
}

int module_open_file(const char *path) { return open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK); }

static ssize_t read_block(int file, char block[static BLOCK_BYTES]) {
  ssize_t result;
  do {
    result = read(file, block, BLOCK_BYTES);
  } while (result < 0 && errno == EINTR);
  return result;
}

// Each read asks for more than should be left, so the last one shows that the file has not grown.
bool module_file_equals(int file, Bytes expected, struct stat *status) {
  if (fstat(file, status) != 0 || !S_ISREG(status->st_mode) ||
      (size_t)status->st_size != expected.size_bytes) {
    return false;
  }
  for (char block[BLOCK_BYTES];;) {
    ssize_t result = read_block(file, block);
    size_t size_bytes = (size_t)result;
    if (result <= 0) return result == 0 && !expected.size_bytes;
    if (size_bytes > expected.size_bytes || memcmp(block, expected.start, size_bytes) != 0)
      return false;
    expected = (Bytes){expected.start + size_bytes, expected.size_bytes - size_bytes};
    if (!expected.size_bytes && size_bytes < sizeof block) return true;
  }
}

static int read_to_end(int file, ByteBuffer *content) {
  struct stat status;
  if (fstat(file, &status) != 0) return errno;
  if (!S_ISREG(status.st_mode)) return S_ISDIR(status.st_mode) ? EISDIR : EINVAL;
  for (char block[BLOCK_BYTES];;) {
    ssize_t size_bytes = read_block(file, block);
    if (size_bytes <= 0) return size_bytes ? errno : 0;
    if (!byte_buffer_append(content, block, (size_t)size_bytes)) return ENOMEM;
  }
}

int module_read_file(const char *path, ByteBuffer *content) {
  int file = module_open_file(path);
  if (file < 0) return errno;
  int error = read_to_end(file, content);
  close(file);
  return error;
}

Bytes module_chunk(Bytes file) {
  const char *start = file.start, *end = start + file.size_bytes;
  if (file.size_bytes >= 3 && memcmp(start, "\xEF\xBB\xBF", 3) == 0) start += 3;
  if (start < end && *start == '#') {
    while (start < end && *start != '\n') start++;
    // Source keeps the newline, so that its lines keep their numbers; a binary chunk cannot.
    if (end - start > 1 && start[1] == LUA_SIGNATURE[0]) start++;
  }
  return (Bytes){start, (size_t)(end - start)};
}
