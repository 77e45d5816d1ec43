// An *arena* is scratch memory for one job, such as a parse or a compilation. Allocating moves a
// cursor, nothing is freed alone, and everything is released at once. Running out abandons the job
// by a jump to the place that its owner named, so code that works in an arena checks no allocation.
#pragma once

#include <setjmp.h>
#include <string.h>

#include "base/allowance.h"

typedef struct ArenaBlock ArenaBlock;

typedef struct Arena {
  struct Arena *inner;
  char *cursor;
  char *limit;
  ArenaBlock *blocks;
  ArenaBlock *resizable;  // the blocks that arena_resize() has made, each for one large array
  jmp_buf *on_exhausted;  // receives ARENA_EXHAUSTED, through longjmp
  Allowance *allowance;   // NULL for none
} Arena;

enum { ARENA_EXHAUSTED = 1, ARENA_ALIGNMENT = 8 };

void *arena_allocate_in_new_block(Arena *arena, size_t size_bytes);

// The bytes are not zeroed.
static inline void *arena_allocate(Arena *arena, size_t size_bytes) {
  size_bytes = ROUND_UP(size_bytes, ARENA_ALIGNMENT);
  if (UNLIKELY(size_bytes >= (uintptr_t)arena->limit - (uintptr_t)arena->cursor)) {
    return arena_allocate_in_new_block(arena, size_bytes);
  }
  arena->cursor += size_bytes;
  return arena->cursor - size_bytes;
}

static inline void *arena_allocate_zeroed(Arena *arena, size_t size_bytes) {
  return memset(arena_allocate(arena, size_bytes), 0, size_bytes);
}

static inline void *arena_copy(Arena *arena, const void *bytes, size_t size_bytes) {
  void *copy = arena_allocate(arena, size_bytes);
  return size_bytes ? memcpy(copy, bytes, size_bytes) : copy;
}

void arena_reuse_blocks(Arena *arena, const Arena *before);

// Takes back what was allocated since `before` was copied from the arena, other than large arrays
// from arena_resize().
static inline void arena_reuse(Arena *arena, const Arena *before) {
  if (LIKELY(arena->blocks == before->blocks)) {
    arena->cursor = before->cursor;
  } else {
    arena_reuse_blocks(arena, before);
  }
}

// For an array that may grow to be most of the arena, and so must leave no old copies behind. It
// starts as NULL with no bytes, and only grows. Its old address is invalid afterwards.
void *arena_resize(Arena *arena, void *array, size_t old_bytes, size_t new_bytes);

// Frees such an array now, if it is large.
void arena_discard(Arena *arena, void *array, size_t size_bytes);

// An empty arena that is released with `arena`, or earlier by the next call of this.
Arena *arena_renew_inner(Arena *arena);

// Abandons the job, as running out of memory does, if the caller lies below its allowance's floor.
void arena_check_stack(const Arena *arena);

// Frees every block. The arena can be used again.
void arena_release(Arena *arena);

#define ARENA_NEW(arena, Type, count) \
  ((Type *)arena_allocate_zeroed(arena, sizeof(Type) * (size_t)(count)))

// A growing array in an arena. All zeros is the empty vector.
#define VECTOR(Type) \
  struct {           \
    Type *items;     \
    int count;       \
    int capacity;    \
  }

void *arena_grow_vector(Arena *arena, const void *items, int *capacity, size_t item_size_bytes);
void *arena_resize_vector(Arena *arena, void *items, int *capacity, size_t item_size_bytes);

// The first leaves the old items where they were when the vector grows. The second is for a vector
// that may be very long, and grows it by arena_resize(). One vector uses only one of the two.
#define VECTOR_PUSH(arena, vector, ...) \
  VECTOR_PUSH_BY(arena_grow_vector, arena, vector, __VA_ARGS__)
#define LONG_VECTOR_PUSH(arena, vector, ...) \
  VECTOR_PUSH_BY(arena_resize_vector, arena, vector, __VA_ARGS__)

#define LONG_VECTOR_DISCARD(arena, vector) \
  arena_discard(arena, (vector).items, (size_t)(vector).capacity * sizeof *(vector).items)

#define VECTOR_PUSH_BY(grow, arena, vector, ...)                                            \
  do {                                                                                      \
    __typeof__(*(vector).items) pushed_item = __VA_ARGS__;                                  \
    if (UNLIKELY((vector).count == (vector).capacity)) {                                    \
      (vector).items = grow(arena, (vector).items, &(vector).capacity, sizeof pushed_item); \
    }                                                                                       \
    (vector).items[(vector).count++] = pushed_item;                                         \
  } while (0)
