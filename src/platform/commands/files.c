#include "platform/commands/files.h"

#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

int file_create_unique(char *path) { return mkostemp(path, O_CLOEXEC); }

bool file_create_in_memory(const char *label, char path[static MEMORY_FILE_PATH_BYTES]) {
  int descriptor = memfd_create(label, MFD_CLOEXEC);
  if (descriptor < 0) return false;
  snprintf(path, MEMORY_FILE_PATH_BYTES, "/proc/%d/fd/%d", (int)getpid(), descriptor);
  return true;
}

int folder_open_working(void) { return open(".", O_PATH | O_CLOEXEC); }

static int compare_entries(const FTSENT **a, const FTSENT **b) {
  return strcmp((*a)->fts_name, (*b)->fts_name);
}

static bool has_suffix(const FTSENT *entry, const char *suffix) {
  size_t length = strlen(suffix);
  return entry->fts_namelen >= length &&
         memcmp(entry->fts_name + entry->fts_namelen - length, suffix, length) == 0;
}

static void visit(FTS *walk, FTSENT *entry, const FolderVisitor *visitor) {
  int kind = entry->fts_info;
  if (kind == FTS_DNR || kind == FTS_ERR || kind == FTS_NS) {
    visitor->on_error(visitor->context, entry->fts_path, entry->fts_errno);
  } else if (kind == FTS_F && entry->fts_level == FTS_ROOTLEVEL) {
    visitor->on_error(visitor->context, entry->fts_path, ENOTDIR);
  } else if (kind == FTS_F || (kind == FTS_NSOK && has_suffix(entry, visitor->likely_suffix))) {
    visitor->on_file(visitor->context, entry->fts_path);
  } else if (kind == FTS_NSOK || kind == FTS_SL) {
    // It may be a link to a folder, so it comes again when the walk has looked at it.
    fts_set(walk, entry, kind == FTS_SL ? FTS_FOLLOW : FTS_AGAIN);
  }
}

void folder_walk(const char *folder, const FolderVisitor *visitor) {
  char *roots[] = {(char *)folder, NULL};
  FTS *walk =
      fts_open(roots, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOSTAT | FTS_NOCHDIR, compare_entries);
  if (!walk) return visitor->on_error(visitor->context, folder, errno);
  for (FTSENT *entry; (entry = fts_read(walk));) visit(walk, entry, visitor);
  fts_close(walk);
}
