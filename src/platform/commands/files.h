// What the archiver does with files and folders beyond POSIX. A function that returns a descriptor
// returns -1 on failure, with errno set. Programs that we run inherit none of them.
#pragma once

#include "platform/hints.h"

// Like mkstemp(): creates a file, and replaces the XXXXXX at the end of `path` to name it.
int file_create_unique(char *path);

enum { MEMORY_FILE_PATH_BYTES = 48 };

// Creates a file that is in no folder, and so is gone however this process ends. Until then this
// process and its children can open it by `path`. `label` is only for tools to show.
bool file_create_in_memory(const char *label, char path[static MEMORY_FILE_PATH_BYTES]) MUST_CHECK;

// A descriptor of the working folder, for unlinkat() and the like. The folder need not be readable.
int folder_open_working(void);

typedef struct FolderVisitor {
  // Whatever has a name that ends thus is taken for a file without a look, which saves a system
  // call for each. Other files are visited too.
  const char *likely_suffix;
  void (*on_file)(void *context, const char *path);
  void (*on_error)(void *context, const char *path, int error);
  void *context;
} FolderVisitor;

// Visits every file under `folder`, in the order of their names, and follows symbolic links. Each
// path starts with `folder`. The walk goes on after an error.
void folder_walk(const char *folder, const FolderVisitor *visitor);
