// Tells AddressSanitizer which bytes of our own allocators' memory are not in use, so that it
// reports an access to them as it would for malloc(). In other builds these do nothing.
#pragma once

#include <stddef.h>

#ifdef APOLUNE_HAS_ASAN
#include <sanitizer/asan_interface.h>
enum { CAN_POISON = 1 };
static inline void poison(const void *start, size_t size_bytes) {
  __asan_poison_memory_region(start, size_bytes);
}
static inline void unpoison(const void *start, size_t size_bytes) {
  __asan_unpoison_memory_region(start, size_bytes);
}
#else
enum { CAN_POISON = 0 };
static inline void poison(const void *start, size_t size_bytes) { (void)start, (void)size_bytes; }
static inline void unpoison(const void *start, size_t size_bytes) { (void)start, (void)size_bytes; }
#endif
