// A startup archive holds compiled modules, mapped read-only. It stores offsets rather than
// pointers, so processes share its pages at whatever address each has them. Opening reads only the
// header; every other byte is checked when it is first wanted.
#pragma once

#include "archive/format.h"
#include "base/byte_buffer.h"

typedef struct Bytes {
  const char *start;
  size_t size_bytes;
} Bytes;

static inline Bytes bytes_of_buffer(const ByteBuffer *buffer) {
  return (Bytes){buffer->bytes ? buffer->bytes : "", buffer->size_bytes};
}

typedef struct Archive {
  const ArchiveHeader *header;  // the start of the mapping
  bool is_borrowed;             // the mapping is not its own
  // A static string, set by the first read that meets damage. Nothing is used after that. Atomic.
  const char *fault;

  // The rest is for an archive that the process uses, which it does until it ends.
  struct Archive *next;        // stored with release
  int flags;                   // of apolune_openarchive()
  bool was_reported;           // atomic
  struct WarmCode *warm_code;  // atomic
  // Guarded by LOCK_ARCHIVES.
  struct ArchivedHeap *heap;
  ByteBuffer stamps;  // see freshness.c

  char path[];
} Archive;

// NULL out of memory. An archive that cannot be used comes back with its `fault` set.
Archive *archive_open(const char *path);
// The same for one that lies in memory, aligned, for as long as it is open.
Archive *archive_borrow(const char *name, Bytes bytes);
void archive_close(Archive *archive);

static inline const char *archive_fault(const Archive *archive) {
  return LOAD_RELAXED(archive->fault);
}

bool archive_is_of_this_build(const Archive *archive);

static inline const ModuleRecord *archive_records(const Archive *archive) {
  return (const ModuleRecord *)((const char *)archive->header + archive->header->index_offset);
}

// These give a NULL `start`, and set the archive's fault, if the bytes are damaged.
Bytes archive_read_part(Archive *archive, const ModuleRecord *record, ModulePart part);
Bytes archive_read_init_list(Archive *archive);
Bytes archive_read_heap(Archive *archive);
Bytes archive_read_warm_directory(Archive *archive);
Bytes archive_read_warm_data(Archive *archive, Extent of_entry);

// NULL if there is no such module, or the archive has a fault.
const ModuleRecord *archive_find(Archive *archive, const char *name);
