#include "vm/jit/tools/tool_file.h"

#include <fcntl.h>
#include <unistd.h>

bool tool_file_is_open(const ToolFile *file) {
  struct stat status;
  return file->was_opened && fstat(file->descriptor, &status) == 0 &&
         status.st_dev == file->identity.st_dev && status.st_ino == file->identity.st_ino;
}

bool tool_file_open(ToolFile *file, const char *path) {
  file->descriptor = open(path, O_RDWR | O_CREAT | O_APPEND | O_NOFOLLOW | O_CLOEXEC, 0600);
  file->was_opened = file->descriptor >= 0 && fstat(file->descriptor, &file->identity) == 0;
  return file->was_opened;
}

void tool_file_close(ToolFile *file) {
  if (tool_file_is_open(file)) close(file->descriptor);
  file->was_opened = false;
}
