// Huge pages for large blocks of memory. Such a block is mostly a hash table or a growing array. In
// small pages, nearly every probe of a hash table misses the TLB, and an array takes a page fault
// each time that it grows by a page.
#pragma once

#include <stddef.h>

enum { HUGE_PAGE_BYTES = 2 << 20 };

// Asks the kernel for huge pages under `block`, from malloc() or NULL, if it is large. Returns it.
void *huge_pages_advise(void *block, size_t size_bytes);
