#include "cmd/archive/writing.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "archive/warm_format.h"
#include "base/build_identity.h"

// The file is: the header, the index, the warm code, the heap, the init list, every name, and then
// each module's other parts. Names lie together so that a search touches few pages. Code is
// aligned, since it runs where it lies.

static Extent place(uint64_t *end, const ByteBuffer *bytes, uint64_t checksum) {
  *end += bytes->size_bytes;
  return (Extent){*end - bytes->size_bytes, bytes->size_bytes, checksum};
}

static Extent place_section(uint64_t *end, const ByteBuffer *section) {
  Bytes bytes = bytes_of_buffer(section);
  return place(end, section, archive_checksum(bytes.start, bytes.size_bytes));
}

static ArchiveHeader lay_out(const Build *build, ByteBuffer *index) {
  const Module *modules = build_modules(build);
  size_t count = build_count(build);
  ArchiveHeader header = {.header_bytes = sizeof header,
                          .version = ARCHIVE_VERSION,
                          .build = build_identity,
                          .module_count = count,
                          .index_offset = sizeof header};
  memcpy(header.magic, ARCHIVE_MAGIC, sizeof header.magic);
  uint64_t end = header.index_offset + count * sizeof(ModuleRecord);
  Bytes warm = bytes_of_buffer(&build->warm_code);
  size_t directory_bytes = warm.size_bytes ? ((const WarmHeader *)warm.start)->directory_bytes : 0;
  header.warm_directory =
      (Extent){end, directory_bytes, archive_checksum(warm.start, directory_bytes)};
  end += warm.size_bytes;
  assert(end % ARCHIVE_ALIGNMENT_BYTES == 0);
  header.heap = place_section(&end, &build->heap);
  header.init_list = place_section(&end, &build->init_list);
  uint64_t names_end = end;
  for (size_t i = 0; i < count; i++) end += modules[i].parts[PART_NAME].size_bytes;
  for (size_t i = 0; i < count; i++) {
    ModuleRecord record;
    for (int part = 0; part < PART_COUNT; part++) {
      if (part == PART_CODE) end = ROUND_UP(end, ARCHIVE_ALIGNMENT_BYTES);
      record.parts[part] = place(part == PART_NAME ? &names_end : &end, &modules[i].parts[part],
                                 modules[i].checksums[part]);
    }
    buffer_add(index, &record, sizeof record);
  }
  header.file_bytes = end;
  header.checksum = archive_header_checksum(&header);
  return header;
}

static bool put(FILE *file, const ByteBuffer *bytes) {
  return !bytes->size_bytes || fwrite_unlocked(bytes->bytes, bytes->size_bytes, 1, file) == 1;
}

static bool put_all(FILE *file, const Build *build, const ArchiveHeader *header,
                    const ByteBuffer *index) {
  const Module *modules = build_modules(build);
  bool is_put = fwrite(header, sizeof *header, 1, file) == 1 && put(file, index) &&
                put(file, &build->warm_code) && put(file, &build->heap) &&
                put(file, &build->init_list);
  for (size_t i = 0; i < build_count(build); i++) {
    is_put = is_put && put(file, &modules[i].parts[PART_NAME]);
  }
  for (size_t i = 0; i < build_count(build); i++) {
    const ByteBuffer *parts = modules[i].parts;
    const Extent *extents = ((const ModuleRecord *)index->bytes)[i].parts;
    const Extent *source = &extents[PART_SOURCE];
    ByteBuffer gap = {
        .bytes = (char[ARCHIVE_ALIGNMENT_BYTES]){0},
        .size_bytes = extents[PART_CODE].offset - source->offset - source->size_bytes};
    is_put = is_put && put(file, &parts[PART_PATH]) && put(file, &parts[PART_SOURCE]) &&
             put(file, &gap) && put(file, &parts[PART_CODE]);
  }
  return is_put && fflush(file) == 0;
}

// Returns 0 or an errno. Like a compiler it does not wait for the disk, which would take longer
// than all other serial work. A file that a power failure tears fails its checksums.
static int fill(int descriptor, const Build *build, const ArchiveHeader *header,
                const ByteBuffer *index) {
  FILE *file = fdopen(descriptor, "w");
  if (!file) out_of_memory();
  char block[256 << 10];
  setvbuf(file, block, _IOFBF, sizeof block);
  mode_t mask = umask(0);
  umask(mask);
  bool is_filled = fchmod(descriptor, 0666 & ~mask) == 0 && put_all(file, build, header, index);
  int error = is_filled ? 0 : errno;
  return fclose(file) == 0 || error ? error : errno;
}

uint64_t write_archive(const Build *build) {
  struct stat status;
  if (stat(build->output, &status) == 0 && !S_ISREG(status.st_mode)) {
    return complain("cannot write %s: not a regular file", build->output);
  }
  ByteBuffer index = {0};
  ArchiveHeader header = lay_out(build, &index);
  char *draft = text_format("%s.XXXXXX", build->output);
  int descriptor = mkstemp(draft);
  int error = descriptor < 0 ? errno : fill(descriptor, build, &header, &index);
  if (!error && rename(draft, build->output) != 0) error = errno;
  if (error && descriptor >= 0) unlink(draft);
  if (error) complain("cannot write %s: %s", build->output, strerror(error));
  free(draft);
  byte_buffer_free(&index);
  return error ? 0 : header.file_bytes;
}
