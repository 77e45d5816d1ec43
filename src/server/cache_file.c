// The code cache across restarts: a Hello, which names the build, and then the entries from the
// oldest, each followed by its own SHA-256. What precedes damage is kept.
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/build_identity.h"
#include "remote/protocol.h"
#include "server/code_cache.h"

enum { ENTRY_HEAD_BYTES = offsetof(CachedCode, bytes) - offsetof(CachedCode, key) };

static Hello file_head(void) { return (Hello){PROTOCOL_MAGIC, PROTOCOL_VERSION, build_identity}; }

static const char *read_entries(CodeCache *cache, const char *at, const char *end) {
  Hello head = file_head();
  if (memcmp(at, &head, sizeof head) != 0) return "it is of another build";
  for (at += sizeof head; at < end;) {
    CachedCode entry;
    if (end - at < ENTRY_HEAD_BYTES) return "it is damaged";
    memcpy((char *)&entry + offsetof(CachedCode, key), at, ENTRY_HEAD_BYTES);
    size_t size_bytes = ENTRY_HEAD_BYTES + (size_t)entry.size_bytes;
    if ((size_t)(end - at) < size_bytes + sizeof(CodeKey)) return "it is damaged";
    CodeKey checksum = code_key_of(at, size_bytes);
    if (memcmp(at + size_bytes, &checksum, sizeof checksum) != 0) return "it is damaged";
    code_cache_put(cache, &entry.key, at + ENTRY_HEAD_BYTES, entry.size_bytes);
    at += size_bytes + sizeof checksum;
  }
  return NULL;
}

static const char *read_file(CodeCache *cache, int descriptor) {
  struct stat status;
  if (fstat(descriptor, &status)) return strerror(errno);
  if (status.st_uid != geteuid() || status.st_mode & (S_IWGRP | S_IWOTH)) {
    return "another user could have written it";
  }
  size_t size_bytes = (size_t)status.st_size;
  if (size_bytes < sizeof(Hello)) return "it is damaged";
  char *bytes = mmap(NULL, size_bytes, PROT_READ, MAP_PRIVATE, descriptor, 0);
  if (bytes == MAP_FAILED) return strerror(errno);
  const char *fault = read_entries(cache, bytes, bytes + size_bytes);
  munmap(bytes, size_bytes);
  return fault;
}

const char *code_cache_load(CodeCache *cache, const char *path) {
  int descriptor = open(path, O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return errno == ENOENT ? NULL : strerror(errno);
  const char *fault = read_file(cache, descriptor);
  close(descriptor);
  return fault;
}

const char *code_cache_save(const CodeCache *cache, const char *path) {
  char draft[PATH_MAX + sizeof ".XXXXXX"];
  snprintf(draft, sizeof draft, "%s.XXXXXX", path);
  int descriptor = mkstemp(draft);
  FILE *file = descriptor < 0 ? NULL : fdopen(descriptor, "w");
  if (!file) return strerror(errno);
  Hello head = file_head();
  fwrite(&head, sizeof head, 1, file);
  for (const CachedCode *entry = cache->oldest; entry; entry = entry->newer) {
    if (entry->is_replaced) continue;
    const char *bytes = (const char *)entry + offsetof(CachedCode, key);
    size_t size_bytes = ENTRY_HEAD_BYTES + (size_t)entry->size_bytes;
    CodeKey checksum = code_key_of(bytes, size_bytes);
    fwrite(bytes, size_bytes, 1, file);
    fwrite(&checksum, sizeof checksum, 1, file);
  }
  bool is_written = !ferror(file);
  if (fclose(file) == 0 && is_written && rename(draft, path) == 0) return NULL;
  const char *fault = strerror(errno);
  unlink(draft);
  return fault;
}
