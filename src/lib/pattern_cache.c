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

static const Pattern *find_shared(const String *atom) {
  const AtomPattern *each = LOAD_ACQUIRE(atom_of(atom)->patterns);
  for (; each; each = each->next) {
    const Pattern *pattern = &((const SharedPattern *)each)->pattern;
    if (pattern_suits_locale(pattern)) return pattern;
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

// Computed patterns may take only half of the room, so that they cannot crowd out constants.
static bool has_room(size_t size_bytes, bool is_constant) {
  size_t limit_bytes = runtime.options.pattern_limit_bytes;
  if (!limit_bytes) limit_bytes = DEFAULT_PATTERN_LIMIT_BYTES;
  if (size_bytes <= limit_bytes / 64 &&
      memory_in_use_bytes(MEMORY_PATTERNS) + size_bytes <= limit_bytes / (is_constant ? 1 : 2)) {
    return true;
  }
  counter_increment(COUNTER_PATTERNS_REFUSED);
  return false;
}

static void attach(const String *atom, const Pattern *pattern, size_t size_bytes) {
  runtime_lock(LOCK_PATTERNS);
  SharedPattern *shared = find_shared(atom) ? NULL : memory_allocate(MEMORY_PATTERNS, size_bytes);
  if (shared) {
    shared->head = (AtomPattern){atom_of(atom)->patterns, size_bytes};
    shared->pattern = *pattern;
    shared->pattern.source = atom->bytes;
    shared->pattern.items =
        memcpy(shared->items, pattern->items, pattern->item_count * sizeof(Item));
    STORE_RELEASE(atom_of(atom)->patterns, &shared->head);
    counter_increment(COUNTER_PATTERNS_SHARED);
  }
  runtime_unlock(LOCK_PATTERNS);
}

const Pattern *pattern_find_by_text(lua_State *L, String *source, PatternScratch *scratch) {
  InternedSet *holder = heap_interned(L->isolate);
  uint32_t hash = string_hash(source);
  String *atom =
      string_atom_id(source) ? source : atom_find(holder, source->bytes, source->length, hash);
  const Pattern *pattern = atom ? find_shared(atom) : NULL;
  if (pattern) {
    // A collection during the search must find the atom.
    vm_push(L, value_string(atom));
    return pattern;
  }
  pattern = pattern_compile_unshared(L, source, true, scratch);
  bool is_constant = source->object.marks & MARK_SHARED;
  size_t size_bytes = sizeof(SharedPattern) + pattern->item_count * sizeof(Item);
  if ((is_constant || keeps_coming_back(L->isolate, hash)) &&
      has_room(size_bytes + source->length, is_constant)) {
    // Compiling may have collected, so the atom that was found above is not to be trusted.
    atom = atom_intern(holder, source->bytes, source->length, hash);
    if (atom) attach(atom, pattern, size_bytes);
  }
  return pattern;
}
