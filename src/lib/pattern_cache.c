#include "lib/pattern_cache.h"

#include "base/counters.h"
#include "base/memory.h"

const Pattern *pattern_compile_unshared(lua_State *L, const String *source, bool may_anchor,
                                        PatternScratch *scratch) {
  Pattern *pattern = &scratch->pattern;
  pattern->items = scratch->items;
  size_t capacity = COUNT_OF(scratch->items);
  while (!pattern_compile(L, pattern, capacity, source, may_anchor)) {
    // More items lie in a string on the stack, where an error cannot leak them.
    if (pattern->items != scratch->items) L->top--;
    capacity = MINIMUM(capacity * 8, source->length + 1);
    String *storage = vm_new_long_string(L, capacity * sizeof(Item));
    vm_push(L, value_string(storage));
    pattern->items = (Item *)storage->bytes;
  }
  return pattern;
}

static const Pattern *find_shared(const String *source) {
  const SharedPattern *shared = LOAD_ACQUIRE(*pattern_bucket(source->hash));
  for (; shared; shared = shared->next) {
    if (shared->hash != source->hash || shared->source_length != source->length) continue;
    bool is_same = shared->atom == source ||
                   memcmp(shared->pattern.source, source->bytes, source->length) == 0;
    if (is_same && pattern_suits_locale(&shared->pattern)) return &shared->pattern;
  }
  return NULL;
}

// Whether the isolate has met a computed pattern often enough to share it. Each word of
// `patterns_seen` follows one pattern: it holds the hash, with a count in place of the low bits.
// Another pattern takes the word over at only one miss in sixteen. Otherwise patterns that take
// turns would keep evicting each other, and none would ever be shared.
static bool keeps_coming_back(Isolate *isolate, uint32_t hash) {
  enum { COUNT_MASK = 3 };
  uint32_t *seen =
      &isolate->libraries.patterns_seen[hash % COUNT_OF(isolate->libraries.patterns_seen)];
  if ((*seen ^ hash) <= COUNT_MASK) {
    if ((*seen & COUNT_MASK) == COUNT_MASK) return true;
    *seen += 1;
  } else if (isolate->libraries.pattern_misses++ * (uint32_t)KEY_HASH_MULTIPLIER >> 28 == 0 ||
             !*seen) {
    *seen = hash & ~(uint32_t)COUNT_MASK;
  }
  return false;
}

static SharedPattern *copy_pattern(const Pattern *pattern, const String *source,
                                   size_t size_bytes) {
  SharedPattern *shared = memory_allocate(MEMORY_PATTERNS, size_bytes);
  if (!shared) return NULL;
  shared->atom = string_atom_id(source) ? source : NULL;
  shared->hash = source->hash;
  shared->source_length = source->length;
  shared->pattern = *pattern;
  shared->pattern.items = memcpy(shared->items, pattern->items, pattern->item_count * sizeof(Item));
  shared->pattern.source =
      memcpy(shared->items + pattern->item_count, source->bytes, source->length);
  return shared;
}

static void share(const Pattern *pattern, const String *source, size_t *used_bytes) {
  size_t size_bytes = sizeof(SharedPattern) + pattern->item_count * sizeof(Item) + source->length;
  bool is_outsize = size_bytes > SHARED_PATTERN_BUDGET_BYTES / 64;
  if (is_outsize || LOAD_RELAXED(*used_bytes) + size_bytes > SHARED_PATTERN_BUDGET_BYTES) return;
  runtime_lock(LOCK_PATTERNS);
  SharedPattern *shared = find_shared(source) ? NULL : copy_pattern(pattern, source, size_bytes);
  if (shared) {
    shared->next = *pattern_bucket(source->hash);
    STORE_RELEASE(*pattern_bucket(source->hash), shared);
    ADD_RELAXED(*used_bytes, size_bytes);
    counter_increment(COUNTER_PATTERNS_SHARED);
  }
  runtime_unlock(LOCK_PATTERNS);
}

const Pattern *pattern_find_by_text(lua_State *L, String *source, PatternScratch *scratch) {
  string_hash(source);
  const Pattern *pattern = find_shared(source);
  if (pattern) return pattern;
  pattern = pattern_compile_unshared(L, source, true, scratch);
  if (source->object.marks & MARK_SHARED) {
    share(pattern, source, &runtime.patterns.constant_bytes);
  } else if (keeps_coming_back(L->isolate, source->hash)) {
    share(pattern, source, &runtime.patterns.computed_bytes);
  }
  return pattern;
}
