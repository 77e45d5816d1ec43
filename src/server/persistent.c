#include "server/persistent.h"

#include "platform/mappings.h"

typedef struct PersistentChunk {
  struct PersistentChunk *next;
  struct PersistentChunk **link;  // what points to it
  size_t size_bytes;
  size_t used_bytes;
  size_t live_count;
} PersistentChunk;

// A larger block has a chunk to itself. Each block follows the address of its chunk.
enum { CHUNK_BYTES = 64 << 10, LARGE_BYTES = CHUNK_BYTES / 4 };

static void lock(PersistentAllocator *allocator) {
  if (pthread_mutex_trylock(&allocator->lock) == 0) return;
  ADD_RELAXED(allocator->lock_waits, 1);
  pthread_mutex_lock(&allocator->lock);
}

// Adds to both budgets, and returns whether they still hold. To give memory back, pass its size
// negated.
static bool charge(PersistentAllocator *allocator, size_t size_bytes) {
  Budget *shared = allocator->shared;
  bool fits = ADD_RELAXED(allocator->own.used_bytes, size_bytes) <= allocator->own.limit_bytes;
  return (!shared || ADD_RELAXED(shared->used_bytes, size_bytes) <= shared->limit_bytes) && fits;
}

static PersistentChunk *map_chunk(PersistentAllocator *allocator, size_t size_bytes) {
  PersistentChunk *chunk = charge(allocator, size_bytes) ? mapping_create(size_bytes) : NULL;
  if (!chunk) {
    charge(allocator, -size_bytes);
    return NULL;
  }
  *chunk = (PersistentChunk){allocator->chunks, &allocator->chunks, size_bytes, sizeof *chunk};
  if (chunk->next) chunk->next->link = &chunk->next;
  return allocator->chunks = chunk;
}

static void unmap_chunk(PersistentAllocator *allocator, PersistentChunk *chunk) {
  *chunk->link = chunk->next;
  if (chunk->next) chunk->next->link = chunk->link;
  if (allocator->current == chunk) allocator->current = NULL;
  charge(allocator, -chunk->size_bytes);
  mapping_destroy(chunk, chunk->size_bytes);
}

void persistent_open(PersistentAllocator *allocator, size_t limit_bytes, Budget *shared) {
  *allocator = (PersistentAllocator){.own.limit_bytes = limit_bytes, .shared = shared};
  pthread_mutex_init(&allocator->lock, NULL);
}

void persistent_destroy(PersistentAllocator *allocator) {
  while (allocator->chunks) unmap_chunk(allocator, allocator->chunks);
  pthread_mutex_destroy(&allocator->lock);
}

void *persistent_allocate(PersistentAllocator *allocator, size_t size_bytes) {
  size_bytes = sizeof(PersistentChunk *) + ROUND_UP(size_bytes, sizeof(PersistentChunk *));
  lock(allocator);
  PersistentChunk *chunk = allocator->current, **block = NULL;
  if (size_bytes > LARGE_BYTES) {
    size_t page_bytes = mapping_page_bytes();
    chunk = map_chunk(allocator, ROUND_UP(sizeof *chunk + size_bytes, page_bytes));
  } else if (!chunk || chunk->used_bytes + size_bytes > chunk->size_bytes) {
    chunk = allocator->current = map_chunk(allocator, CHUNK_BYTES);
  }
  if (chunk) {
    block = (PersistentChunk **)((char *)chunk + chunk->used_bytes);
    *block++ = chunk;
    chunk->used_bytes += size_bytes;
    chunk->live_count++;
  }
  pthread_mutex_unlock(&allocator->lock);
  return block;
}

void persistent_free(PersistentAllocator *allocator, void *block) {
  if (!block) return;
  PersistentChunk *chunk = ((PersistentChunk **)block)[-1];
  lock(allocator);
  if (--chunk->live_count == 0) unmap_chunk(allocator, chunk);
  pthread_mutex_unlock(&allocator->lock);
}

bool persistent_is_named_by(PersistentAllocator *allocator, const void *block, size_t size_bytes) {
  const uintptr_t *words = block;
  bool is_named = false;
  lock(allocator);
  for (const PersistentChunk *chunk = allocator->chunks; chunk; chunk = chunk->next) {
    for (size_t i = 0; i < size_bytes / sizeof *words; i++) {
      is_named |= words[i] - (uintptr_t)chunk < chunk->size_bytes;
    }
  }
  pthread_mutex_unlock(&allocator->lock);
  return is_named;
}
