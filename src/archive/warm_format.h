// Warm code: the compile jobs of a training run, which hold its feedback, each with its machine
// code. Only the build that wrote it reads it, so this can change freely.
//
// It is a directory and then the entries' data. The directory is a WarmHeader, the modules, the
// entries, and the modules' names with zero bytes. A training run writes just these bytes.
#pragma once

#include "archive/format.h"

typedef struct WarmHeader {
  uint64_t checksum;  // of all the rest, for the build of the archive
  uint64_t build;
  uint64_t directory_bytes;
  uint64_t size_bytes;  // with the data
  uint32_t module_count;
  uint32_t entry_count;
} WarmHeader;

typedef struct WarmModule {
  uint64_t chunk_checksum;  // of its script's source
  uint32_t name_offset;     // among the names
  uint32_t first_entry;
  uint32_t entry_count;
  uint32_t padding;
} WarmModule;

// Its data is a WarmSizes, the job, the output, and a WarmFunction for each function of the job.
typedef struct WarmEntry {
  uint32_t function_index;
  int32_t loop_pc;
  Extent data;  // its offset is from the WarmHeader
} WarmEntry;

typedef struct WarmSizes {
  uint32_t job_bytes;
  uint32_t output_bytes;
} WarmSizes;

typedef struct WarmFunction {
  uint32_t module;
  uint32_t index;
} WarmFunction;

static inline uint64_t warm_checksum(const char *start, size_t size_bytes) {
  size_t skipped_bytes = offsetof(WarmHeader, build);
  return archive_checksum(start + skipped_bytes, size_bytes - skipped_bytes);
}

static inline const WarmModule *warm_modules(const WarmHeader *header) {
  return (const WarmModule *)(header + 1);
}
static inline const WarmEntry *warm_entries(const WarmHeader *header) {
  return (const WarmEntry *)(warm_modules(header) + header->module_count);
}
static inline const char *warm_name(const WarmHeader *header, const WarmModule *module) {
  return (const char *)(warm_entries(header) + header->entry_count) + module->name_offset;
}
