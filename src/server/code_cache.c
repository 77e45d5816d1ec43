#include "server/code_cache.h"

#include <openssl/sha.h>
#include <string.h>

enum { BYTES_PER_BUCKET = 8 << 10 };

CodeKey code_key_of(const void *bytes, size_t size_bytes) {
  CodeKey key;
  // It fails only for lack of memory, and a key that is not the job's would serve wrong code.
  if (!SHA256(bytes, size_bytes, key.digest)) __builtin_trap();
  return key;
}

CodeKey code_key_of_kind(KeyKind kind, const void *bytes, size_t size_bytes) {
  CodeKey key = code_key_of(bytes, size_bytes);
  key.digest[0] ^= (uint8_t)kind;
  return key;
}

bool code_cache_open(CodeCache *cache, PersistentAllocator *global, size_t limit_bytes) {
  *cache = (CodeCache){.global = global,
                       .bucket_count = limit_bytes / BYTES_PER_BUCKET + 1,
                       .limit_bytes = limit_bytes};
  pthread_mutex_init(&cache->listings_lock, NULL);
  pthread_mutex_init(&cache->lock, NULL);
  cache->buckets = persistent_allocate(global, cache->bucket_count * sizeof *cache->buckets);
  return cache->buckets != NULL;
}

static CachedCode **place_of(const CodeCache *cache, const CodeKey *key) {
  uint64_t hash;
  memcpy(&hash, key->digest, sizeof hash);
  CachedCode **place = &cache->buckets[hash % cache->bucket_count];
  while (*place && memcmp(&(*place)->key, key, sizeof *key) != 0) place = &(*place)->next_in_bucket;
  return place;
}

bool code_cache_find(CodeCache *cache, const CodeKey *key, RegionBuffer *copy, size_t *size_bytes) {
  pthread_mutex_lock(&cache->lock);
  CachedCode *entry = *place_of(cache, key);
  bool is_found = entry && region_reserve(copy, entry->size_bytes);
  if (is_found) {
    entry->was_used = true;
    memcpy(copy->bytes, entry->bytes, *size_bytes = entry->size_bytes);
  }
  pthread_mutex_unlock(&cache->lock);
  return is_found;
}

size_t code_cache_read(CodeCache *cache, const CodeKey *key, void *copy, size_t room_bytes) {
  pthread_mutex_lock(&cache->lock);
  CachedCode *entry = *place_of(cache, key);
  size_t size_bytes = entry ? entry->size_bytes : 0;
  if (entry && size_bytes <= room_bytes) {
    entry->was_used = true;
    memcpy(copy, entry->bytes, size_bytes);
  }
  pthread_mutex_unlock(&cache->lock);
  return size_bytes;
}

static void append(CodeCache *cache, const CodeKey *key, const void *bytes, size_t size_bytes) {
  CachedCode *entry = allocate_in_region(sizeof *entry + size_bytes);
  if (!entry) return;
  entry->key = *key;
  entry->size_bytes = (uint32_t)size_bytes;
  if (size_bytes) memcpy(entry->bytes, bytes, size_bytes);
  *place_of(cache, key) = entry;
  *(cache->oldest ? &cache->newest->newer : &cache->oldest) = entry;
  cache->newest = entry;
  ADD_RELAXED(cache->size_bytes, sizeof *entry + size_bytes);
  ADD_RELAXED(cache->entry_count, 1);
}

static void unlist(CodeCache *cache, const CachedCode *entry) {
  *place_of(cache, &entry->key) = entry->next_in_bucket;
  ADD_RELAXED(cache->entry_count, -1);
}

static void retire_oldest(CodeCache *cache) {
  CachedCode *entry = cache->oldest;
  cache->oldest = entry->newer;
  ADD_RELAXED(cache->size_bytes, -(sizeof *entry + entry->size_bytes));
  if (!entry->is_replaced) {
    unlist(cache, entry);
    if (entry->was_used) append(cache, &entry->key, entry->bytes, entry->size_bytes);
    ADD_RELAXED(cache->eviction_count, !entry->was_used);
  }
  free_in_region(entry);
}

void code_cache_put(CodeCache *cache, const CodeKey *key, const void *bytes, size_t size_bytes) {
  size_t entry_bytes = sizeof(CachedCode) + size_bytes;
  pthread_mutex_lock(&cache->lock);
  CachedCode *old = *place_of(cache, key);
  bool is_same = old && old->size_bytes == size_bytes &&
                 (!size_bytes || memcmp(old->bytes, bytes, size_bytes) == 0);
  if (entry_bytes <= cache->limit_bytes && !is_same) {
    IN_GLOBAL_REGION(cache->global);
    if (old) {
      unlist(cache, old);
      old->is_replaced = true;
    }
    while (cache->size_bytes + entry_bytes > cache->limit_bytes) retire_oldest(cache);
    append(cache, key, bytes, size_bytes);
  }
  pthread_mutex_unlock(&cache->lock);
}
