#include "archiver/explaining.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "archive/freshness.h"
#include "archive/module_file.h"
#include "archive/warm_format.h"
#include "archiver/build.h"
#include "archiver/bundle_format.h"
#include "archiver/needs.h"
#include "platform/commands/executables.h"
#include "platform/commands/shared_objects.h"

static bool explain_archive(const char *path, Archive *archive, void (*describe)(Archive *)) {
  if (!archive) out_of_memory();
  if (!archive->fault) describe(archive);
  bool is_sound = !archive->fault || complain("%s: %s", path, archive->fault);
  archive_close(archive);
  return is_sound;
}

// A bundle is checked whole, as it is when it starts, and its program too.
static bool explain_bundle(const char *path, Bytes file, void (*describe)(Archive *)) {
  FileRange range = executable_find_attachment(file.start, file.size_bytes);
  if (!range.size_bytes) return complain("%s: not an archive", path);
  if (range.offset > file.size_bytes || range.size_bytes > file.size_bytes - range.offset) {
    return complain("%s: truncated", path);
  }
  Bytes attachment = {file.start + range.offset, range.size_bytes};
  const BundleHeader *header = (const BundleHeader *)attachment.start;
  if (range.offset % ARCHIVE_ALIGNMENT_BYTES || !bundle_is_intact(attachment) ||
      header->program_checksum != archive_checksum(file.start, range.offset)) {
    return complain("%s: damaged bundle", path);
  }
  return explain_archive(path, archive_borrow(path, bundle_archive(attachment)), describe);
}

static bool explain(const char *path, void (*describe)(Archive *)) {
  Archive *archive = archive_open(path);
  ByteBuffer file = {0};
  bool is_program = archive && archive->fault && module_read_file(path, &file) == 0 &&
                    shared_object_has_signature(file.bytes, file.size_bytes);
  if (is_program) archive_close(archive);
  bool is_sound = is_program ? explain_bundle(path, bytes_of_buffer(&file), describe)
                             : explain_archive(path, archive, describe);
  byte_buffer_free(&file);
  return is_sound;
}

static bool is_in_bundle(const Archive *archive) { return archive->is_borrowed; }

static void describe_build(const Archive *archive) {
  if (is_in_bundle(archive))
    return (void)printf("bundle of build %016" PRIx64 "\n", archive->header->build);
  printf("build %016" PRIx64 ", %s\n", archive->header->build,
         archive_is_of_this_build(archive)
             ? "this one"
             : "not this one, so only its sources and init list are used");
}

// NULL if there is none for this build.
static const WarmHeader *read_warm_header(Archive *archive) {
  Bytes directory = archive_read_warm_directory(archive);
  return directory.size_bytes && archive_is_of_this_build(archive)
             ? (const WarmHeader *)directory.start
             : NULL;
}

static void describe_needs(Archive *archive) {
  ByteBuffer needs = {0};
  for (size_t i = 0; i < archive->header->module_count; i++) {
    const ModuleRecord *record = &archive_records(archive)[i];
    const char *name = archive_read_part(archive, record, PART_NAME).start;
    if (bundle_names_library(name))
      needs_add(&needs, name, archive_read_part(archive, record, PART_SOURCE));
  }
  needs_list(&needs, "", stdout);
  byte_buffer_free(&needs);
}

static void describe_contents(Archive *archive) {
  const ArchiveHeader *header = archive->header;
  printf("version %" PRIu32 ", %" PRIu64 " bytes\n", header->version, header->file_bytes);
  describe_build(archive);
  Bytes names = archive_read_init_list(archive);
  for (size_t at = 0; at < names.size_bytes; at += strlen(names.start + at) + 1) {
    printf("init %s\n", names.start + at);
  }
  printf("heap %" PRIu64 " bytes\n", header->heap.size_bytes);
  const WarmHeader *warm = read_warm_header(archive);
  if (warm)
    printf("warm code %" PRIu64 " bytes, %" PRIu32 " functions and loops\n", warm->size_bytes,
           warm->entry_count);
  printf("modules %" PRIu64 "\n%10s %10s  %s\n", header->module_count, "source", "code",
         "name and file");
  for (size_t i = 0; i < header->module_count; i++) {
    const ModuleRecord *record = &archive_records(archive)[i];
    const char *name = archive_read_part(archive, record, PART_NAME).start;
    const char *path = archive_read_part(archive, record, PART_PATH).start;
    if (!name || !path) return;
    printf("%10" PRIu64 " %10" PRIu64 "  %s %s\n", record->parts[PART_SOURCE].size_bytes,
           record->parts[PART_CODE].size_bytes, name, path);
  }
  if (is_in_bundle(archive)) describe_needs(archive);
}

static void describe_soundness(Archive *archive) {
  const ModuleRecord *records = archive_records(archive);
  size_t count = archive->header->module_count, stale_count = 0;
  archive_read_init_list(archive);
  archive_read_heap(archive);
  const WarmHeader *warm = read_warm_header(archive);
  for (uint32_t i = 0; warm && i < warm->entry_count; i++)
    archive_read_warm_data(archive, warm_entries(warm)[i].data);
  for (size_t i = 0; i < count; i++) {
    for (int part = 0; part < PART_COUNT; part++) archive_read_part(archive, &records[i], part);
  }
  if (archive->fault) return;
  describe_build(archive);
  if (is_in_bundle(archive)) return (void)printf("intact: %zu modules\n", count);
  for (size_t i = 0; i < count; i++) {
    const char *path = archive_read_part(archive, &records[i], PART_PATH).start;
    if (freshness_match_file(archive, &records[i], path).start) continue;
    stale_count++;
    printf("stale %s: %s %s\n", archive_read_part(archive, &records[i], PART_NAME).start, path,
           access(path, R_OK) == 0 ? "has changed" : "cannot be read");
  }
  printf("intact: %zu modules, %zu stale\n", count, stale_count);
}

bool explain_contents(const char *path) { return explain(path, describe_contents); }
bool explain_soundness(const char *path) { return explain(path, describe_soundness); }
