#include "platform/mappings.h"

#include <errno.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <unistd.h>

size_t mapping_page_bytes(void) { return (size_t)getpagesize(); }

// The random bytes lie on the first thread's stack, which the kernel puts at the top.
uintptr_t mapping_top_address(void) { return getauxval(AT_RANDOM); }

void *mapping_create(size_t size_bytes) {
  void *mapped = mmap(NULL, size_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  return mapped == MAP_FAILED ? NULL : mapped;
}

// The address is only a hint, which every kernel, emulator and sanitizer follows if it can.
// MAP_FIXED_NOREPLACE would add nothing, as some of them ignore it.
bool mapping_create_at(void *start, size_t size_bytes, MappingAccess access) {
  int protection = access == MAPPING_EXECUTABLE ? PROT_READ | PROT_EXEC : PROT_NONE;
  void *mapped = mmap(start, size_bytes, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapped == start) return true;
  if (mapped == MAP_FAILED) return false;
  munmap(mapped, size_bytes);
  errno = EEXIST;
  return false;
}

void mapping_destroy(void *start, size_t size_bytes) { munmap(start, size_bytes); }

void mapping_discard(void *start, size_t size_bytes) { madvise(start, size_bytes, MADV_DONTNEED); }

bool mapping_replace_code(char *to, char *copy, size_t size_bytes) {
  // A running thread may fetch from the copy as soon as it is in place.
  __builtin___clear_cache(copy, copy + size_bytes);
  if (mprotect(copy, size_bytes, PROT_READ | PROT_EXEC) != 0 ||
      mremap(copy, size_bytes, size_bytes, MREMAP_MAYMOVE | MREMAP_FIXED, to) == MAP_FAILED) {
    munmap(copy, size_bytes);
    return false;
  }
  // An instruction cache that goes by address may still hold code that was here before.
  __builtin___clear_cache(to, to + size_bytes);
  return true;
}
