// The whole graph is made before any of it is written. So a file that is slow, or a pipe that is
// full, holds up no patch of a shared table.
#include "module/heap_snapshot/heap_snapshot.h"

#include <errno.h>

#include "apolune.h"
#include "heap/readers.h"
#include "lib/library.h"
#include "module/heap_snapshot/format.h"
#include "platform/cancellation.h"

// A jump may undo changes to the locals of the function that set it, so this one has none that
// last.
static NOINLINE bool build_in_arena(Arena *arena, lua_State *L, HeapGraph *graph) {
  if (_setjmp(*arena->on_exhausted)) return false;
  heap_graph_build(arena, L, graph);
  return true;
}

static bool build(Arena *arena, lua_State *L, HeapGraph *graph) {
  READING(L->isolate);
  return build_in_arena(arena, L, graph);
}

static int write_file(const HeapGraph *graph, const char *path) {
  FILE *file = fopen(path, "we");
  if (!file) return errno;
  int error = heap_graph_write(graph, file) ? 0 : errno;
  return fclose(file) != 0 && !error ? errno : error;
}

int apolune_heapsnapshot(lua_State *L, const char *path) {
  WITHOUT_CANCELLATION;
  jmp_buf on_exhausted;
  Arena arena = {.on_exhausted = &on_exhausted};
  HeapGraph graph = {0};
  int error = build(&arena, L, &graph) ? write_file(&graph, path) : ENOMEM;
  arena_release(&arena);
  return error;
}

int module_heapsnapshot(lua_State *L) {
  const char *path = check_string(L, 1)->bytes;
  int error = apolune_heapsnapshot(L, path);
  errno = error;
  return luaL_fileresult(L, !error, path);
}
