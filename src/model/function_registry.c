// The registry is a hash table from ids to function infos. Only functions that some feedback has
// named, or that have been compiled, are in it.
#include "model/function_registry.h"

#include "base/memory.h"
#include "model/code.h"
#include "model/function_ids.h"
#include "model/runtime.h"

// Chained through the infos, under LOCK_FUNCTIONS. Ids are consecutive, so they need no hashing.
typedef struct FunctionRegistry {
  uint32_t count;
  uint32_t bucket_count;
  FunctionInfo *buckets[];
} FunctionRegistry;

enum { FIRST_BUCKET_COUNT = 128 };

static size_t registry_size_bytes(uint32_t bucket_count) {
  return sizeof(FunctionRegistry) + bucket_count * sizeof(FunctionInfo *);
}

// The pointer to the function with this id, or the NULL at the end of its chain.
static FunctionInfo **find(FunctionRegistry *registry, CalleeId id) {
  FunctionInfo **link = &registry->buckets[id & (registry->bucket_count - 1)];
  while (*link && (*link)->id != id) link = &(*link)->next_registered;
  return link;
}

static void insert(FunctionRegistry *registry, FunctionInfo *info) {
  info->next_registered = NULL;
  *find(registry, info->id) = info;
  registry->count++;
}

static void grow(void) {
  FunctionRegistry *old = runtime.functions.registry;
  uint32_t old_count = old ? old->bucket_count : 0;
  uint32_t bucket_count = MAXIMUM(old_count * 2, FIRST_BUCKET_COUNT);
  FunctionRegistry *grown = memory_allocate(MEMORY_CODE, registry_size_bytes(bucket_count));
  if (!grown) return;
  grown->bucket_count = bucket_count;
  for (uint32_t bucket = 0; bucket < old_count; bucket++) {
    for (FunctionInfo *info = old->buckets[bucket], *next; info; info = next) {
      next = info->next_registered;
      insert(grown, info);
    }
  }
  memory_free(MEMORY_CODE, old, registry_size_bytes(old_count));
  runtime.functions.registry = grown;
}

void function_registry_add(FunctionInfo *info) {
  if (LOAD_RELAXED(info->is_registered) || info->id < CALLEE_FIRST_FUNCTION) return;
  runtime_lock(LOCK_FUNCTIONS);
  if (!runtime.functions.registry ||
      runtime.functions.registry->count >= runtime.functions.registry->bucket_count)
    grow();
  if (runtime.functions.registry && !info->is_registered) {
    insert(runtime.functions.registry, info);
    STORE_RELAXED(info->is_registered, true);
  }
  runtime_unlock(LOCK_FUNCTIONS);
}

FunctionInfo *function_registry_retain(CalleeId id) {
  runtime_lock(LOCK_FUNCTIONS);
  FunctionInfo *info = runtime.functions.registry ? *find(runtime.functions.registry, id) : NULL;
  if (info && !owner_try_retain(&info->script->owner)) info = NULL;
  runtime_unlock(LOCK_FUNCTIONS);
  return info;
}

void function_registry_visit(void (*visit)(FunctionInfo *info)) {
  runtime_lock(LOCK_FUNCTIONS);
  const FunctionRegistry *registry = runtime.functions.registry;
  for (uint32_t bucket = 0; registry && bucket < registry->bucket_count; bucket++) {
    for (FunctionInfo *info = registry->buckets[bucket]; info; info = info->next_registered)
      visit(info);
  }
  runtime_unlock(LOCK_FUNCTIONS);
}

void function_registry_unpin(CalleeId id) {
  runtime_lock(LOCK_FUNCTIONS);
  FunctionInfo *info = *find(runtime.functions.registry, id);
  if (info) ADD_RELAXED(info->retirement.inliner_count, -1U);
  runtime_unlock(LOCK_FUNCTIONS);
  function_id_release(id);
}

void function_registry_forget(FunctionInfo *info) {
  if (info->is_registered) {
    runtime_lock(LOCK_FUNCTIONS);
    *find(runtime.functions.registry, info->id) = info->next_registered;
    runtime.functions.registry->count--;
    runtime_unlock(LOCK_FUNCTIONS);
  }
  code_free_all(info->tiering.code);
}
