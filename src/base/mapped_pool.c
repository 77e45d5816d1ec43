// Blocks are cut from mapped *chunks*. Each has its size in a header, and a free one in its last
// word too, so that freeing merges neighbours at once (Knuth's boundary tags). Free blocks are on
// lists by the power of two below their size. A large block has a chunk of its own.
#include "base/mapped_pool.h"

#include <pthread.h>
#include <string.h>

#include "base/poison.h"
#include "platform/mappings.h"

#ifdef APOLUNE_HAS_ASAN
#include <sanitizer/lsan_interface.h>
#endif

enum {
  CHUNK_BYTES = 512 << 10,
  LARGE_BYTES = CHUNK_BYTES / 4,
  SPARE_CHUNK_LIMIT = 2,  // empty ones that are kept, so that a compilation need not map its memory
  LIST_COUNT = 20,
};
static_assert(CHUNK_BYTES <= 1 << LIST_COUNT, "there is a list for every size");

// The low bits of a header. The rest is the block's size, with the header.
enum {
  IS_FREE = 1 << 0,
  FOLLOWS_FREE = 1 << 1,
  IS_LARGE = 1 << 2,
};

// Its blocks follow it, and then a header of size zero that is never free.
typedef struct PoolChunk {
  _Alignas(MAPPED_POOL_GRAIN_BYTES) struct PoolChunk *next;
  struct PoolChunk **link;
  size_t size_bytes;
} PoolChunk;

typedef struct PoolBlock {
  size_t header;
  struct PoolBlock *next, **link;  // while it is free
} PoolBlock;

enum {
  HEADER_BYTES = sizeof(size_t),
  SMALLEST_BYTES = sizeof(PoolBlock) + sizeof(size_t),
  CHUNK_OVERHEAD_BYTES = sizeof(PoolChunk) + MAPPED_POOL_GRAIN_BYTES,
  WHOLE_CHUNK_BYTES = CHUNK_BYTES - CHUNK_OVERHEAD_BYTES,
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

// All under that lock, and so is every header.
static struct MappedPool {
  PoolChunk *chunks;
  PoolBlock *lists[LIST_COUNT];
  int spare_count;
  size_t mapped_bytes;
} pool;

void mapped_pool_lock(void) { pthread_mutex_lock(&lock); }
void mapped_pool_unlock(void) { pthread_mutex_unlock(&lock); }

// ---- Chunks ----

// Returns its first block, which has no header yet.
static PoolBlock *map_chunk(size_t size_bytes) {
  PoolChunk *chunk = mapping_create(size_bytes);
  if (!chunk) return NULL;
#ifdef APOLUNE_HAS_ASAN
  // A block here may hold the only pointer to one from malloc().
  __lsan_register_root_region(chunk, size_bytes);
#endif
  *chunk = (PoolChunk){pool.chunks, &pool.chunks, size_bytes};
  if (chunk->next) chunk->next->link = &chunk->next;
  pool.chunks = chunk;
  pool.mapped_bytes += size_bytes;
  return (PoolBlock *)(chunk + 1);
}

static void unmap_chunk(PoolChunk *chunk) {
  *chunk->link = chunk->next;
  if (chunk->next) chunk->next->link = chunk->link;
  pool.mapped_bytes -= chunk->size_bytes;
#ifdef APOLUNE_HAS_ASAN
  __lsan_unregister_root_region(chunk, chunk->size_bytes);
#endif
  unpoison(chunk, chunk->size_bytes);
  mapping_destroy(chunk, chunk->size_bytes);
}

// ---- Free blocks ----

static size_t size_of(const PoolBlock *block) {
  return block->header & -(size_t)MAPPED_POOL_GRAIN_BYTES;
}
static PoolBlock *block_after(PoolBlock *block) {
  return (PoolBlock *)((char *)block + size_of(block));
}
static size_t *size_before(PoolBlock *block) { return (size_t *)block - 1; }
static int list_for(size_t size_bytes) { return 63 - __builtin_clzll(size_bytes); }

// Neither of its neighbours is free.
static void add_free(PoolBlock *block, size_t size_bytes) {
  PoolBlock **list = &pool.lists[list_for(size_bytes)];
  unpoison(block, sizeof *block);
  *block = (PoolBlock){size_bytes | IS_FREE, *list, list};
  if (block->next) block->next->link = &block->next;
  *list = block;
  PoolBlock *after = block_after(block);
  unpoison(size_before(after), sizeof(size_t));
  *size_before(after) = size_bytes;
  after->header |= FOLLOWS_FREE;
  pool.spare_count += size_bytes == WHOLE_CHUNK_BYTES;
}

static void remove_free(const PoolBlock *block) {
  *block->link = block->next;
  if (block->next) block->next->link = block->link;
  pool.spare_count -= size_of(block) == WHOLE_CHUNK_BYTES;
}

// Only the first of each list is tried. In every list but the lowest, that one is large enough.
static PoolBlock *find_free(size_t size_bytes) {
  for (int list = list_for(size_bytes); list < LIST_COUNT; list++) {
    if (pool.lists[list] && size_of(pool.lists[list]) >= size_bytes) return pool.lists[list];
  }
  PoolBlock *whole = map_chunk(CHUNK_BYTES);
  if (whole) add_free(whole, WHOLE_CHUNK_BYTES);
  return whole;
}

// ---- Blocks in use ----

static PoolBlock *take_small(size_t size_bytes) {
  PoolBlock *block = find_free(size_bytes);
  if (!block) return NULL;
  remove_free(block);
  size_t rest_bytes = size_of(block) - size_bytes;
  block->header -= IS_FREE;
  if (rest_bytes < SMALLEST_BYTES) {
    block_after(block)->header -= FOLLOWS_FREE;
  } else {
    block->header -= rest_bytes;
    add_free(block_after(block), rest_bytes);
  }
  return block;
}

static PoolBlock *take_large(size_t size_bytes) {
  PoolBlock *block = map_chunk(CHUNK_OVERHEAD_BYTES + size_bytes);
  if (block) block->header = IS_LARGE;
  return block;
}

static void give_back_small(PoolBlock *block) {
  size_t size_bytes = size_of(block);
  poison((char *)block + HEADER_BYTES, size_bytes - HEADER_BYTES);
  const PoolBlock *after = block_after(block);
  if (after->header & IS_FREE) {
    remove_free(after);
    size_bytes += size_of(after);
  }
  if (block->header & FOLLOWS_FREE) {
    block = (PoolBlock *)((char *)block - *size_before(block));
    remove_free(block);
    size_bytes += size_of(block);
  }
  if (size_bytes == WHOLE_CHUNK_BYTES && pool.spare_count == SPARE_CHUNK_LIMIT) {
    unmap_chunk((PoolChunk *)block - 1);
  } else {
    add_free(block, size_bytes);
  }
}

void *mapped_pool_allocate(size_t size_bytes, bool is_zeroed) {
  if (size_bytes > PTRDIFF_MAX) return NULL;
  size_t block_bytes =
      MAXIMUM(ROUND_UP(HEADER_BYTES + size_bytes, MAPPED_POOL_GRAIN_BYTES), SMALLEST_BYTES);
  bool is_large = block_bytes >= LARGE_BYTES;
  mapped_pool_lock();
  PoolBlock *block = is_large ? take_large(block_bytes) : take_small(block_bytes);
  mapped_pool_unlock();
  if (!block) return NULL;
  char *bytes = (char *)block + HEADER_BYTES;
  unpoison(bytes, size_bytes);
  // A new mapping is all zeros, and its pages cost nothing until they are touched.
  return is_zeroed && !is_large ? memset(bytes, 0, size_bytes) : bytes;
}

void mapped_pool_free(void *bytes) {
  PoolBlock *block = (PoolBlock *)((char *)bytes - HEADER_BYTES);
  mapped_pool_lock();
  if (block->header & IS_LARGE) {
    unmap_chunk((PoolChunk *)block - 1);
  } else {
    give_back_small(block);
  }
  mapped_pool_unlock();
}

size_t mapped_pool_size_bytes(void) {
  mapped_pool_lock();
  size_t size_bytes = pool.mapped_bytes;
  mapped_pool_unlock();
  return size_bytes;
}

void mapped_pool_close(void) {
  mapped_pool_lock();
  while (pool.chunks) unmap_chunk(pool.chunks);
  pool = (struct MappedPool){0};
  mapped_pool_unlock();
}
