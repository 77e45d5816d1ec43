// A file that is appended to for the life of the process, for a tool to read. It stays open, since
// a server's worker gives up the right to open it just after fork(). But the process is the host's,
// which may close every descriptor, as daemons do, and the number may then name another file. So
// the file is recognised by its inode.
#pragma once

#include <sys/stat.h>

#include "base/attributes.h"

// All zeros is a file that is closed.
typedef struct ToolFile {
  bool was_opened;
  int descriptor;
  struct stat identity;
} ToolFile;

bool tool_file_is_open(const ToolFile *file);

// Opens it for reading and appending, and makes it if need be.
bool tool_file_open(ToolFile *file, const char *path) MUST_CHECK;

void tool_file_close(ToolFile *file);
