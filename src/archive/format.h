// The outer layer of an archive file, which every release can read. docs/formats/archive.md has it.
// Nothing here may move or change its meaning: a later version only appends to the header.
#pragma once

#include "base/hash.h"

static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "the file's numbers are used in place");

#define ARCHIVE_MAGIC "\211Apolar\n"

enum { ARCHIVE_VERSION = 2, ARCHIVE_ALIGNMENT_BYTES = 8 };

// Each run of bytes has its own checksum, so that a process checks only what it uses.
typedef struct Extent {
  uint64_t offset;
  uint64_t size_bytes;
  uint64_t checksum;
} Extent;

typedef struct ArchiveHeader {
  char magic[sizeof ARCHIVE_MAGIC - 1];
  uint64_t checksum;  // of the rest of the header
  uint32_t header_bytes;
  uint32_t version;
  uint64_t file_bytes;
  uint64_t build;  // the only one that may read the heap, the code and the warm code
  uint64_t module_count;
  uint64_t index_offset;  // of the ModuleRecords, sorted by name
  Extent init_list;       // names, each ending in a zero byte
  Extent heap;            // see heap_format.h; empty if there is no init list
  Extent warm_directory;  // see warm_format.h; may be empty
} ArchiveHeader;

// The name and the path end in a zero byte. The source is the whole file, and the code is
// code-cache data, or empty for a binary chunk.
//  name  as messages give it
#define MODULE_PARTS(X) X(NAME, "name") X(PATH, "path") X(SOURCE, "source") X(CODE, "code")

#define AS_ENUM(id, text) PART_##id,
typedef enum { MODULE_PARTS(AS_ENUM) PART_COUNT } ModulePart;
#undef AS_ENUM

// Whether a part goes with its module's other bulky data, or with the names at the end of the file.
static inline bool module_part_is_content(ModulePart part) {
  return part == PART_SOURCE || part == PART_CODE;
}

typedef struct ModuleRecord {
  Extent parts[PART_COUNT];
} ModuleRecord;

static_assert(sizeof(ArchiveHeader) == 128 && sizeof(ModuleRecord) == 96, "the format is fixed");

static inline uint64_t archive_checksum(const void *bytes, size_t size_bytes) {
  return hash_bytes(bytes, size_bytes, 0);
}

static inline uint64_t archive_header_checksum(const ArchiveHeader *header) {
  size_t start = offsetof(ArchiveHeader, header_bytes);
  return archive_checksum((const char *)header + start, header->header_bytes - start);
}
