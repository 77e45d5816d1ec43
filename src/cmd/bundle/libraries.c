#include "cmd/bundle/libraries.h"

#include <dlfcn.h>
#include <stdlib.h>

#include "archiver/bundle_format.h"
#include "lib/package_native.h"
#include "model/runtime.h"
#include "platform/commands/shared_objects.h"

// Both are set before there is a state. The archive has been checked whole, so no read of it fails.
static Archive *archive;
// One for each record. Each is set once, by whichever thread has loaded the library first.
static void **handles;

static const ModuleRecord *find(const char *module) {
  char name[PATH_MAX];
  bool fits = snprintf(name, sizeof name, "%s" BUNDLE_LIBRARY_SUFFIX, module) < (int)sizeof name;
  return fits ? archive_find(archive, name) : NULL;
}

static const char *origin_of(const char *module) {
  const ModuleRecord *record = find(module);
  return record ? archive_read_part(archive, record, PART_PATH).start : NULL;
}

static Bytes file_of(const ModuleRecord *record) {
  Extent extent = record->parts[PART_SOURCE];
  return (Bytes){(const char *)archive->header + extent.offset, extent.size_bytes};
}

// The bundle's library that others ask for by this name, or NULL.
static const ModuleRecord *find_by_own_name(const char *wanted) {
  for (size_t i = 0; i < archive->header->module_count; i++) {
    const ModuleRecord *record = &archive_records(archive)[i];
    if (!bundle_names_library(archive_read_part(archive, record, PART_NAME).start)) continue;
    SharedObject object;
    if (shared_object_read(&object, file_of(record).start, file_of(record).size_bytes)) continue;
    const char *name = shared_object_own_name(&object);
    if (name && strcmp(name, wanted) == 0) return record;
  }
  return NULL;
}

// Modules that are one shared object have one handle, which is that of the first of them.
static void **handle_of(const ModuleRecord *record) {
  const ModuleRecord *first = archive_records(archive);
  while (file_of(first).start != file_of(record).start || !file_of(first).size_bytes) first++;
  return &handles[first - archive_records(archive)];
}

// A library that is waiting for those that it needs.
typedef struct Waiting {
  const struct Waiting *outer;
  void *const *handle;
} Waiting;

static bool is_waiting(const Waiting *waiting, void *const *handle) {
  while (waiting && waiting->handle != handle) waiting = waiting->outer;
  return waiting != NULL;
}

// One C module may be linked with another. The dynamic linker finds that one only if it is loaded.
static void *load_record(const ModuleRecord *record, const Waiting *outer, const char **reason) {
  void **handle = handle_of(record);
  if (LOAD_ACQUIRE(*handle)) return LOAD_ACQUIRE(*handle);
  Bytes file = file_of(record);
  SharedObject object;
  if ((*reason = shared_object_read(&object, file.start, file.size_bytes))) return NULL;
  const Waiting waiting = {outer, handle};
  const char *name;
  for (size_t position = 0; (name = shared_object_next_need(&object, &position));) {
    const ModuleRecord *needed = find_by_own_name(name);
    if (!needed || is_waiting(&waiting, handle_of(needed))) continue;
    if (!load_record(needed, &waiting, reason)) return NULL;
  }
  void *loaded = shared_object_load(file.start, file.size_bytes, reason);
  if (loaded && !COMPARE_EXCHANGE(*handle, NULL, loaded)) dlclose(loaded);
  return LOAD_ACQUIRE(*handle);
}

static void *load(lua_State *L, const char *module) {
  const char *reason = NULL;
  void *handle = load_record(find(module), NULL, &reason);
  if (!handle) lua_pushstring(L, reason);
  return handle;
}

bool libraries_offer(Archive *own_archive) {
  static const BundledLibraries libraries = {origin_of, load};
  archive = own_archive;
  handles = (void **)calloc(archive->header->module_count, sizeof *handles);
  runtime.command.bundle = &libraries;
  return handles != NULL;
}
