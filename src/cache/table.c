// Writer and readers: whoever holds LOCK_SCRIPTS.
// Lifetime: a script unlinks itself when it is destroyed. That takes the lock, so counts are given
//           up outside it, and a script with no count left may still be met in a bucket.
#include "cache/table.h"

#include "base/memory.h"
#include "model/runtime.h"
#include "model/script_prefetch.h"

// Passing another script in a chain is a cache miss, so chains are kept rare.
enum { FIRST_BUCKET_COUNT = 64, BUCKETS_PER_SCRIPT = 4 };

// The table shrinks after a spike, but not as the count swings between one collection and the next.
enum { SPARSEST_BUCKETS_PER_SCRIPT = 128 };

enum { KEPT_LIMIT_BYTES = 8 << 20, KEPT_COLLECTIONS = 8 };

// The heads of two chains. One has scripts by their whole key. The other has the latest script of
// each chunk name, for a load that does not have all its text yet.
typedef struct ScriptBucket {
  Script *by_key;
  Script *by_name;
} ScriptBucket;

static ScriptCache *const cache = &runtime.cache.scripts;

// A binary chunk has its own name, so `name` is NULL.
typedef struct ScriptKey {
  const char *bytes;
  size_t size_bytes;
  const char *name;
  uint32_t hash;
} ScriptKey;

// A chunk loaded from a string is often its own name, so the two hashes are equal. Their plain sum
// would then always be even, and use only half of the buckets.
static uint32_t combine_hashes(uint32_t of_source, uint32_t of_name) {
  return of_source + 2 * of_name;
}

static ScriptKey key_of_input(const LoadInput *input) {
  const char *name = chunk_is_binary(input->bytes, input->size_bytes) ? NULL : input->chunk_name;
  return (ScriptKey){input->bytes, input->size_bytes, name,
                     combine_hashes(string_hash_bytes(input->bytes, input->size_bytes),
                                    name ? string_hash_bytes(name, strlen(name)) : 0)};
}

static ScriptKey key_of_script(const Script *script) {
  const String *name = script->is_binary ? NULL : script->chunk_name;
  return (ScriptKey){script->source.bytes, script->source.length, name ? name->bytes : NULL,
                     combine_hashes(script->source.hash, name ? name->hash : 0)};
}

static Script **bucket_for(uint32_t hash) {
  return &cache->buckets[hash & (cache->bucket_count - 1)].by_key;
}

static bool matches(const Script *script, const ScriptKey *key) {
  return script->cache_entry.hash == key->hash && script->source.length == key->size_bytes &&
         !memcmp(script->source.bytes, key->bytes, key->size_bytes) &&
         (!key->name || !strcmp(script->chunk_name->bytes, key->name));
}

static Script *find_and_retain(const ScriptKey *key) {
  Script *script = cache->buckets ? *bucket_for(key->hash) : NULL;
  while (script && !(matches(script, key) && owner_try_retain(&script->owner))) {
    script = script->cache_entry.next;
  }
  return script;
}

Script *cache_find(const LoadInput *input) {
  ScriptKey key = key_of_input(input);
  runtime_lock(LOCK_SCRIPTS);
  Script *script = find_and_retain(&key);
  runtime_unlock(LOCK_SCRIPTS);
  // A script that nests too deeply to be compiled at this depth of the C stack must not be found
  // either, or the error would depend on what the cache holds.
  if (script && script->depth > input->depth_limit) {
    owner_release(&script->owner);
    return NULL;
  }
  return script;
}

// The link to the latest script of this name, or the NULL that ends its chain.
static Script **link_for_name(const char *name, uint32_t hash) {
  Script **link = &cache->buckets[hash & (cache->bucket_count - 1)].by_name;
  for (; *link; link = &(*link)->cache_entry.next_by_name) {
    const String *held = (*link)->chunk_name;
    if (held->hash == hash && (held->bytes == name || !strcmp(held->bytes, name))) break;
  }
  return link;
}

Script *cache_find_latest(const char *name) {
  uint32_t hash = string_hash_bytes(name, strlen(name));
  runtime_lock(LOCK_SCRIPTS);
  Script *script = cache->buckets ? *link_for_name(name, hash) : NULL;
  if (script && !owner_try_retain(&script->owner)) script = NULL;
  runtime_unlock(LOCK_SCRIPTS);
  return script;
}

static void make_latest(Script *script) {
  Script **link = link_for_name(script->chunk_name->bytes, script->chunk_name->hash);
  Script *replaced = *link;
  if (replaced) replaced->cache_entry.is_latest = false;
  script->cache_entry.next_by_name = replaced ? replaced->cache_entry.next_by_name : NULL;
  script->cache_entry.is_latest = true;
  *link = script;
}

static void link_script(Script *script) {
  Script **bucket = bucket_for(script->cache_entry.hash);
  script->cache_entry.next = *bucket;
  *bucket = script;
}

// Out of memory it keeps the old buckets, and the chains only get longer.
static void resize(uint32_t bucket_count) {
  ScriptBucket *old = cache->buckets;
  uint32_t old_count = cache->bucket_count;
  ScriptBucket *buckets =
      bucket_count ? memory_allocate(MEMORY_SCRIPTS, bucket_count * sizeof *old) : NULL;
  if (bucket_count && !buckets) return;
  cache->buckets = buckets;
  cache->bucket_count = bucket_count;
  for (uint32_t i = 0; i < old_count; i++) {
    for (Script *script = old[i].by_key, *next; script; script = next) {
      next = script->cache_entry.next;
      link_script(script);
      if (script->cache_entry.is_latest) make_latest(script);
    }
  }
  memory_free(MEMORY_SCRIPTS, old, old_count * sizeof *old);
}

static void unlink_and_destroy(Owner *owner) {
  Script *script = script_of_owner(owner);
  runtime_lock(LOCK_SCRIPTS);
  Script **link = bucket_for(script->cache_entry.hash);
  while (*link != script) link = &(*link)->cache_entry.next;
  *link = script->cache_entry.next;
  if (script->cache_entry.is_latest) {
    *link_for_name(script->chunk_name->bytes, script->chunk_name->hash) =
        script->cache_entry.next_by_name;
  }
  if (--cache->script_count == 0) {
    resize(0);
  } else if (cache->bucket_count > FIRST_BUCKET_COUNT &&
             cache->script_count < cache->bucket_count / SPARSEST_BUCKETS_PER_SCRIPT) {
    resize(cache->bucket_count / 4);
  }
  runtime_unlock(LOCK_SCRIPTS);
  script_destroy(owner);
}

Script *cache_add(Script *script) {
  ScriptKey key = key_of_script(script);
  runtime_lock(LOCK_SCRIPTS);
  Script *rival = find_and_retain(&key);
  if (!rival && cache->script_count >= cache->bucket_count / BUCKETS_PER_SCRIPT) {
    resize(MAXIMUM(2 * cache->bucket_count, FIRST_BUCKET_COUNT));
  }
  if (!rival && cache->buckets) {
    script->cache_entry.hash = key.hash;
    script->owner.destroy = unlink_and_destroy;
    link_script(script);
    cache->script_count++;
    if (*runtime.options.jit_server.address && script_is_notable(script)) {
      STORE_RELAXED(runtime.remote.offers_need, OFFERS_WITH_NEXT_SAMPLE);
    }
  }
  runtime_unlock(LOCK_SCRIPTS);
  return rival;
}

uint32_t cache_count(void) {
  runtime_lock(LOCK_SCRIPTS);
  uint32_t count = cache->script_count;
  runtime_unlock(LOCK_SCRIPTS);
  return count;
}

uint32_t cache_list_notable(Script **scripts, uint32_t room) {
  uint32_t count = 0;
  runtime_lock(LOCK_SCRIPTS);
  for (uint32_t i = 0; i < cache->bucket_count; i++) {
    for (Script *at = cache->buckets[i].by_key; at && count < room; at = at->cache_entry.next) {
      if (script_is_notable(at) && owner_try_retain(&at->owner)) scripts[count++] = at;
    }
  }
  runtime_unlock(LOCK_SCRIPTS);
  return count;
}

// ---- The scripts that are kept, oldest first ----

static void enqueue(Script *script) {
  CacheEntry *entry = &script->cache_entry;
  entry->next_kept = NULL;
  entry->kept_since = cache->clock;
  entry->is_kept = true;
  entry->was_wanted = false;
  *(cache->oldest_kept ? &cache->newest_kept->cache_entry.next_kept : &cache->oldest_kept) = script;
  cache->newest_kept = script;
  cache->kept_bytes += script->owner.size_bytes;
}

// The cache's count on the script passes to the caller.
static Script *dequeue(void) {
  Script *script = cache->oldest_kept;
  cache->oldest_kept = script->cache_entry.next_kept;
  cache->kept_bytes -= script->owner.size_bytes;
  script->cache_entry.is_kept = false;
  // In a flood, each load frees the oldest script.
  const Script *next = cache->oldest_kept;
  if (next) {
    script_prefetch_parts(next);
    script_prefetch_head(next->cache_entry.next_kept);
    if (cache->buckets) __builtin_prefetch(bucket_for(next->cache_entry.hash));
  }
  return script;
}

// Lets go of the oldest until at most `limit_bytes` are kept and none is too old. One that was
// loaded again goes to the back instead, and so does an old one that is still in use.
static void trim_and_unlock(size_t limit_bytes) {
  while (cache->oldest_kept) {
    const CacheEntry *entry = &cache->oldest_kept->cache_entry;
    bool has_room = cache->kept_bytes <= limit_bytes;
    if (has_room && cache->clock - entry->kept_since < KEPT_COLLECTIONS) break;
    bool stays = entry->was_wanted || (has_room && script_holder_count(cache->oldest_kept) > 0);
    Script *script = dequeue();
    if (stays) {
      enqueue(script);
      continue;
    }
    runtime_unlock(LOCK_SCRIPTS);
    owner_release(&script->owner);
    runtime_lock(LOCK_SCRIPTS);
  }
  runtime_unlock(LOCK_SCRIPTS);
}

// A kept script keeps its atoms and shapes, and a running program has the better claim to those.
static size_t kept_limit_bytes(void) {
  if (runtime.options.stress & STRESS_LIFETIME) return 0;
  return interned_are_scarce() ? KEPT_LIMIT_BYTES / 16 : KEPT_LIMIT_BYTES;
}

void cache_keep(Script *script) {
  runtime_lock(LOCK_SCRIPTS);
  // A script may have missed the table, if there was no memory for the first buckets.
  bool is_in_table = script->owner.destroy == unlink_and_destroy;
  if (is_in_table && !script->is_binary && !script->cache_entry.is_latest) make_latest(script);
  if (script->cache_entry.is_kept) {
    script->cache_entry.was_wanted = true;
  } else if (script->owner.size_bytes <= KEPT_LIMIT_BYTES) {
    owner_retain(&script->owner);
    enqueue(script);
  }
  trim_and_unlock(kept_limit_bytes());
}

void cache_tick(void) {
  runtime_lock(LOCK_SCRIPTS);
  cache->clock++;
  trim_and_unlock(kept_limit_bytes());
}

void cache_let_go(void) {
  runtime_lock(LOCK_SCRIPTS);
  trim_and_unlock(0);
}

// At exit this keeps leak checkers quiet, which take the pointers into a script's blocks for signs
// of a leak. It runs after the host's own destructors, which may close states, and just before the
// runtime ends (model/unloading.c). While a state is open, exit() may have interrupted a holder of
// the lock.
__attribute__((destructor(OUTERMOST_PRIORITY + 1))) static void let_go_at_end(void) {
  if (LOAD_ACQUIRE(runtime.is_started) && !threads_are_held(&runtime.threads)) cache_let_go();
}
