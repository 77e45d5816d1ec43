#include "base/arena.h"

#include <limits.h>

#include "base/memory.h"

struct ArenaBlock {
  ArenaBlock *previous;
  size_t size_bytes;
};

enum { FIRST_BLOCK_BYTES = 8 << 10, LARGEST_BLOCK_BYTES = 64 << 10, FIRST_VECTOR_CAPACITY = 4 };

void *arena_allocate_in_new_block(Arena *arena, size_t size_bytes) {
  size_t usual_bytes = arena->blocks ? MINIMUM(arena->blocks->size_bytes * 2, LARGEST_BLOCK_BYTES)
                                     : FIRST_BLOCK_BYTES;
  size_t block_bytes = MAXIMUM(usual_bytes, sizeof(ArenaBlock) + size_bytes);
  bool fits = !arena->limit_bytes || arena->size_bytes + block_bytes <= arena->limit_bytes;
  ArenaBlock *block = fits ? memory_resize(MEMORY_SCRATCH, NULL, 0, block_bytes) : NULL;
  if (!block) longjmp(*arena->on_exhausted, ARENA_EXHAUSTED);
  *block = (ArenaBlock){arena->blocks, block_bytes};
  arena->blocks = block;
  arena->size_bytes += block_bytes;

  // A block made for one large request leaves the current block in use.
  char *bytes = (char *)(block + 1);
  if (block_bytes == usual_bytes) {
    arena->cursor = bytes + size_bytes;
    arena->limit = (char *)block + block_bytes;
  }
  return bytes;
}

void *arena_grow_vector(Arena *arena, const void *items, int *capacity, size_t item_size_bytes) {
  int count = *capacity;
  if (count > INT_MAX / 2) longjmp(*arena->on_exhausted, ARENA_EXHAUSTED);
  int grown_capacity = count ? count * 2 : FIRST_VECTOR_CAPACITY;
  void *grown = arena_allocate(arena, (size_t)grown_capacity * item_size_bytes);
  if (count) memcpy(grown, items, (size_t)count * item_size_bytes);
  *capacity = grown_capacity;
  return grown;
}

static void release_inner(Arena *arena) {
  if (arena->inner) arena_release(arena->inner);
  arena->inner = NULL;
}

Arena *arena_renew_inner(Arena *arena) {
  release_inner(arena);
  Arena *inner = arena_copy(arena, arena, sizeof *arena);
  // It keeps the settings, and owns none of the blocks.
  inner->blocks = NULL;
  arena_release(inner);
  return arena->inner = inner;
}

void arena_release(Arena *arena) {
  release_inner(arena);
  while (arena->blocks) {
    ArenaBlock *block = arena->blocks;
    arena->blocks = block->previous;
    memory_free(MEMORY_SCRATCH, block, block->size_bytes);
  }
  arena->cursor = arena->limit = NULL;
  arena->size_bytes = 0;
}
