#include "archive/use.h"

#include <fcntl.h>
#include <unistd.h>

#include "api/load.h"
#include "apolune.h"
#include "archive/freshness.h"
#include "archive/heap_clone.h"
#include "archive/module_file.h"
#include "archive/module_script.h"
#include "archive/warm.h"
#include "base/counters.h"
#include "lib/allowed_modules.h"
#include "lib/library.h"

// ---- The list ----

// The caller holds LOCK_ARCHIVES.
static void append(Archive *archive, int flags) {
  archive->flags = flags;
  Archive **end = &runtime.archives.list;
  while (*end) end = &(*end)->next;
  STORE_RELEASE(*end, archive);
}

void archives_add(Archive *archive, int flags) {
  runtime_lock(LOCK_ARCHIVES);
  append(archive, flags);
  runtime_unlock(LOCK_ARCHIVES);
}

const char *apolune_openarchive(const char *path, int flags) {
  Archive *archive = runtime_start() ? archive_open(path) : NULL;
  if (!archive) return "not enough memory";
  const char *fault = archive->fault;
  if (fault) {
    counter_increment(COUNTER_ARCHIVE_REFUSED);
    archive_close(archive);
    return fault;
  }
  archives_add(archive, flags);
  return NULL;
}

void archives_close_all(void) {
  for (Archive *archive; (archive = runtime.archives.list); archive_close(archive)) {
    runtime.archives.list = archive->next;
  }
}

// The archive of --archive joins the list even with a fault, for a state to report.
static Archive *first_archive(lua_State *L) {
  const Options *options = &runtime.options;
  if (options->archive[0] && !LOAD_ACQUIRE(runtime.archives.has_opened_option)) {
    runtime_lock(LOCK_ARCHIVES);
    Archive *archive = runtime.archives.has_opened_option ? NULL : archive_open(options->archive);
    if (archive) {
      append(archive, (options->archive_is_sealed ? APOLUNE_ARCHIVE_SEALED : 0) |
                          (options->archive_is_strict ? APOLUNE_ARCHIVE_STRICT : 0));
      STORE_RELEASE(runtime.archives.has_opened_option, true);
    }
    runtime_unlock(LOCK_ARCHIVES);
    if (!LOAD_ACQUIRE(runtime.archives.has_opened_option)) vm_throw_out_of_memory(L);
  }
  return LOAD_ACQUIRE(runtime.archives.list);
}

#define FOR_EACH_ARCHIVE(archive, L) \
  for (Archive *archive = first_archive(L); archive; (archive) = LOAD_ACQUIRE((archive)->next))

// ---- Faults ----

static void complain(lua_State *L, const Archive *archive, const char *reason, const char *remedy) {
  lua_pushfstring(L, "archive %s: %s", archive->path, reason);
  if (archive->flags & APOLUNE_ARCHIVE_STRICT) lua_error(L);
  const char *message = lua_pushfstring(L, "%s%s", lua_tostring(L, -1), remedy);
  if (runtime.command.name) {
    fprintf(stderr, "%s: %s\n", runtime.command.name, message);
  } else {
    lua_warning(L, message, false);
  }
  lua_pop(L, 2);
}

// A fault is reported once, or thrown every time if the archive is strict.
static bool is_sound(lua_State *L, Archive *archive) {
  const char *fault = archive_fault(archive);
  if (!fault) return true;
  bool is_news = !EXCHANGE_RELAXED(archive->was_reported, true);
  if (is_news) counter_increment(COUNTER_ARCHIVE_REFUSED);
  if (is_news || archive->flags & APOLUNE_ARCHIVE_STRICT) {
    complain(L, archive, fault, "; loading from source");
  }
  return false;
}

// ---- Modules ----

static Script *script_on_top(const lua_State *L) { return L->top[-1].as.closure->info->script; }

// Pushes the path, then does as luaL_loadfile().
static int load_record(lua_State *L, Archive *archive, const char *module,
                       const ModuleRecord *record, Bytes source, const char *path) {
  Bytes code = {0};
  if (archive_is_of_this_build(archive)) code = archive_read_part(archive, record, PART_CODE);
  if (!is_sound(L, archive)) return MODULE_NOT_ARCHIVED;
  counter_increment(COUNTER_ARCHIVE_LOADED);
  Bytes chunk = module_chunk(source);
  lua_pushstring(L, path);
  const char *chunk_name = lua_pushfstring(L, "@%s", path);
  int status =
      api_load_with_data(L, chunk.start, chunk.size_bytes, chunk_name, archived_code(code));
  lua_replace(L, -2);
  if (status == LUA_OK && !L->isolate->avoids_cache) warm_attach(archive, module, script_on_top(L));
  is_sound(L, archive);
  return status;
}

// Each line is appended by a single write, so threads and child processes can share the list.
static void record_line(lua_State *L, const char *mark, const char *module, const char *path) {
  if (!runtime.options.archive_record[0] || strpbrk(module, "\t\n") || strchr(path, '\n')) return;
  const char *line = lua_pushfstring(L, "%s%s\t%s\n", mark, module, path);
  int list = open(runtime.options.archive_record, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0666);
  bool is_written = list >= 0 && write(list, line, strlen(line)) == (ssize_t)strlen(line);
  if (list >= 0) close(list);
  if (!is_written) library_error(L, "cannot write to %s", runtime.options.archive_record);
  lua_pop(L, 1);
}

static void record_module(lua_State *L, const char *module, const char *path) {
  if (runtime.options.archive_record_code[0]) warm_record_module(module, script_on_top(L));
  record_line(L, "", module, path);
}

void archives_record_library(lua_State *L, const char *module, const char *path) {
  record_line(L, RECORDED_LIBRARY_MARK, module, path);
}

void archives_note_main_script(const lua_State *L) {
  Script *script = script_on_top(L);
  if (runtime.options.archive_record_code[0]) warm_record_module(ARCHIVE_MAIN_SCRIPT, script);
  if (L->isolate->avoids_cache) return;
  Archive *archive = LOAD_ACQUIRE(runtime.archives.list);
  for (; archive; archive = LOAD_ACQUIRE(archive->next)) {
    if (!archive_fault(archive)) warm_attach(archive, ARCHIVE_MAIN_SCRIPT, script);
  }
}

static int load_sealed(lua_State *L, Archive *archive, const char *module) {
  const ModuleRecord *record = archive_find(archive, module);
  Bytes path = record ? archive_read_part(archive, record, PART_PATH) : (Bytes){0};
  Bytes source = path.start ? archive_read_part(archive, record, PART_SOURCE) : (Bytes){0};
  if (!is_sound(L, archive) || !source.start) return MODULE_NOT_ARCHIVED;
  return load_record(L, archive, module, record, source, path.start);
}

static int load_if_fresh(lua_State *L, Archive *archive, const char *module,
                         const char *templates) {
  const ModuleRecord *record = archive_find(archive, module);
  char path[PATH_MAX];
  Bytes source = record ? freshness_of_module(archive, record, templates, path) : (Bytes){0};
  if (!is_sound(L, archive) || !record) return MODULE_NOT_ARCHIVED;
  if (!source.start) {
    counter_increment(COUNTER_ARCHIVE_STALE);
    return MODULE_NOT_ARCHIVED;
  }
  int status = load_record(L, archive, module, record, source, path);
  if (status == LUA_OK) record_module(L, module, lua_tostring(L, -2));
  return status;
}

int archives_load_module(lua_State *L, const char *module, const char *templates) {
  FOR_EACH_ARCHIVE(archive, L) {
    // Every `require` passes here, so this is also where a fault that the compile thread has found
    // is reported.
    if (!is_sound(L, archive) || !(archive->flags & APOLUNE_ARCHIVE_SEALED)) continue;
    int status = load_sealed(L, archive, module);
    if (status != MODULE_NOT_ARCHIVED) return status;
  }
  // `require` would take a separator in the name for the end of a template.
  if (!templates || strstr(module, LUA_PATH_SEP)) return MODULE_NOT_ARCHIVED;
  FOR_EACH_ARCHIVE(archive, L) {
    int status = load_if_fresh(L, archive, module, templates);
    if (status != MODULE_NOT_ARCHIVED) return status;
  }
  return MODULE_NOT_ARCHIVED;
}

int archives_load_file(lua_State *L, const char *module, const char *path) {
  int status = luaL_loadfile(L, path);
  if (status == LUA_OK) record_module(L, module, path);
  return status;
}

// ---- New states ----

static bool is_fresh(lua_State *L, Archive *archive, const ArchivedHeap *heap) {
  if (archive->flags & APOLUNE_ARCHIVE_SEALED) return true;
  Value path = package_search_path(L, "path"), native_path = package_search_path(L, "cpath");
  return path.tag == TAG_STRING && native_path.tag == TAG_STRING &&
         freshness_of_heap(archive, heap, vm_string_text(L, path.as.string),
                           vm_string_text(L, native_path.as.string));
}

static bool restore_heap(lua_State *L, Archive *archive) {
  const Isolate *isolate = L->isolate;
  if (!archive_is_of_this_build(archive) || isolate->avoids_cache || isolate->has_image)
    return false;
  ArchivedHeap *heap = archived_heap_of(archive);
  if (!heap || heap->header->is_sandboxed != isolate->libraries.is_sandboxed) return false;
  if (heap->header->has_luajit_modules != runtime.options.luajit_modules) return false;
  if (is_fresh(L, archive, heap) && archived_heap_resolve(archive, heap) && heap_clone(L, heap)) {
    return true;
  }
  counter_increment(COUNTER_ARCHIVE_STALE_HEAPS);
  return false;
}

static void require_each(lua_State *L, const Archive *archive, Bytes names) {
  const char *end = names.start + names.size_bytes;
  for (const char *name = names.start; name < end; name += strlen(name) + 1) {
    if (!module_is_allowed(L, name)) continue;
    lua_getglobal(L, "require");
    lua_pushstring(L, name);
    if (lua_pcall(L, 1, 0, 0) == LUA_OK) continue;
    complain(L, archive, luaL_tolstring(L, -1, NULL), "");
    lua_pop(L, 2);
  }
}

// A heap is a set of changes to the standard libraries as they are opened, so only the first that
// a state meets can be copied.
void archives_initialise_state(lua_State *L) {
  bool is_pristine = true;
  FOR_EACH_ARCHIVE(archive, L) {
    vm_reserve(L, LUA_MINSTACK);
    // An intact list is followed despite other damage, so that all states have the same modules.
    Bytes names = archive->header ? archive_read_init_list(archive) : (Bytes){0};
    bool is_restored =
        is_sound(L, archive) && names.size_bytes && is_pristine && restore_heap(L, archive);
    is_sound(L, archive);
    if (!names.size_bytes) continue;
    if (!is_restored) require_each(L, archive, names);
    is_pristine = false;
  }
}
