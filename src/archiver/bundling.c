#include "archiver/bundling.h"

#include <stdlib.h>

#include "archive/module_file.h"
#include "archiver/bundle_format.h"
#include "archiver/needs.h"
#include "lib/library.h"
#include "lib/own_modules.h"
#include "platform/commands/executables.h"
#include "platform/commands/shared_objects.h"

// ---- The front ----

// The bundle's code and heap are only for the build that wrote them, so no program suits it better
// than this very one.
bool bundling_start(Build *build) {
  ByteBuffer *front = &build->bundle.front;
  int error = module_read_file(executable_own_path, front);
  if (error) return complain("cannot read %s: %s", executable_own_path, strerror(error));
  needs_add(&build->bundle.needs, "", bytes_of_buffer(front));
  front->size_bytes = executable_loaded_bytes(front->bytes);
  static const char zeros[ARCHIVE_ALIGNMENT_BYTES + sizeof(BundleHeader)];
  buffer_add(front, zeros, -front->size_bytes % ARCHIVE_ALIGNMENT_BYTES + sizeof(BundleHeader));
  return true;
}

void bundling_complete_front(Build *build, Bytes archive) {
  const ByteBuffer *front = &build->bundle.front;
  size_t program_bytes = front->size_bytes - sizeof(BundleHeader);
  executable_attach(front->bytes, program_bytes, sizeof(BundleHeader) + archive.size_bytes);
  BundleHeader *header = (BundleHeader *)(front->bytes + program_bytes);
  header->program_checksum = archive_checksum(front->bytes, program_bytes);
  header->has_luajit_modules = runtime.options.luajit_modules;
  header->checksum = bundle_checksum(header, archive);
}

// ---- Modules that are not written in Lua ----

bool bundling_is_built_in(const char *module) {
#define AS_TEXT(name) #name,
  static const char *const standard[] = {LUA_GNAME, NAMED_LIBRARIES(AS_TEXT)};
#undef AS_TEXT
  for (size_t i = 0; i < COUNT_OF(standard); i++) {
    if (strcmp(module, standard[i]) == 0) return true;
  }
  return own_module_exists(module);
}

static bool has_opener(const char *path, const char *module) {
  char *symbol = text_format("luaopen_%.*s", (int)strcspn(module, LUA_IGMARK), module);
  for (char *dot; (dot = strchr(symbol, '.'));) *dot = '_';
  ByteBuffer file = {0};
  SharedObject object;
  bool is_found = module_read_file(path, &file) == 0 &&
                  !shared_object_read(&object, file.bytes, file.size_bytes) &&
                  shared_object_mentions(&object, symbol);
  byte_buffer_free(&file);
  free(symbol);
  return is_found;
}

// As `require` does, this also looks for "a.b.c" in the library for "a".
bool bundling_find_library(const Build *build, const char *module, char path[static PATH_MAX]) {
  if (module_search(build->native_templates, module, path)) return true;
  char *root = text_format("%.*s", (int)strcspn(module, "."), module);
  bool is_found = module_search(build->native_templates, root, path) && has_opener(path, module);
  free(root);
  return is_found;
}
