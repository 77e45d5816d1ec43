// Keeps the text of the map in memory, and appends each new line to the file. The process is the
// host's, so this leaves `errno` as it was.
#include "vm/jit/tools/perf_map.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "base/memory.h"
#include "model/runtime.h"
#include "vm/jit/tools/tool_file.h"

enum { LINE_BYTES = 256 };

// Under LOCK_NATIVE_TOOLS.
typedef struct PerfMap {
  char *text;  // every line so far, those of this process's ancestors included
  size_t size_bytes;
  size_t capacity_bytes;
  size_t written_bytes;  // of the text, to this process's file
  ToolFile file;
} PerfMap;

// It appends, because another compiler in this process may write to the same file.
static bool open_file(PerfMap *map) {
  char path[32];
  snprintf(path, sizeof path, "/tmp/perf-%d.map", (int)getpid());
  return tool_file_open(&map->file, path);
}

static void write_new_lines(PerfMap *map) {
  int host_errno = errno;
  if (tool_file_is_open(&map->file) || open_file(map)) {
    ssize_t count = write(map->file.descriptor, map->text + map->written_bytes,
                          map->size_bytes - map->written_bytes);
    if (count > 0) map->written_bytes += (size_t)count;
  }
  errno = host_errno;
}

// The child has only one thread, so it needs no lock.
void perf_map_continue_in_child(void) {
  PerfMap *map = runtime.jit.perf_map;
  if (!map) return;
  tool_file_close(&map->file);
  map->written_bytes = 0;
  write_new_lines(map);
}

static PerfMap *find_map(void) {
  if (!runtime.jit.perf_map) runtime.jit.perf_map = memory_allocate(MEMORY_CODE, sizeof(PerfMap));
  return runtime.jit.perf_map;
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

void perf_map_add(uintptr_t address, uint32_t size_bytes, const char *name) {
  runtime_lock(LOCK_NATIVE_TOOLS);
  PerfMap *map = find_map();
  if (map && make_room_for_line(map)) {
    map->size_bytes += (size_t)snprintf(map->text + map->size_bytes, LINE_BYTES,
                                        "%" PRIxPTR " %x %.216s\n", address, size_bytes, name);
    write_new_lines(map);
  }
  runtime_unlock(LOCK_NATIVE_TOOLS);
}

void perf_map_close(void) {
  if (runtime.jit.perf_map) tool_file_close(&runtime.jit.perf_map->file);
}
