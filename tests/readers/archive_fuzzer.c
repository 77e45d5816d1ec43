// An archive is opened as it is, and again with every checksum of its outer layer repaired. All
// that the reader then hands out lies in the file, and each module loads or gives an error.
//
// The heap and the warm code are only fetched, bytecode is used in place only if it is intact, and
// no module is run. They are code: nothing but their checksums vouches for them, and those find
// accidents, not attacks.
#include <sys/mman.h>
#include <unistd.h>

#include "archive/module_file.h"
#include "cache/load.h"
#include "front/stored_bytecode.h"
#include "support/fuzzing.h"

static void repair_extent(const ArchiveHeader *header, Extent *extent) {
  if (extent->offset > header->file_bytes) return;
  if (extent->size_bytes > header->file_bytes - extent->offset) return;
  extent->checksum = archive_checksum((const char *)header + extent->offset, extent->size_bytes);
}

static void repair(ArchiveHeader *header, size_t size_bytes) {
  header->file_bytes = size_bytes;
  size_t offset = MINIMUM(header->index_offset, size_bytes) & -(size_t)ARCHIVE_ALIGNMENT_BYTES;
  ModuleRecord *records = (ModuleRecord *)((char *)header + offset);
  size_t room = offset < sizeof *header ? 0 : (size_bytes - offset) / sizeof *records;
  for (size_t i = 0; i < MINIMUM(header->module_count, room); i++) {
    for (int part = 0; part < PART_COUNT; part++) repair_extent(header, &records[i].parts[part]);
  }
  repair_extent(header, &header->init_list);
  repair_extent(header, &header->heap);
  repair_extent(header, &header->warm_directory);
  if (header->header_bytes >= sizeof *header && header->header_bytes <= size_bytes) {
    header->checksum = archive_header_checksum(header);
  }
}

// No sanitizer watches a mapping.
static Bytes inside(const Archive *archive, Bytes bytes) {
  if (!bytes.start) {
    assert_non_null(archive_fault(archive));
    return bytes;
  }
  size_t offset = (size_t)(bytes.start - (const char *)archive->header);
  assert_in_range(offset, 0, archive->header->file_bytes);
  assert_in_range(bytes.size_bytes, 0, archive->header->file_bytes - offset);
  return bytes;
}

static void load_module(Archive *archive, const ModuleRecord *record) {
  inside(archive, (Bytes){(const char *)record, sizeof *record});
  Bytes parts[PART_COUNT];
  for (int part = 0; part < PART_COUNT; part++) {
    parts[part] = inside(archive, archive_read_part(archive, record, part));
    if (!parts[part].start) return;
  }
  assert_true(strlen(parts[PART_NAME].start) < parts[PART_NAME].size_bytes);
  assert_true(strlen(parts[PART_PATH].start) < parts[PART_PATH].size_bytes);
  fuzz_accepted_count += archive_find(archive, parts[PART_NAME].start) == record;
  Bytes chunk = inside(archive, module_chunk(parts[PART_SOURCE])), code = parts[PART_CODE];
  CachedLoad load = {
      .input = {chunk.start, chunk.size_bytes, parts[PART_PATH].start, NULL, TEST_DEPTH_LIMIT},
      .data = {code.size_bytes ? code.start : NULL, code.size_bytes}};
  load.data.is_archived = code.size_bytes && (uintptr_t)code.start % STORED_ALIGNMENT_BYTES == 0 &&
                          !code_data_check(load.data) &&
                          !code_data_check_source(load.data, &load.input);
  LoadResult result = cached_load_run(&load);
  load_result_free_message(&result);
  if (!result.script) return;
  for (uint32_t i = 0; i < result.script->function_count; i++) {
    assert_non_null(function_ensure_bytecode(result.script->functions[i]));
  }
  fuzz_walk_bytecode(result.script);
  owner_release(&result.script->owner);
}

static void read_archive(const void *bytes, size_t size_bytes) {
  int file = memfd_create("archive", 0);
  assert_int_equal(write(file, bytes, size_bytes), size_bytes);
  char path[40];
  snprintf(path, sizeof path, "/proc/self/fd/%d", file);
  Archive *archive = archive_open(path);
  close(file);
  if (!archive_fault(archive)) {
    assert_int_equal(archive->header->file_bytes, size_bytes);
    for (size_t i = 0; i < archive->header->module_count; i++) {
      load_module(archive, &archive_records(archive)[i]);
    }
    Bytes names = inside(archive, archive_read_init_list(archive));
    assert_true(!names.size_bytes || !names.start[names.size_bytes - 1]);
    inside(archive, archive_read_heap(archive));
    inside(archive, archive_read_warm_directory(archive));
  }
  archive_close(archive);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size_bytes) {
  fuzz_start_runtime();
  read_archive(bytes, size_bytes);
  if (size_bytes < sizeof(ArchiveHeader)) return 0;
  ArchiveHeader *copy = memcpy(malloc(size_bytes), bytes, size_bytes);
  repair(copy, size_bytes);
  read_archive(copy, size_bytes);
  free(copy);
  return 0;
}
