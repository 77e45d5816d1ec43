// A large block is mostly a hash table or a growing array. In small pages, nearly every probe of
// the one misses the TLB, and the other takes a fault for each 4 kB.
#pragma once

#include <stddef.h>

enum { HUGE_PAGE_BYTES = 2 << 20 };

// Asks the kernel for huge pages under `block`, from malloc() or NULL, if it is large. Returns it.
void *huge_pages_advise(void *block, size_t size_bytes);
