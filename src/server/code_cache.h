// Compiled code that all clients share, by the SHA-256 of the job that it was compiled from. The
// server computes both, so a client can affect only what its own job gives. The catalogue
// keeps its records here too.
//
// Entries queue by age. The oldest is evicted, unless it was used since it joined: then it is
// copied to the back. Memory is thus freed in the order of its allocation, and cannot fragment.
#pragma once

#include "server/allocation_region.h"

typedef struct CodeKey {
  uint8_t digest[32];
} CodeKey;

typedef struct CachedCode {
  struct CachedCode *next_in_bucket;
  struct CachedCode *newer;
  bool was_used;
  bool is_replaced;  // so it is in no bucket, and only waits for its turn to be freed
  // From here on, as the cache's file has it.
  CodeKey key;
  uint32_t size_bytes;  // of the encoded Output; 0 for a function that is too large
  uint8_t bytes[];
} CachedCode;

// Any thread may use it. The three statistics are atomic.
typedef struct CodeCache {
  pthread_mutex_t listings_lock;  // the catalogue's, held while it changes a listing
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

// No bytes of one kind give a key of another, short of breaking SHA-256.
typedef enum { KEY_OF_JOB, KEY_OF_OFFER, KEY_OF_LISTING } KeyKind;

CodeKey code_key_of(const void *bytes, size_t size_bytes);
CodeKey code_key_of_kind(KeyKind kind, const void *bytes, size_t size_bytes);

// It lasts as long as `global`.
bool code_cache_open(CodeCache *cache, PersistentAllocator *global, size_t limit_bytes) MUST_CHECK;

// Copies the entry into `copy`, which is of the caller's region. False if either is lacking.
bool code_cache_find(CodeCache *cache, const CodeKey *key, RegionBuffer *copy, size_t *size_bytes);

// The size of the entry, or 0 if there is none. It is copied if it fits.
size_t code_cache_read(CodeCache *cache, const CodeKey *key, void *copy, size_t room_bytes);

// Replaces what the key had. Does nothing if there is no room.
void code_cache_put(CodeCache *cache, const CodeKey *key, const void *bytes, size_t size_bytes);

// In cache_file.c, for when no other thread runs. Each returns NULL or what went wrong. Clients run
// what is loaded, so the file must be this user's, and closed to others' writing.
const char *code_cache_load(CodeCache *cache, const char *path);
const char *code_cache_save(const CodeCache *cache, const char *path);
