// Holds are counted by *blocks* of consecutive ids, and a block is entered only if it has none. The
// counts are in *regions*, which exist only while they have a hold. So a process pays for one
// region until it has loaded millions of functions. All of it is under LOCK_FUNCTIONS.
#include "model/function_ids.h"

#include "base/memory.h"
#include "model/runtime.h"

enum {
  REGION_IDS = (1ULL << 32) / FUNCTION_ID_REGION_COUNT,
  BLOCKS_PER_REGION = 512,
  BLOCK_IDS = REGION_IDS / BLOCKS_PER_REGION,
  FIRST_ID = ROUND_UP(CALLEE_FIRST_FUNCTION, BLOCK_IDS),
  BLOCK_COUNT = ((1ULL << 32) - FIRST_ID) / BLOCK_IDS,
};

typedef struct IdRegion {
  uint32_t held_block_count;
  uint32_t hold_counts[BLOCKS_PER_REGION];
} IdRegion;

static FunctionIds *const ids = &runtime.function_ids;

static IdRegion **region_of(CalleeId id) { return &ids->regions[id / REGION_IDS]; }

static uint32_t *hold_count_of(CalleeId id) {
  return &(*region_of(id))->hold_counts[id % REGION_IDS / BLOCK_IDS];
}

// The first id of the next block that has no hold. There must be one.
static CalleeId find_free_block(CalleeId id) {
  for (;; id += BLOCK_IDS) {
    if (id < FIRST_ID) id = FIRST_ID;
    if (!*region_of(id) || !*hold_count_of(id)) return id;
  }
}

static CalleeId take(void) {
  CalleeId id = ids->next;
  if (id % BLOCK_IDS == 0) {
    if (ids->held_block_count == BLOCK_COUNT) {
      counter_increment(COUNTER_CACHE_IDS_REFUSED);
      return TAG_CLOSURE;
    }
    id = find_free_block(id);
  }
  IdRegion **region = region_of(id);
  if (!*region) *region = memory_allocate(MEMORY_SCRIPTS, sizeof **region);
  if (!*region) return 0;
  if ((*hold_count_of(id))++ == 0) {
    (*region)->held_block_count++;
    ids->held_block_count++;
  }
  ids->next = id + 1;
  return id;
}

CalleeId function_id_take(void) {
  runtime_lock(LOCK_FUNCTIONS);
  CalleeId id = take();
  runtime_unlock(LOCK_FUNCTIONS);
  return id;
}

void function_id_hold(CalleeId id) {
  if (id == TAG_CLOSURE) return;
  runtime_lock(LOCK_FUNCTIONS);
  assert(*hold_count_of(id));
  ++*hold_count_of(id);
  runtime_unlock(LOCK_FUNCTIONS);
}

void function_id_release(CalleeId id) {
  if (id == TAG_CLOSURE) return;
  runtime_lock(LOCK_FUNCTIONS);
  IdRegion **region = region_of(id);
  assert(*hold_count_of(id));
  if (--*hold_count_of(id) == 0) {
    ids->held_block_count--;
    if (--(*region)->held_block_count == 0) {
      memory_free(MEMORY_SCRIPTS, *region, sizeof **region);
      *region = NULL;
    }
  }
  runtime_unlock(LOCK_FUNCTIONS);
}
