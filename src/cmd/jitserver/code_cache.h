// Compiled code that all clients share, by the SHA-256 of the job that it was compiled from. The
// server computes both, so a client can affect only what its own job gives.
//
// Entries queue by age. The oldest is evicted, unless it was used since it joined: then it is
// copied to the back. Memory is thus freed in the order of its allocation, and cannot fragment.
#pragma once

#include "cmd/jitserver/region.h"

typedef struct CodeKey {
  uint8_t digest[32];
} CodeKey;

typedef struct CachedCode {
  struct CachedCode *next_in_bucket;
  struct CachedCode *newer;
  bool was_used;
  // From here on, as the cache's file has it.
  CodeKey key;
  uint32_t size_bytes;  // of the encoded Output; 0 for a function that is too large
  uint8_t bytes[];
} CachedCode;

// Any thread may use it. The three statistics are atomic.
typedef struct CodeCache {
  pthread_mutex_t lock;
  PersistentAllocator *global;
  CachedCode **buckets;
  size_t bucket_count;
  CachedCode *oldest;
  CachedCode *newest;
  size_t limit_bytes;
  size_t size_bytes;
  size_t entry_count;
  uint64_t eviction_count;
} CodeCache;

CodeKey code_key_of(const void *bytes, size_t size_bytes);

// It lasts as long as `global`.
bool code_cache_open(CodeCache *cache, PersistentAllocator *global, size_t limit_bytes) MUST_CHECK;

// Copies the entry into `copy`, which is of the caller's region. False if either is lacking.
bool code_cache_find(CodeCache *cache, const CodeKey *key, RegionBuffer *copy, size_t *size_bytes);

// Does nothing if there is no room.
void code_cache_add(CodeCache *cache, const CodeKey *key, const void *bytes, size_t size_bytes);

// In cache_file.c, for when no other thread runs. Each returns NULL or what went wrong. Clients run
// what is loaded, so the file must be this user's, and closed to others' writing.
const char *code_cache_load(CodeCache *cache, const char *path);
const char *code_cache_save(const CodeCache *cache, const char *path);
