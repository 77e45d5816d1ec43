// glibc's malloc() keeps what is freed for the next request, so it needs no help.
#include "platform/allocator.h"

#include <malloc.h>

void *allocator_take(size_t size_bytes) { return malloc(size_bytes); }

void *allocator_take_zeroed(size_t size_bytes) { return calloc(1, size_bytes); }

void *allocator_resize(void *block, size_t size_bytes) { return realloc(block, size_bytes); }

void allocator_give_back(void *block) { free(block); }

void allocator_trim(void) { malloc_trim(0); }
