#include "platform/commands/malloc_tuning.h"

#include <malloc.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "platform/hints.h"
#include "platform/huge_pages.h"

enum {
  START_BYTES = 3 * HUGE_PAGE_BYTES,
  USUAL_TOP_PAD_BYTES = 128 << 10,
  // Setting any parameter stops malloc() from raising its thresholds. This is where it would stop.
  MAPPING_THRESHOLD_BYTES = 32 << 20,
  HALF_OF_SPARE_BYTES = 2 << 20,
  // For what malloc() writes after a block.
  MARGIN_BYTES = 64,
};

// A block that uses up the heap as far as the first huge page, so that later blocks come from
// there. It is never touched or freed.
static void *volatile filler;

static bool is_limited(int resource) {
  struct rlimit limit;
  return getrlimit(resource, &limit) != 0 || limit.rlim_cur != RLIM_INFINITY;
}

// Freeing a block that was mapped raises malloc()'s thresholds to fit it; see mallopt(3). Setting
// them instead would stop them from rising further.
void malloc_tuning_keep_some_spare(void) {
  void *volatile block = malloc(HALF_OF_SPARE_BYTES);
  free(block);
}

void malloc_tuning_start_in_huge_pages(void) {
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
  uintptr_t first_page =
      (start + 4 * USUAL_TOP_PAD_BYTES + HUGE_PAGE_BYTES - 1) & -(uintptr_t)HUGE_PAGE_BYTES;
  filler = realloc(filler, first_page - start - MARGIN_BYTES);
  madvise((void *)first_page, START_BYTES, MADV_HUGEPAGE);
}

// Left alone, malloc() raises this without bound, and malloc_trim() does not shrink threads' heaps.
void malloc_tuning_limit_spare(size_t size_bytes) { mallopt(M_TRIM_THRESHOLD, (int)size_bytes); }

void malloc_tuning_trim(void) { malloc_trim(0); }
