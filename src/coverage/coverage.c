// Keeps every text that has been loaded from a file, with its plan, until the process exits. A text
// is known by its path and a hash, so loading it again adds nothing, even after its script has been
// freed.
#include "coverage/coverage.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/hash.h"
#include "base/memory.h"
#include "base/named_path.h"
#include "base/word_map.h"
#include "coverage/tracefile.h"
#include "front/compile.h"
#include "model/runtime.h"
#include "platform/cancellation.h"

// A process may load new texts for ever, so none is added once those that it has take this much.
enum { KEPT_LIMIT_BYTES = 256 << 20 };

// Under LOCK_COVERAGE. A plan never changes once a script has it, and is read with no lock.
typedef struct Coverage {
  Sheets sheets;
  CoveredText *newest;
  Arena arena;     // for the texts, their plans and the map
  Allowance kept;  // which only measures the arena
  bool is_full;    // there is no room for another text, in probes or in bytes
  WordMap texts;   // from a hash of a path and a text, and the text's length
  Probe next_probe;
  char folder[PATH_MAX];  // the one that was current at the start, for the tracefile
} Coverage;

static bool is_wanted(void) { return *runtime.options.coverage; }

// ---- The tracefile ----

// False if it is too long.
static bool find_tracefile_path(char path[static PATH_MAX]) {
  const char *name = runtime.options.coverage;
  size_t start = *name == '/' ? 0 : strlen(runtime.coverage->folder);
  memcpy(path, runtime.coverage->folder, start);
  return named_path_expand(name, path + start, PATH_MAX - start);
}

// False out of memory. A jump may undo changes to the locals of the function that called _setjmp(),
// so the arena is the caller's.
static NOINLINE bool write_in_arena(Arena *arena, FILE *out) {
  jmp_buf on_exhausted;
  arena->on_exhausted = &on_exhausted;
  bool is_written = _setjmp(on_exhausted) == 0;
  if (is_written) tracefile_write(arena, runtime.coverage->newest, &runtime.coverage->sheets, out);
  arena->on_exhausted = NULL;
  return is_written;
}

// Returns 0, or the number of an error.
static int write_tracefile(const char *path) {
  FILE *out = fopen(path, "we");
  if (!out) return errno;
  Arena arena = {0};
  int error = !write_in_arena(&arena, out) ? ENOMEM : ferror(out) ? errno : 0;
  arena_release(&arena);
  return fclose(out) == 0 ? error : errno;
}

static void report_at_exit(void) {
  WITHOUT_CANCELLATION;
  runtime_lock(LOCK_COVERAGE);
  char path[PATH_MAX];
  bool has_path = find_tracefile_path(path);
  int error = has_path ? write_tracefile(path) : ENAMETOOLONG;
  runtime_unlock(LOCK_COVERAGE);
  const char *name = has_path ? path : runtime.options.coverage;
  if (error) fprintf(stderr, "coverage: cannot write %s: %s\n", name, strerror(error));
  if (counter_value(COUNTER_COVERAGE_SKIPPED))
    fputs("coverage: there was too much code, and some has not been counted\n", stderr);
}

// ---- The process ----

// With a slash at its end. It is empty if the system cannot tell.
static void find_current_folder(char folder[static PATH_MAX]) {
  size_t length = getcwd(folder, PATH_MAX - 1) ? strlen(folder) : 0;
  if (length && folder[length - 1] != '/') folder[length++] = '/';
  folder[length] = 0;
}

// NULL out of memory.
static Coverage *open_coverage(void) {
  if (runtime.coverage) return runtime.coverage;
  Coverage *coverage = runtime.coverage = memory_allocate(MEMORY_SCRATCH, sizeof *coverage);
  if (!coverage) return NULL;
  coverage->kept.limit_bytes = SIZE_MAX;
  coverage->arena.allowance = &coverage->kept;
  coverage->next_probe = NO_PROBE + 1;
  find_current_folder(coverage->folder);
  OR_RELAXED(runtime.observers, OBSERVER_COVERAGE);
  atexit(report_at_exit);
  return coverage;
}

bool coverage_add_isolate(Isolate *isolate) {
  if (!is_wanted()) return true;
  runtime_lock(LOCK_COVERAGE);
  Coverage *coverage = open_coverage();
  isolate->probe_counts = coverage ? sheets_take(&coverage->sheets) : NULL;
  runtime_unlock(LOCK_COVERAGE);
  return isolate->probe_counts != NULL;
}

void coverage_remove_isolate(const Isolate *isolate) {
  if (!isolate->probe_counts) return;
  runtime_lock(LOCK_COVERAGE);
  sheets_give_back(&runtime.coverage->sheets, isolate->probe_counts);
  runtime_unlock(LOCK_COVERAGE);
}

// A child with a file of its own must not report its parent's counts again. One that will overwrite
// its parent's file, as a daemon does, must.
void coverage_continue_in_child(void) {
  Coverage *coverage = runtime.coverage;
  if (coverage && named_path_has_process_id(runtime.options.coverage))
    sheets_clear(&coverage->sheets, coverage->next_probe);
}

void coverage_close(void) {
  if (runtime.coverage) sheets_unmap(&runtime.coverage->sheets);
}

// ---- Scripts ----

// One absolute path for all the names of a file. A file that is not there keeps the name it has.
static void find_source_path(const char *name, char path[static 2 * PATH_MAX]) {
  int host_errno = errno;
  if (!realpath(name, path)) {
    *path = 0;
    if (*name != '/') find_current_folder(path);
    snprintf(path + strlen(path), PATH_MAX, "%s", name);
  }
  errno = host_errno;
  tracefile_make_printable(path);
}

typedef enum { HAS_LINES, LACKS_LINES, LACKS_MEMORY } Readiness;

// A binary chunk may have been stripped in part.
static Readiness compile_all(const Script *script) {
  for (uint32_t i = 0; i < script->function_count; i++) {
    const Bytecode *bytecode = function_ensure_bytecode(script->functions[i]);
    if (!bytecode) return LACKS_MEMORY;
    if (!bytecode->lines) return LACKS_LINES;
  }
  return HAS_LINES;
}

// NULL if there are too few probes left for it.
static CoveredText *plan_text(Coverage *coverage, const Script *script, const char *path) {
  Arena *arena = &coverage->arena;
  CoveredText *text = ARENA_NEW(arena, CoveredText, 1);
  text->path = arena_copy(arena, path, strlen(path) + 1);
  text->plan = coverage_plan_make(arena, script, coverage->next_probe);
  return (Probe)text->plan.meanings.count <= PROBE_LIMIT - coverage->next_probe ? text : NULL;
}

// Out of memory it returns false, or jumps as the coverage's arena does.
static NOINLINE bool add(Coverage *coverage, Script *script, const char *path) {
  const ScriptSource *source = &script->source;
  uint64_t hash = hash_bytes(source->bytes, source->length, hash_bytes(path, strlen(path), 0));
  CoveredText *text = (CoveredText *)word_map_get(&coverage->texts, hash, source->length);
  if (!text && !coverage->is_full) {
    Readiness readiness = compile_all(script);
    if (readiness != HAS_LINES) return readiness == LACKS_LINES;
    text = plan_text(coverage, script, path);
    if (text) {
      *word_map_place(&coverage->arena, &coverage->texts, hash, source->length) = (uintptr_t)text;
      coverage->next_probe += (Probe)text->plan.meanings.count;
      text->older = coverage->newest;
      coverage->newest = text;
      counter_increment(COUNTER_COVERAGE_TEXTS);
    }
    coverage->is_full = !text || coverage->kept.used_bytes >= KEPT_LIMIT_BYTES;
  }
  if (text) {
    script->probe_tables = text->plan.tables;
  } else {
    counter_increment(COUNTER_COVERAGE_SKIPPED);
  }
  return true;
}

static NOINLINE bool add_in_arena(Coverage *coverage, Script *script, const char *path) {
  jmp_buf on_exhausted;
  coverage->arena.on_exhausted = &on_exhausted;
  bool is_added = _setjmp(on_exhausted) == 0 && add(coverage, script, path);
  coverage->arena.on_exhausted = NULL;
  return is_added;
}

// It is apart from its caller so that a load with no coverage needs no C stack for the path.
static NOINLINE bool add_script_of_file(Script *script, const char *name) {
  char path[2 * PATH_MAX];
  find_source_path(name, path);
  runtime_lock(LOCK_COVERAGE);
  Coverage *coverage = open_coverage();
  bool is_added = coverage && add_in_arena(coverage, script, path);
  runtime_unlock(LOCK_COVERAGE);
  return is_added;
}

bool coverage_add_script(Script *script) {
  const String *name = script->chunk_name;
  if (!is_wanted() || !name || name->bytes[0] != '@') return true;
  return add_script_of_file(script, name->bytes + 1);
}
