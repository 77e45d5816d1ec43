// Keeps the text of the map in memory, and appends each new line to the file. The process is the
// host's, so this leaves `errno` as it was, and does not trust its descriptor to stay open.
#include "vm/jit/perf_map.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"
#include "model/runtime.h"

enum { LINE_BYTES = 256 };

// Under LOCK_PERF_MAP.
typedef struct PerfMap {
  char *text;  // every line so far, those of this process's ancestors included
  size_t size_bytes;
  size_t capacity_bytes;
  size_t written_bytes;  // of the text, to this process's file
  // The file stays open, since a server's worker gives up the right to open it just after fork().
  int descriptor;  // or -1
  struct stat identity;
} PerfMap;

// A host may close every descriptor, as daemons do, and the number may then name another file. So
// the file is recognised by its inode.
static bool is_open(const PerfMap *map) {
  struct stat status;
  return map->descriptor >= 0 && fstat(map->descriptor, &status) == 0 &&
         status.st_dev == map->identity.st_dev && status.st_ino == map->identity.st_ino;
}

static void close_file(PerfMap *map) {
  if (is_open(map)) close(map->descriptor);
  map->descriptor = -1;
}

// It appends, because another compiler in this process may write to the same file.
static bool open_file(PerfMap *map) {
  char path[32];
  snprintf(path, sizeof path, "/tmp/perf-%d.map", (int)getpid());
  map->descriptor = open(path, O_WRONLY | O_CREAT | O_APPEND | O_NOFOLLOW | O_CLOEXEC, 0600);
  return map->descriptor >= 0 && fstat(map->descriptor, &map->identity) == 0;
}

static void write_new_lines(PerfMap *map) {
  int host_errno = errno;
  if (is_open(map) || open_file(map)) {
    ssize_t count = write(map->descriptor, map->text + map->written_bytes,
                          map->size_bytes - map->written_bytes);
    if (count > 0) map->written_bytes += (size_t)count;
  }
  errno = host_errno;
}

// The child has only one thread, so it needs no lock.
void perf_map_continue_in_child(void) {
  PerfMap *map = runtime.jit.perf_map;
  if (!map) return;
  close_file(map);
  map->written_bytes = 0;
  write_new_lines(map);
}

static PerfMap *find_map(void) {
  if (runtime.jit.perf_map) return runtime.jit.perf_map;
  PerfMap *map = memory_allocate(MEMORY_CODE, sizeof *map);
  if (!map) return NULL;
  map->descriptor = -1;
  return runtime.jit.perf_map = map;
}

static bool make_room_for_line(PerfMap *map) {
  if (map->capacity_bytes - map->size_bytes >= LINE_BYTES) return true;
  size_t capacity_bytes = 2 * map->capacity_bytes + LINE_BYTES;
  char *text = memory_resize(MEMORY_CODE, map->text, map->capacity_bytes, capacity_bytes);
  if (!text) return false;
  map->text = text;
  map->capacity_bytes = capacity_bytes;
  return true;
}

void perf_map_add(uintptr_t address, uint32_t size_bytes, const char *kind, const char *name) {
  runtime_lock(LOCK_PERF_MAP);
  PerfMap *map = find_map();
  if (map && make_room_for_line(map)) {
    map->size_bytes +=
        (size_t)snprintf(map->text + map->size_bytes, LINE_BYTES, "%" PRIxPTR " %x %.16s %.200s\n",
                         address, size_bytes, kind, name);
    write_new_lines(map);
  }
  runtime_unlock(LOCK_PERF_MAP);
}

void perf_map_close(void) {
  if (runtime.jit.perf_map) close_file(runtime.jit.perf_map);
}
