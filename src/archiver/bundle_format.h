// A bundle is a copy of `apolune-archive` with an attachment (platform/commands/executables.h): a
// BundleHeader, and then an archive. The program and the header together are the *front*.
// docs/formats/archive.md has more.
#pragma once

#include "archive/archive.h"

// A C module is in the archive under its name with this added, so that `require` does not take it
// for a Lua module. Its source is the shared object.
#define BUNDLE_LIBRARY_SUFFIX " (C)"

typedef struct BundleHeader {
  uint64_t checksum;          // see bundle_checksum()
  uint64_t program_checksum;  // of the file before this header
  uint64_t has_luajit_modules;
} BundleHeader;

static inline uint64_t bundle_checksum(const BundleHeader *header, Bytes archive) {
  uint64_t seed =
      archive_checksum(&header->program_checksum, sizeof *header - sizeof header->checksum);
  return hash_bytes(archive.start, archive.size_bytes, seed);
}

static inline Bytes bundle_archive(Bytes attachment) {
  return (Bytes){attachment.start + sizeof(BundleHeader),
                 attachment.size_bytes - sizeof(BundleHeader)};
}

static inline bool bundle_is_intact(Bytes attachment) {
  const BundleHeader *header = (const BundleHeader *)attachment.start;
  return attachment.size_bytes >= sizeof *header &&
         header->checksum == bundle_checksum(header, bundle_archive(attachment));
}

// `name` is one of the archive's, or NULL if that is damaged.
static inline bool bundle_names_library(const char *name) {
  size_t length = name ? strlen(name) : 0, suffix_length = strlen(BUNDLE_LIBRARY_SUFFIX);
  return length > suffix_length &&
         strcmp(name + length - suffix_length, BUNDLE_LIBRARY_SUFFIX) == 0;
}
