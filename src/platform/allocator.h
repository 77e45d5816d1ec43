// The C library's allocator, as the VM's heaps and process-wide memory use it. Every block is one
// of malloc()'s, so a host that replaces a state's lua_Alloc may give it to realloc() or free().
#pragma once

#include "platform/hints.h"

// Like malloc(), calloc(), realloc() and free(). No size is zero.
void *allocator_take(size_t size_bytes) MUST_CHECK;
void *allocator_take_zeroed(size_t size_bytes) MUST_CHECK;
void *allocator_resize(void *block, size_t size_bytes) MUST_CHECK;
void allocator_give_back(void *block);

// Gives the system all the whole pages that are free.
void allocator_trim(void);
