// Hashing of bytes. xxHash is compiled in, so that the library links nothing for it.
#pragma once

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/attributes.h"

static inline uint64_t hash_bytes(const void *bytes, size_t length, uint64_t seed) {
  return XXH3_64bits_withSeed(bytes, length, seed);
}
