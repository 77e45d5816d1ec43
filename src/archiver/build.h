// One run of `apolune-archive create` or `bundle`: what was asked for, and the modules on their way
// to the file. The command lives briefly, so it ends at once when memory runs out.
#pragma once

#include <stdio.h>

#include "archive/archive.h"

#define PROGRAM "apolune-archive"

typedef struct Module {
  // Each part's bytes, until they are written. The name is set when it is listed, and so may the
  // path be.
  ByteBuffer parts[PART_COUNT];
  ModuleRecord record;
  uint64_t chunk_checksum;  // of the part of its source that is loaded
  size_t position;          // in the order of listing
  const char *list;         // the file that named it, or NULL
  size_t line;
  bool is_init;
  bool is_native;    // it is built in, or is an archive's init module in C, so it has no record
  bool is_compiled;  // or has failed to be
  char *error;

  // These are only for a bundle.
  bool is_library;          // written in C; its source is the shared object
  bool is_absent;           // the error is that it was not found
  bool is_certain;          // every run of the main script requires it
  bool was_reported;        // its error
  ByteBuffer requirements;  // see requirements.h
} Module;

typedef struct Draft {
  FILE *file;
  uint64_t origin;      // where in the file the archive starts
  uint64_t size_bytes;  // of the archive
  int error;            // the first errno
} Draft;

// What only a bundle has.
typedef struct BundlePlan {
  const char *main_script;  // its file
  bool omits_sources;
  char *excluded;       // names, as for module_list_has(); NULL for none
  ByteBuffer prefixes;  // from words such as "pl.*"; each ends in a dot and a zero byte
  ByteBuffer front;     // what the file has before the archive
  ByteBuffer needs;     // see needs.h
  ByteBuffer stored;    // the Extent of each shared object that has been written
} BundlePlan;

typedef struct Build {
  const char *output;
  Draft draft;
  size_t thread_count;
  ByteBuffer modules;  // of Module
  ByteBuffer init_list;
  const char *sandbox_modules;  // NULL unless the init modules run in the sandbox
  ByteBuffer heap;
  ByteBuffer warm_code;  // see archive/warm_format.h
  char *source_templates;
  char *native_templates;
  bool is_bundle;
  BundlePlan bundle;
} Build;

static inline Module *build_modules(const Build *build) { return (Module *)build->modules.bytes; }
static inline size_t build_count(const Build *build) {
  return build->modules.size_bytes / sizeof(Module);
}
static inline const char *module_name(const Module *module) {
  return module->parts[PART_NAME].bytes;
}

// Writes a line to standard error, and returns false.
bool complain(const char *format, ...) PRINTF_LIKE(1);

NORETURN void out_of_memory(void);
void buffer_add(ByteBuffer *buffer, const void *bytes, size_t size_bytes);
void buffer_add_text(ByteBuffer *buffer, const char *text);  // with its zero byte
char *text_format(const char *format, ...) PRINTF_LIKE(1);   // for free()

// Must follow every change to the part's bytes, since the checksum is not found again to write
// them.
void module_checksum_part(Module *module, ModulePart part);

void module_free(Module *module);
void build_free(Build *build);
