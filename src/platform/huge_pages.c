#include "platform/huge_pages.h"

#include <stdint.h>
#include <sys/mman.h>

#include "platform/mappings.h"

// A block of this size, however it is aligned, holds a whole huge page.
enum { LARGE_BLOCK_BYTES = 2 * HUGE_PAGE_BYTES };

// The advice starts with the page of malloc()'s header. Otherwise it would split the block's
// mapping in two, and realloc() could no longer move that without copying.
void *huge_pages_advise(void *block, size_t size_bytes) {
  if (size_bytes < LARGE_BLOCK_BYTES || !block) return block;
  size_t offset = (uintptr_t)block % mapping_page_bytes();
  madvise((char *)block - offset, offset + size_bytes, MADV_HUGEPAGE);
  return block;
}
