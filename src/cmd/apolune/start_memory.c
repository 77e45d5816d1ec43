#include "cmd/apolune/start_memory.h"

#include <malloc.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "base/attributes.h"
#include "base/huge_pages.h"

enum {
  START_BYTES = 3 * HUGE_PAGE_BYTES,
  USUAL_TOP_PAD_BYTES = 128 << 10,
  // Setting any parameter stops malloc() from raising its thresholds. This is where it would stop.
  MAPPING_THRESHOLD_BYTES = 32 << 20,
  // For what malloc() writes after a block.
  MARGIN_BYTES = 64,
};

// Never touched or freed. It ends just before the first huge page.
static void *volatile filler;

static bool is_limited(int resource) {
  struct rlimit limit;
  return getrlimit(resource, &limit) != 0 || limit.rlim_cur != RLIM_INFINITY;
}

void start_memory_use_huge_pages(void) {
  // All of this trades address space for time, and under a limit the program may need the space.
  if (is_limited(RLIMIT_AS) || is_limited(RLIMIT_DATA)) return;
  mallopt(M_MMAP_THRESHOLD, MAPPING_THRESHOLD_BYTES);
  mallopt(M_TRIM_THRESHOLD, 2 * MAPPING_THRESHOLD_BYTES);
  // Advice holds only for addresses that the heap has already, so it is made to grow now.
  mallopt(M_TOP_PAD, START_BYTES + HUGE_PAGE_BYTES);
  filler = malloc(2 * USUAL_TOP_PAD_BYTES);
  mallopt(M_TOP_PAD, USUAL_TOP_PAD_BYTES);
  if (!filler) return;
  uintptr_t start = (uintptr_t)filler;
  uintptr_t first_page = ROUND_UP(start + 4 * USUAL_TOP_PAD_BYTES, HUGE_PAGE_BYTES);
  filler = realloc(filler, first_page - start - MARGIN_BYTES);
  madvise((void *)first_page, START_BYTES, MADV_HUGEPAGE);
}
