#include "archiver/writing.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "archive/warm_format.h"
#include "archiver/bundling.h"
#include "archiver/draft_file.h"
#include "archiver/needs.h"
#include "base/build_identity.h"
#include "platform/streams.h"

// The file is: the header, each module's source and code, the warm code, the heap, the init list,
// every name and path, and the index. Names lie together so that a search touches few pages. In a
// bundle, all of that follows the front; see bundle_format.h.

static bool cannot_write(const Build *build, const char *reason) {
  return complain("cannot write %s: %s", build->output, reason);
}

static void note(Draft *draft, bool has_succeeded) {
  if (!has_succeeded && !draft->error) draft->error = errno;
}

static Extent put(Draft *draft, Bytes bytes, uint64_t checksum) {
  if (!draft->error) {
    note(draft, stream_write(draft->file, bytes.start, bytes.size_bytes) == bytes.size_bytes);
  }
  draft->size_bytes += bytes.size_bytes;
  return (Extent){draft->size_bytes - bytes.size_bytes, bytes.size_bytes, checksum};
}

static Extent put_buffer(Draft *draft, const ByteBuffer *buffer) {
  Bytes bytes = bytes_of_buffer(buffer);
  return put(draft, bytes, archive_checksum(bytes.start, bytes.size_bytes));
}

static void align(Draft *draft) {
  static const char zeros[ARCHIVE_ALIGNMENT_BYTES];
  put(draft, (Bytes){zeros, -draft->size_bytes % sizeof zeros}, 0);
}

bool writing_start(Build *build) {
  struct stat status;
  if (stat(build->output, &status) == 0 && !S_ISREG(status.st_mode)) {
    return cannot_write(build, "not a regular file");
  }
  if (build->is_bundle && !bundling_start(build)) return false;
  int descriptor = draft_file_create(build->output);
  if (descriptor < 0) return cannot_write(build, strerror(errno));
  Draft *draft = &build->draft;
  if (!(draft->file = fdopen(descriptor, "w"))) out_of_memory();
  static char block[256 << 10];
  setvbuf(draft->file, block, _IOFBF, sizeof block);
  mode_t mask = umask(0);
  umask(mask);
  note(draft, fchmod(descriptor, (build->is_bundle ? 0777 : 0666) & ~mask) == 0);
  draft->origin = build->bundle.front.size_bytes;
  note(draft, fseek(draft->file, (long)draft->origin, SEEK_SET) == 0);
  static const char room_for_header[sizeof(ArchiveHeader)];
  put(draft, (Bytes){room_for_header, sizeof room_for_header}, 0);
  return true;
}

// The part's checksum is in the record already; see module_checksum_part().
static void put_part(Draft *draft, Module *module, ModulePart part) {
  Extent *extent = &module->record.parts[part];
  *extent = put(draft, bytes_of_buffer(&module->parts[part]), extent->checksum);
}

// One shared object may be several modules. It is stored once, and so it is loaded once.
static void put_library(Build *build, Module *module) {
  Extent *extent = &module->record.parts[PART_SOURCE];
  ByteBuffer *stored = &build->bundle.stored, *content = &module->parts[PART_SOURCE];
  for (size_t i = 0; i < stored->size_bytes / sizeof *extent && !extent->size_bytes; i++) {
    Extent earlier = ((const Extent *)stored->bytes)[i];
    if (earlier.checksum == extent->checksum && earlier.size_bytes == content->size_bytes) {
      *extent = earlier;
    }
  }
  if (!extent->size_bytes) {
    put_part(&build->draft, module, PART_SOURCE);
    buffer_add(stored, extent, sizeof *extent);
    needs_add(&build->bundle.needs, module_name(module), bytes_of_buffer(content));
  }
  byte_buffer_free(content);
}

// Code is aligned, since it runs where it lies.
void writing_add_module(Build *build, Module *module) {
  if (module->is_library) return put_library(build, module);
  for (int part = 0; part < PART_COUNT; part++) {
    if (!module_part_is_content(part)) continue;
    if (part == PART_CODE) align(&build->draft);
    put_part(&build->draft, module, part);
    byte_buffer_free(&module->parts[part]);
  }
}

void writing_pause(Build *build) { note(&build->draft, fflush(build->draft.file) == 0); }

static Extent put_warm_code(Draft *draft, Bytes warm) {
  size_t directory_bytes = warm.size_bytes ? ((const WarmHeader *)warm.start)->directory_bytes : 0;
  Extent directory = put(draft, warm, archive_checksum(warm.start, directory_bytes));
  directory.size_bytes = directory_bytes;
  return directory;
}

static ArchiveHeader put_rest(Build *build) {
  Draft *draft = &build->draft;
  Module *modules = build_modules(build);
  ArchiveHeader header = {.header_bytes = sizeof header,
                          .version = ARCHIVE_VERSION,
                          .build = build_identity,
                          .module_count = build_count(build)};
  memcpy(header.magic, ARCHIVE_MAGIC, sizeof header.magic);
  align(draft);
  header.warm_directory = put_warm_code(draft, bytes_of_buffer(&build->warm_code));
  align(draft);
  header.heap = put_buffer(draft, &build->heap);
  header.init_list = put_buffer(draft, &build->init_list);
  for (int part = 0; part < PART_COUNT; part++) {
    if (module_part_is_content(part)) continue;
    for (size_t i = 0; i < header.module_count; i++) put_part(draft, &modules[i], part);
  }
  align(draft);
  header.index_offset = draft->size_bytes;
  for (size_t i = 0; i < header.module_count; i++) {
    put(draft, (Bytes){(const char *)&modules[i].record, sizeof(ModuleRecord)}, 0);
  }
  header.file_bytes = draft->size_bytes;
  header.checksum = archive_header_checksum(&header);
  return header;
}

// The front has the archive's size and checksum, so the archive is read back for it.
static void put_front(Build *build, size_t archive_bytes) {
  Draft *draft = &build->draft;
  note(draft, fflush(draft->file) == 0);
  if (draft->error) return;
  size_t file_bytes = draft->origin + archive_bytes;
  char *file = mmap(NULL, file_bytes, PROT_READ, MAP_SHARED, fileno(draft->file), 0);
  note(draft, file != MAP_FAILED);
  if (draft->error) return;
  bundling_complete_front(build, (Bytes){file + draft->origin, archive_bytes});
  munmap(file, file_bytes);
  note(draft, fseek(draft->file, 0, SEEK_SET) == 0);
  put(draft, bytes_of_buffer(&build->bundle.front), 0);
}

// There is no fsync(), which would take longer than all the other serial work. A file that a power
// failure has torn fails its checksums.
uint64_t writing_finish(Build *build) {
  Draft *draft = &build->draft;
  ArchiveHeader header = put_rest(build);
  note(draft, fseek(draft->file, (long)draft->origin, SEEK_SET) == 0);
  put(draft, (Bytes){(const char *)&header, sizeof header}, 0);
  if (build->is_bundle) put_front(build, header.file_bytes);
  note(draft, fclose(draft->file) == 0);
  if (!draft->error) note(draft, draft_file_rename(build->output));
  if (draft->error) return cannot_write(build, strerror(draft->error));
  return draft->origin + header.file_bytes;
}
