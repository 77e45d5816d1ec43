// Hashing and finding the keys of a shape that are compared by their bits: numbers, booleans and
// addresses. The hash is seeded for each process, so that nobody can choose keys that collide.
#pragma once

#include "model/runtime.h"
#include "model/shape.h"

// Only the bits above those that choose a bucket are mixed. So a run of integers does not collide
// with itself and has its buckets side by side, and no stride is worse than chance. The product
// with the seed is well mixed only in its high bytes, and badly for some pairs of seed and stride,
// so those bytes are swapped to the bottom and mixed again.
static ALWAYS_INLINE uint32_t shape_hash_bits(const Shape *shape, uint64_t bits) {
  uint64_t high_bits = bits & (uint64_t)(int64_t)shape->bucket_bits;
  return (uint32_t)bits + key_hash_bits(__builtin_bswap64(high_bits * runtime.key_hash_seed));
}

// `key` is *normalised*: it is not nil, nor a float with an integer's value, and a boolean has a
// payload of zero. So equal keys, strings apart, have equal bits.
static inline uint32_t key_hash(const Shape *shape, Value key) {
  return key.tag == TAG_STRING ? string_hash(key.as.string) : shape_hash_bits(shape, key.as.bits);
}

// These two are for a normalised key that is not a string.
static ALWAYS_INLINE int32_t shape_find_hashed(const Shape *shape, Value key, uint32_t hash) {
  FOR_EACH_IN_CHAIN(link, shape, hash) {
    const Key *found = &shape->keys[link - 1];
    if (found->as.bits == key.as.bits && key_tag(found) == key.tag) return (int32_t)link - 1;
  }
  return SLOT_ABSENT;
}

static ALWAYS_INLINE int32_t shape_find_by_bits(const Shape *shape, Value key) {
  return shape_find_hashed(shape, key, shape_hash_bits(shape, key.as.bits));
}
