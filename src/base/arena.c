#include "base/arena.h"

#include <limits.h>

#include "base/memory.h"

struct ArenaBlock {
  ArenaBlock *previous;
  size_t size_bytes;
};

enum { FIRST_BLOCK_BYTES = 8 << 10, LARGEST_BLOCK_BYTES = 64 << 10, FIRST_VECTOR_CAPACITY = 4 };

// `block` is NULL for a new one, whose `previous` the caller sets.
static ArenaBlock *resize_block(Arena *arena, ArenaBlock *block, size_t size_bytes) {
  size_t old_bytes = block ? block->size_bytes : 0;
  if (!allowance_take(arena->allowance, size_bytes - old_bytes)) {
    longjmp(*arena->on_exhausted, ARENA_EXHAUSTED);
  }
  block = memory_resize(MEMORY_SCRATCH, block, old_bytes, size_bytes);
  if (!block) {
    allowance_give_back(arena->allowance, size_bytes - old_bytes);
    longjmp(*arena->on_exhausted, ARENA_EXHAUSTED);
  }
  block->size_bytes = size_bytes;
  return block;
}

static ArenaBlock *add_block(Arena *arena, ArenaBlock **list, size_t size_bytes) {
  ArenaBlock *block = resize_block(arena, NULL, size_bytes);
  block->previous = *list;
  return *list = block;
}

static void remove_block(Arena *arena, ArenaBlock **link) {
  ArenaBlock *block = *link;
  *link = block->previous;
  allowance_give_back(arena->allowance, block->size_bytes);
  memory_free(MEMORY_SCRATCH, block, block->size_bytes);
}

void *arena_allocate_in_new_block(Arena *arena, size_t size_bytes) {
  size_t usual_bytes = arena->blocks ? MINIMUM(arena->blocks->size_bytes * 2, LARGEST_BLOCK_BYTES)
                                     : FIRST_BLOCK_BYTES;
  size_t block_bytes = MAXIMUM(usual_bytes, sizeof(ArenaBlock) + size_bytes);
  ArenaBlock *block = add_block(arena, &arena->blocks, block_bytes);

  // A block made for one large request leaves the current block in use.
  char *bytes = (char *)(block + 1);
  if (block_bytes == usual_bytes) {
    arena->cursor = bytes + size_bytes;
    arena->limit = (char *)block + block_bytes;
  }
  return bytes;
}

void arena_reuse_blocks(Arena *arena, const Arena *before) {
  const Arena mark = *before;  // which may lie in one of the blocks that go
  while (arena->blocks->previous != mark.blocks) remove_block(arena, &arena->blocks);
  // From the very end of a block, each later use would take a new block and give it back.
  if ((uintptr_t)mark.limit - (uintptr_t)mark.cursor < FIRST_BLOCK_BYTES / 2) {
    arena->cursor = (char *)(arena->blocks + 1);
    arena->limit = (char *)arena->blocks + arena->blocks->size_bytes;
    return;
  }
  remove_block(arena, &arena->blocks);
  arena->cursor = mark.cursor;
  arena->limit = mark.limit;
}

static ArenaBlock **link_to_resizable(Arena *arena, const void *array) {
  ArenaBlock **link = &arena->resizable;
  while (*link + 1 != array) link = &(*link)->previous;
  return link;
}

void *arena_resize(Arena *arena, void *array, size_t old_bytes, size_t new_bytes) {
  size_t block_bytes = sizeof(ArenaBlock) + new_bytes;
  if (old_bytes > LARGEST_BLOCK_BYTES) {
    ArenaBlock **link = link_to_resizable(arena, array);
    *link = resize_block(arena, *link, block_bytes);
    return *link + 1;
  }
  void *grown = new_bytes > LARGEST_BLOCK_BYTES
                    ? add_block(arena, &arena->resizable, block_bytes) + 1
                    : arena_allocate(arena, new_bytes);
  return old_bytes ? memcpy(grown, array, old_bytes) : grown;
}

void arena_discard(Arena *arena, void *array, size_t size_bytes) {
  if (size_bytes > LARGEST_BLOCK_BYTES) remove_block(arena, link_to_resizable(arena, array));
}

static int doubled(Arena *arena, int capacity) {
  if (capacity > INT_MAX / 2) longjmp(*arena->on_exhausted, ARENA_EXHAUSTED);
  return capacity ? capacity * 2 : FIRST_VECTOR_CAPACITY;
}

void *arena_grow_vector(Arena *arena, const void *items, int *capacity, size_t item_size_bytes) {
  int count = *capacity, grown_capacity = doubled(arena, count);
  void *grown = arena_allocate(arena, (size_t)grown_capacity * item_size_bytes);
  if (count) memcpy(grown, items, (size_t)count * item_size_bytes);
  *capacity = grown_capacity;
  return grown;
}

void *arena_resize_vector(Arena *arena, void *items, int *capacity, size_t item_size_bytes) {
  int grown_capacity = doubled(arena, *capacity);
  void *grown = arena_resize(arena, items, (size_t)*capacity * item_size_bytes,
                             (size_t)grown_capacity * item_size_bytes);
  *capacity = grown_capacity;
  return grown;
}

static void release_inner(Arena *arena) {
  if (arena->inner) arena_release(arena->inner);
  arena->inner = NULL;
}

Arena *arena_renew_inner(Arena *arena) {
  release_inner(arena);
  Arena inner = {.on_exhausted = arena->on_exhausted, .allowance = arena->allowance};
  return arena->inner = arena_copy(arena, &inner, sizeof inner);
}

void arena_release(Arena *arena) {
  release_inner(arena);
  while (arena->blocks) remove_block(arena, &arena->blocks);
  while (arena->resizable) remove_block(arena, &arena->resizable);
  arena->cursor = arena->limit = NULL;
}

void arena_check_stack(const Arena *arena) {
  if (arena->allowance && (uintptr_t)__builtin_frame_address(0) < arena->allowance->stack_floor) {
    longjmp(*arena->on_exhausted, ARENA_EXHAUSTED);
  }
}
