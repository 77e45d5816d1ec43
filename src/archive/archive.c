#include "archive/archive.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/build_identity.h"
#include "platform/cancellation.h"
#include "platform/text.h"

#define FAULT_FOREIGN "not an archive"
#define FAULT_TRUNCATED "truncated"
#define FAULT_HEADER "damaged header"
#define FAULT_WARM_CODE "damaged warm code"

// Version 1 is always for Lua 5.4, and its identity is all digest.
static const char *check_lua_version(const ArchiveHeader *header) {
  return build_version_fault(header->version == 1 ? BUILD_IDENTITY(504, 0) : header->build);
}

static const char *check_header(const ArchiveHeader *header, size_t file_bytes) {
  if (memcmp(header->magic, ARCHIVE_MAGIC, MINIMUM(file_bytes, sizeof header->magic)) != 0) {
    return FAULT_FOREIGN;
  }
  if (file_bytes < sizeof *header) return FAULT_TRUNCATED;
  if (header->header_bytes < sizeof *header || header->header_bytes > file_bytes ||
      header->checksum != archive_header_checksum(header)) {
    return FAULT_HEADER;
  }
  if (header->file_bytes > file_bytes) return FAULT_TRUNCATED;
  if (header->file_bytes < file_bytes) return "damaged: has bytes after its end";
  bool has_index =
      header->index_offset <= file_bytes && header->index_offset % ARCHIVE_ALIGNMENT_BYTES == 0 &&
      header->module_count <= (file_bytes - header->index_offset) / sizeof(ModuleRecord);
  return has_index ? check_lua_version(header) : FAULT_HEADER;
}

static const char *map_file(Archive *archive, int file) {
  struct stat status;
  if (file < 0 || fstat(file, &status) != 0) return text_of_error(errno);
  if (!S_ISREG(status.st_mode) || status.st_size == 0) return FAULT_FOREIGN;
  size_t file_bytes = (size_t)status.st_size;
  void *mapping = mmap(NULL, file_bytes, PROT_READ, MAP_SHARED, file, 0);
  if (mapping == MAP_FAILED) return text_of_error(errno);
  const char *fault = check_header(mapping, file_bytes);
  if (fault) {
    munmap(mapping, file_bytes);
  } else {
    archive->header = mapping;
  }
  return fault;
}

static Archive *create(const char *path) {
  size_t path_bytes = strlen(path) + 1;
  Archive *archive = memory_allocate(MEMORY_SCRIPTS, sizeof *archive + path_bytes);
  if (archive) memcpy(archive->path, path, path_bytes);
  return archive;
}

Archive *archive_borrow(const char *name, Bytes bytes) {
  Archive *archive = create(name);
  if (!archive) return NULL;
  archive->is_borrowed = true;
  archive->fault = check_header((const ArchiveHeader *)bytes.start, bytes.size_bytes);
  if (!archive->fault) archive->header = (const ArchiveHeader *)bytes.start;
  return archive;
}

Archive *archive_open(const char *path) {
  WITHOUT_CANCELLATION;
  Archive *archive = create(path);
  if (!archive) return NULL;
  int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  archive->fault = map_file(archive, file);
  if (file >= 0) close(file);
  return archive;
}

void archive_close(Archive *archive) {
  if (archive->header && !archive->is_borrowed) {
    munmap((void *)archive->header, archive->header->file_bytes);
  }
  memory_free(MEMORY_SCRIPTS, archive, sizeof *archive + strlen(archive->path) + 1);
}

bool archive_is_of_this_build(const Archive *archive) {
  return archive->header->build == build_identity;
}

static Bytes read_extent(Archive *archive, Extent extent, bool is_text, const char *fault) {
  uint64_t file_bytes = archive->header->file_bytes;
  if (extent.offset <= file_bytes && extent.size_bytes <= file_bytes - extent.offset) {
    Bytes bytes = {(const char *)archive->header + extent.offset, extent.size_bytes};
    bool has_end = !is_text || (bytes.size_bytes && !bytes.start[bytes.size_bytes - 1]);
    if (has_end && archive_checksum(bytes.start, bytes.size_bytes) == extent.checksum) return bytes;
  }
  STORE_RELAXED(archive->fault, fault);
  return (Bytes){NULL, 0};
}

Bytes archive_read_part(Archive *archive, const ModuleRecord *record, ModulePart part) {
#define AS_FAULT(id, text) "damaged module " text,
  static const char *const faults[] = {MODULE_PARTS(AS_FAULT)};
#undef AS_FAULT
  bool is_text = part == PART_NAME || part == PART_PATH;
  return read_extent(archive, record->parts[part], is_text, faults[part]);
}

Bytes archive_read_init_list(Archive *archive) {
  Extent list = archive->header->init_list;
  return read_extent(archive, list, list.size_bytes > 0, "damaged init list");
}

Bytes archive_read_heap(Archive *archive) {
  return read_extent(archive, archive->header->heap, false, "damaged heap");
}

Bytes archive_read_warm_directory(Archive *archive) {
  return read_extent(archive, archive->header->warm_directory, false, FAULT_WARM_CODE);
}

Bytes archive_read_warm_data(Archive *archive, Extent of_entry) {
  of_entry.offset += archive->header->warm_directory.offset;
  return read_extent(archive, of_entry, false, FAULT_WARM_CODE);
}

const ModuleRecord *archive_find(Archive *archive, const char *name) {
  if (archive_fault(archive)) return NULL;
  for (size_t low = 0, high = archive->header->module_count; low < high;) {
    size_t middle = low + (high - low) / 2;
    const ModuleRecord *record = &archive_records(archive)[middle];
    const char *found = archive_read_part(archive, record, PART_NAME).start;
    if (!found) return NULL;
    int order = strcmp(name, found);
    if (order == 0) return record;
    if (order < 0) {
      high = middle;
    } else {
      low = middle + 1;
    }
  }
  return NULL;
}
