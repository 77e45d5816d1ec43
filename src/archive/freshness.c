// Only a comparison of content shows that a file is the archived one. But a process that makes many
// states need not repeat it. The first check leaves a *stamp* of each file: its inode, and its
// change time, which unlike the modification time cannot be set. Later checks only compare the
// stamps, and see that each place that was searched before the file is still empty.
#include "archive/freshness.h"

#include <time.h>
#include <unistd.h>

#include "archive/absences.h"
#include "archive/module_file.h"
#include "base/counters.h"
#include "model/runtime.h"

// File systems round times, by up to two seconds. A file that changed so lately could change again
// and keep its time.
enum { SETTLING_SECONDS = 2 };

// All zeros where there is no file. The path follows it, with a zero byte.
typedef struct FileStamp {
  uint64_t device;
  uint64_t inode;
  struct timespec changed;
} FileStamp;

typedef struct FreshnessCheck {
  ByteBuffer stamps;  // after the two search paths, each with a zero byte
  size_t paths_bytes;
  bool is_repeatable;  // the stamps are enough
  Absences absences;
} FreshnessCheck;

static FileStamp stamp_of(const struct stat *status) {
  return (FileStamp){status->st_dev, status->st_ino, status->st_ctim};
}

static void append(FreshnessCheck *check, const void *bytes, size_t size_bytes) {
  if (!byte_buffer_append(&check->stamps, bytes, size_bytes)) check->is_repeatable = false;
}

static void add_stamp(FreshnessCheck *check, FileStamp stamp, const char *path) {
  append(check, &stamp, sizeof stamp);
  append(check, path, strlen(path) + 1);
}

// Returns whether the file could be opened, as `require` asks. `*source` is set if it is the same.
static bool compare_file(Archive *archive, const ModuleRecord *record, const char *path,
                         Bytes *source, struct stat *status) {
  int file = module_open_file(path);
  if (file < 0) return false;
  Bytes archived = archive_read_part(archive, record, PART_SOURCE);
  if (archived.start && module_file_equals(file, archived, status)) *source = archived;
  close(file);
  return true;
}

Bytes freshness_match_file(Archive *archive, const ModuleRecord *record, const char *path) {
  Bytes source = {0};
  compare_file(archive, record, path, &source, &(struct stat){0});
  return source;
}

Bytes freshness_of_module(Archive *archive, const ModuleRecord *record, const char *templates,
                          char path[static PATH_MAX]) {
  const char *name = archive_read_part(archive, record, PART_NAME).start;
  const char *archived_path = archive_read_part(archive, record, PART_PATH).start;
  Bytes source = {0};
  if (!name || !archived_path) return source;
  Absences absences;
  absences_start(&absences, false);
  while (module_next_candidate(&templates, name, path)) {
    if (absences_prove(&absences, path, archived_path) != NOT_ABSENT) continue;
    if (compare_file(archive, record, path, &source, &(struct stat){0})) break;
  }
  return source;
}

// ---- The full check ----

// A file that is there but cannot be read ends this search, though not that of `require`. The heap
// then counts as stale, which is safe.
static bool search(FreshnessCheck *check, const char *templates, const char *name,
                   const char *archived_path, char *path) {
  while (module_next_candidate(&templates, name, path)) {
    Absence absence = absences_prove(&check->absences, path, archived_path);
    if (absence == NOT_ABSENT) return true;
    if (absence == NEWLY_ABSENT) add_stamp(check, (FileStamp){0}, path);
  }
  return false;
}

static bool is_same_module(FreshnessCheck *check, Archive *archive, const char *templates,
                           const char *name) {
  const ModuleRecord *record = archive_find(archive, name);
  const char *archived_path = record ? archive_read_part(archive, record, PART_PATH).start : NULL;
  char path[PATH_MAX];
  if (!archived_path || !search(check, templates, name, archived_path, path) ||
      strcmp(path, archived_path) != 0) {
    return false;
  }
  Bytes source = {0};
  struct stat status;
  time_t now = time(NULL);
  if (!compare_file(archive, record, path, &source, &status) || !source.start) return false;
  if (status.st_ctim.tv_sec + SETTLING_SECONDS >= now) check->is_repeatable = false;
  add_stamp(check, stamp_of(&status), path);
  return true;
}

static bool compare_all(FreshnessCheck *check, Archive *archive, const ArchivedHeap *heap,
                        const char *source_templates, const char *native_templates) {
  counter_increment(COUNTER_ARCHIVE_HEAP_CHECKS);
  absences_start(&check->absences, true);
  char path[PATH_MAX];
  FOR_EACH_SEARCH(step, heap) {
    const char *name = archived_text(heap, step->a);
    if (step->kind == HEAP_STEP_MODULE ? !is_same_module(check, archive, source_templates, name)
                                       : search(check, source_templates, name, "", path)) {
      return false;
    }
    if (step->kind == HEAP_STEP_ABSENT && search(check, native_templates, name, "", path)) {
      return false;
    }
  }
  return true;
}

// ---- The repeated check ----

static bool stamps_agree(const char *at, const char *end) {
  while (at < end) {
    const char *path = at + sizeof(FileStamp);
    struct stat status;
    FileStamp now = stat(path, &status) == 0 ? stamp_of(&status) : (FileStamp){0};
    if (memcmp(at, &now, sizeof now) != 0) return false;
    at = path + strlen(path) + 1;
  }
  return true;
}

// It works on a copy, so that threads do not wait for each other's system calls.
static bool is_unchanged(Archive *archive, const FreshnessCheck *check) {
  ByteBuffer known = {0};
  runtime_lock(LOCK_ARCHIVES);
  bool has_copy = byte_buffer_append(&known, archive->stamps.bytes, archive->stamps.size_bytes);
  runtime_unlock(LOCK_ARCHIVES);
  size_t paths_bytes = check->paths_bytes;
  bool agrees = has_copy && known.bytes && known.size_bytes >= paths_bytes &&
                memcmp(known.bytes, check->stamps.bytes, paths_bytes) == 0 &&
                stamps_agree(known.bytes + paths_bytes, known.bytes + known.size_bytes);
  byte_buffer_free(&known);
  return agrees;
}

bool freshness_of_heap(Archive *archive, const ArchivedHeap *heap, const char *source_templates,
                       const char *native_templates) {
  FreshnessCheck check = {.is_repeatable = true};
  append(&check, source_templates, strlen(source_templates) + 1);
  append(&check, native_templates, strlen(native_templates) + 1);
  check.paths_bytes = check.stamps.size_bytes;
  bool is_fresh = check.is_repeatable && is_unchanged(archive, &check);
  if (!is_fresh) {
    is_fresh = compare_all(&check, archive, heap, source_templates, native_templates);
    if (is_fresh && check.is_repeatable) {
      runtime_lock(LOCK_ARCHIVES);
      ByteBuffer replaced = archive->stamps;
      archive->stamps = check.stamps;
      runtime_unlock(LOCK_ARCHIVES);
      check.stamps = replaced;
    }
  }
  byte_buffer_free(&check.stamps);
  return is_fresh;
}
