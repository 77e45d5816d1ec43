#include "base/memory.h"

#include <string.h>

#include "base/mapped_pool.h"
#include "platform/allocator.h"
#include "platform/huge_pages.h"
#include "platform/mappings.h"
#include "platform/system_thread.h"

// A block from malloc() that a background thread has finished with.
typedef struct DeferredBlock {
  struct DeferredBlock *next;
} DeferredBlock;

static size_t limit_for_all_bytes;
static bool uses_only_pool;
static bool is_unmeasured;
static DeferredBlock *deferred;  // atomic

void memory_use_only_pool(void) { uses_only_pool = true; }

void memory_stop_measuring(void) { is_unmeasured = true; }

void memory_set_limit(size_t limit_bytes) { STORE_RELAXED(limit_for_all_bytes, limit_bytes); }

static size_t all_in_use_bytes(void) {
  size_t bytes = 0;
#define AS_TERM(id, name, description) bytes += memory_in_use_bytes(id);
  MEMORY_GAUGES(AS_TERM)
#undef AS_TERM
  return bytes;
}

// The limit is not exact: threads that ask at the same moment may each take the last of the room.
bool memory_charge(MemoryKind kind, size_t size_bytes) {
  if (UNLIKELY(is_unmeasured)) return true;
  size_t limit_bytes = LOAD_RELAXED(limit_for_all_bytes);
  if (limit_bytes && size_bytes && all_in_use_bytes() + size_bytes > limit_bytes) {
    counter_increment(COUNTER_LIMITS_PROCESS);
    return false;
  }
  counter_add((Counter)kind, size_bytes);
  return true;
}

void memory_refund(MemoryKind kind, size_t size_bytes) {
  if (LIKELY(!is_unmeasured)) counter_add((Counter)kind, -size_bytes);
}

void memory_free_deferred(void) {
  if (!LOAD_RELAXED(deferred)) return;
  DeferredBlock *block = EXCHANGE_ACQUIRE(deferred, NULL);
  for (DeferredBlock *next; block; block = next) {
    next = block->next;
    allocator_give_back(block);
  }
}

static void release(void *block) {
  if (mapped_pool_owns(block)) {
    mapped_pool_free(block);
  } else if (system_thread_in_background()) {
    DeferredBlock *added = block;
    do {
      added->next = LOAD_RELAXED(deferred);
    } while (!COMPARE_EXCHANGE(deferred, added->next, added));
  } else {
    allocator_give_back(block);
    memory_free_deferred();
  }
}

// A thread that must give up is refused only the memory that it works in. A refusal of machine code
// or of an atom could be taken for a lasting one, and be remembered.
static void *take_from_pool(MemoryKind kind, size_t size_bytes, bool is_zeroed) {
  bool is_for_work = kind == MEMORY_SCRATCH || kind == MEMORY_SCRIPTS;
  if (is_for_work && system_thread_must_give_up(system_thread_in_background())) return NULL;
  return mapped_pool_allocate(size_bytes, is_zeroed);
}

static bool uses_pool(void) { return uses_only_pool || system_thread_in_background(); }

// Some allocators put a block of any other size at an odd multiple of 8, where mapped_pool_owns()
// would claim it.
static size_t in_whole_grains(size_t size_bytes) {
  return ((MAXIMUM(size_bytes, 1) - 1) | (MAPPED_POOL_GRAIN_BYTES - 1)) + 1;
}

// glibc's calloc() passes over the thread's cache of small blocks that were freed lately, which are
// the quickest to get and the likeliest to be in the processor's cache.
static void *take_zeroed(size_t size_bytes) {
  enum { SMALL_BYTES = 1 << 10 };
  size_t block_bytes = in_whole_grains(size_bytes);
  if (size_bytes > SMALL_BYTES)
    return huge_pages_advise(allocator_take_zeroed(block_bytes), size_bytes);
  void *block = allocator_take(block_bytes);
  return block ? memset(block, 0, size_bytes) : NULL;
}

void *memory_allocate(MemoryKind kind, size_t size_bytes) {
  if (!memory_charge(kind, size_bytes)) return NULL;
  void *block = uses_pool() ? take_from_pool(kind, size_bytes, true) : take_zeroed(size_bytes);
  if (!block) memory_refund(kind, size_bytes);
  return block;
}

static void *move(MemoryKind kind, void *block, size_t old_size_bytes, size_t new_size_bytes) {
  if (!uses_pool() && !mapped_pool_owns(block)) {
    return huge_pages_advise(allocator_resize(block, in_whole_grains(new_size_bytes)),
                             new_size_bytes);
  }
  void *moved = take_from_pool(kind, new_size_bytes, false);
  if (moved && block) {
    memcpy(moved, block, MINIMUM(old_size_bytes, new_size_bytes));
    release(block);
  }
  return moved;
}

void *memory_resize(MemoryKind kind, void *block, size_t old_size_bytes, size_t new_size_bytes) {
  size_t larger_bytes = MAXIMUM(old_size_bytes, new_size_bytes);
  if (!memory_charge(kind, larger_bytes - old_size_bytes)) return NULL;
  void *moved = move(kind, block, old_size_bytes, new_size_bytes);
  memory_refund(kind, larger_bytes - (moved ? new_size_bytes : old_size_bytes));
  return moved;
}

void *memory_drain(void *to, const void *from, size_t size_bytes) {
  if (size_bytes < HUGE_PAGE_BYTES) return memcpy(to, from, size_bytes);
  size_t done_bytes = -(uintptr_t)from % HUGE_PAGE_BYTES;
  memcpy(to, from, done_bytes);
  while (done_bytes < size_bytes) {
    size_t step_bytes = MINIMUM(size_bytes - done_bytes, HUGE_PAGE_BYTES);
    char *step = (char *)from + done_bytes;
    memcpy((char *)to + done_bytes, step, step_bytes);
    if (step_bytes == HUGE_PAGE_BYTES) mapping_discard(step, step_bytes);
    done_bytes += step_bytes;
  }
  return to;
}

void memory_free(MemoryKind kind, void *block, size_t size_bytes) {
  if (!block) return;
  memory_refund(kind, size_bytes);
  release(block);
}

void memory_scribble(void *block, size_t size_bytes) {
  memset(block, 0xdb, size_bytes);
  __asm__("" : : "r"(block) : "memory");  // or the compiler drops stores that nothing reads
}
