// musl's malloc() has no parameters. It maps its memory in small groups and unmaps each when it is
// empty, so it has no heap to put in huge pages. Spare memory is kept by platform/musl/allocator.c.
#include "platform/commands/malloc_tuning.h"

#include "platform/allocator.h"

void malloc_tuning_keep_some_spare(void) {}

void malloc_tuning_start_in_huge_pages(void) {}

void malloc_tuning_limit_spare(size_t size_bytes) { (void)size_bytes; }

void malloc_tuning_trim(void) { allocator_trim(); }
