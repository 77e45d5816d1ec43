// musl's free() gives pages back to the kernel at once. A collector frees in bursts and then needs
// as much again, so it would pay a system call for most blocks, and a fault for each of their
// pages. So freed blocks are *kept* here, on a list for each class of sizes, for the next request.
#include "platform/allocator.h"

#include <malloc.h>
#include <string.h>

#include "platform/atomics.h"

enum {
  // A request is rounded up to its class. There are eight classes to each doubling of the size.
  STEP_BITS = 3,
  SMALLEST_BITS = 7,
  LARGEST_BITS = 22,
  CLASS_COUNT = ((LARGEST_BITS - SMALLEST_BITS) << STEP_BITS) + 1,
  MOST_KEPT_BYTES = 16 << 20,
  // Past this much, a request that no kept block suits has as many bytes of them freed. So keeping
  // blocks adds little more than this to the process's peak.
  FREELY_KEPT_BYTES = 6 << 20,
};

typedef struct KeptBlock {
  struct KeptBlock *next;
} KeptBlock;

// Nobody waits for the lists: a thread that finds them claimed goes to malloc() or free(). So the
// child of a fork() is at worst slower, and needs no handler.
static struct KeptBlocks {
  bool is_claimed;  // atomic; the rest belongs to whoever has set it
  KeptBlock *lists[CLASS_COUNT];
  size_t size_bytes;
  size_t next_freed_class;  // the classes give up their blocks in turn
} kept;

static bool claim(void) { return !EXCHANGE_ACQUIRE(kept.is_claimed, true); }

static void end_claim(void) { STORE_RELEASE(kept.is_claimed, false); }

// ---- Classes ----

static bool has_class(size_t size_bytes) {
  return size_bytes > 1 << SMALLEST_BITS && size_bytes <= 1 << LARGEST_BITS;
}

// The largest class that is no larger than this.
static size_t class_within(size_t size_bytes) {
  int bits = 63 - __builtin_clzll(size_bytes);
  size_t step = (size_bytes >> (bits - STEP_BITS)) - (1 << STEP_BITS);
  return ((size_t)(bits - SMALLEST_BITS) << STEP_BITS) + step;
}

static size_t class_bytes(size_t size_class) {
  size_t steps = (1 << STEP_BITS) + size_class % (1 << STEP_BITS);
  return steps << ((size_class >> STEP_BITS) + SMALLEST_BITS - STEP_BITS);
}

// ---- The lists. The caller has claimed them. ----

static void *pop(size_t size_class) {
  KeptBlock *block = kept.lists[size_class];
  if (!block) return NULL;
  kept.lists[size_class] = block->next;
  kept.size_bytes -= class_bytes(size_class);
  return block;
}

static void free_down_to(size_t size_bytes) {
  while (kept.size_bytes > size_bytes) {
    void *block = pop(kept.next_freed_class);
    if (!block) kept.next_freed_class = (kept.next_freed_class + 1) % CLASS_COUNT;
    free(block);
  }
}

static void make_way_for(size_t size_bytes) {
  if (kept.size_bytes <= FREELY_KEPT_BYTES) return;
  size_t excess_bytes = kept.size_bytes - FREELY_KEPT_BYTES;
  free_down_to(kept.size_bytes - (size_bytes < excess_bytes ? size_bytes : excess_bytes));
}

// ---- Requests ----

// A kept block, or NULL. `*size_bytes` becomes what malloc() should be asked for instead.
static void *take_kept(size_t *size_bytes) {
  if (*size_bytes <= 1 << SMALLEST_BITS || !claim()) return NULL;
  void *block = NULL;
  if (has_class(*size_bytes)) {
    size_t size_class = class_within(*size_bytes - 1) + 1;
    *size_bytes = class_bytes(size_class);
    block = pop(size_class);
  }
  if (!block) make_way_for(*size_bytes);
  end_claim();
  return block;
}

// Under a limit on address space, the kept blocks may be all that stands in the way of a request.
// Its caller will collect garbage and ask again.
static void *trim_if_refused(void *block) {
  if (!block) allocator_trim();
  return block;
}

void *allocator_take(size_t size_bytes) {
  void *block = take_kept(&size_bytes);
  return block ? block : trim_if_refused(malloc(size_bytes));
}

void *allocator_take_zeroed(size_t size_bytes) {
  size_t block_bytes = size_bytes;
  void *block = take_kept(&block_bytes);
  return block ? memset(block, 0, size_bytes) : trim_if_refused(calloc(1, block_bytes));
}

void *allocator_resize(void *block, size_t size_bytes) {
  size_t old_bytes = malloc_usable_size(block);
  // realloc() moves a large block by its page tables.
  if (!has_class(size_bytes)) return trim_if_refused(realloc(block, size_bytes));
  if (size_bytes <= old_bytes && old_bytes - size_bytes <= old_bytes >> STEP_BITS) return block;
  void *moved = allocator_take(size_bytes);
  if (!moved || !block) return moved;
  memcpy(moved, block, old_bytes < size_bytes ? old_bytes : size_bytes);
  allocator_give_back(block);
  return moved;
}

void allocator_give_back(void *block) {
  size_t size_bytes = malloc_usable_size(block);
  if (!has_class(size_bytes) || !claim()) return free(block);
  size_t size_class = class_within(size_bytes);
  free_down_to(MOST_KEPT_BYTES - class_bytes(size_class));
  KeptBlock *added = block;
  added->next = kept.lists[size_class];
  kept.lists[size_class] = added;
  kept.size_bytes += class_bytes(size_class);
  end_claim();
}

void allocator_trim(void) {
  if (!claim()) return;
  free_down_to(0);
  end_claim();
}
