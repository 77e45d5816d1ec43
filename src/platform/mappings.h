// Memory that comes straight from the kernel, in whole pages: for allocators that must be able to
// give it back, and for machine code.
//
// Every mapping here is private, so each side of a fork() has its own. It starts as zeros, and a
// page takes no memory until it is touched. A function that fails leaves the reason in errno.
#pragma once

#include "platform/hints.h"

// A power of two from 4 to 64 kB, which is known only when the process runs.
size_t mapping_page_bytes(void);

// An address near the top of the address space, whose size differs between processors and kernels.
uintptr_t mapping_top_address(void);

// Maps writable memory wherever there is room. NULL on failure.
void *mapping_create(size_t size_bytes) MUST_CHECK;

typedef enum { MAPPING_INACCESSIBLE, MAPPING_EXECUTABLE } MappingAccess;

// Maps memory exactly at `start`. If any of that range is in use it fails with EEXIST.
bool mapping_create_at(void *start, size_t size_bytes, MappingAccess access) MUST_CHECK;

// Unmaps any run of whole pages.
void mapping_destroy(void *start, size_t size_bytes);

// Gives back the memory of these pages, whose contents are no longer wanted. They stay mapped.
void mapping_discard(void *start, size_t size_bytes);

// Makes `copy`, from mapping_create(), executable and no longer writable, and moves it over the
// pages at `to`. The move is one step, so other threads may be running in those pages as long as
// the copy has the same bytes where they run. The copy is used up, even on failure.
bool mapping_replace_code(char *to, char *copy, size_t size_bytes) MUST_CHECK;
