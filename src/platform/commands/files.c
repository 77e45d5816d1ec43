#include "platform/commands/files.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

int file_create_unique(char *path) { return mkostemp(path, O_CLOEXEC); }

bool file_create_in_memory(const char *label, char path[static MEMORY_FILE_PATH_BYTES]) {
  int descriptor = memfd_create(label, MFD_CLOEXEC);
  if (descriptor < 0) return false;
  snprintf(path, MEMORY_FILE_PATH_BYTES, "/proc/%d/fd/%d", (int)getpid(), descriptor);
  return true;
}

int folder_open_working(void) { return open(".", O_PATH | O_CLOEXEC); }

// A folder that is being walked. A link that leads back to one of these is not followed.
typedef struct OpenFolder {
  const struct OpenFolder *outer;
  struct stat status;
} OpenFolder;

static bool is_open(const OpenFolder *folder, const struct stat *status) {
  for (; folder; folder = folder->outer) {
    if (folder->status.st_dev == status->st_dev && folder->status.st_ino == status->st_ino) break;
  }
  return folder != NULL;
}

static int is_inside(const struct dirent *entry) {
  return strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0;
}

// alphasort() would go by the locale.
static int compare_entries(const struct dirent **a, const struct dirent **b) {
  return strcmp((*a)->d_name, (*b)->d_name);
}

static bool has_suffix(const char *name, const char *suffix) {
  size_t length = strlen(name), suffix_length = strlen(suffix);
  return length >= suffix_length && strcmp(name + length - suffix_length, suffix) == 0;
}

static void walk(const char *path, const OpenFolder *folder, const FolderVisitor *visitor);

static void visit(const char *path, const struct dirent *entry, const OpenFolder *outer,
                  const FolderVisitor *visitor) {
  bool may_be_folder = entry->d_type == DT_DIR || entry->d_type == DT_UNKNOWN;
  if (!may_be_folder && has_suffix(entry->d_name, visitor->likely_suffix)) {
    return visitor->on_file(visitor->context, path);
  }
  OpenFolder inner = {outer};
  if (stat(path, &inner.status) != 0) {
    // A link that leads nowhere is no error.
    int error = errno;
    if (lstat(path, &inner.status) != 0) visitor->on_error(visitor->context, path, error);
  } else if (S_ISREG(inner.status.st_mode)) {
    visitor->on_file(visitor->context, path);
  } else if (S_ISDIR(inner.status.st_mode) && !is_open(outer, &inner.status)) {
    walk(path, &inner, visitor);
  }
}

static void walk(const char *path, const OpenFolder *folder, const FolderVisitor *visitor) {
  struct dirent **entries;
  int count = scandir(path, &entries, is_inside, compare_entries);
  if (count < 0) return visitor->on_error(visitor->context, path, errno);
  const char *separator = has_suffix(path, "/") ? "" : "/";
  for (int i = 0; i < count; i++) {
    char *inner_path;
    if (asprintf(&inner_path, "%s%s%s", path, separator, entries[i]->d_name) < 0) {
      visitor->on_error(visitor->context, path, ENOMEM);
    } else {
      visit(inner_path, entries[i], folder, visitor);
      free(inner_path);
    }
    free(entries[i]);
  }
  free(entries);
}

void folder_walk(const char *folder, const FolderVisitor *visitor) {
  OpenFolder root = {NULL};
  if (stat(folder, &root.status) != 0) return visitor->on_error(visitor->context, folder, errno);
  walk(folder, &root, visitor);
}
