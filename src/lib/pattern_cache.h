// Finds the compiled form of a pattern.
//
// Compiled patterns are process-wide and immortal, like atoms, and capped in the same way. A
// constant is shared when it is first used, and a computed pattern once an isolate has met it a
// few times running; each sort has its own budget. Any other is compiled on the caller's C stack
// for one call, which costs about as much as interpreting it once.
#pragma once

#include "lib/pattern.h"

enum { SHARED_PATTERN_BUDGET_BYTES = 2 << 20 };

// Writer:   any isolate, under LOCK_PATTERNS, at the front of a bucket.
// Readers:  any isolate, without a lock, through the acquire load of the bucket.
// Lifetime: the process.
typedef struct SharedPattern {
  const struct SharedPattern *next;
  const String *atom;  // the source, if that is one
  uint32_t hash;
  size_t source_length;
  Pattern pattern;
  Item items[];  // and then the source
} SharedPattern;

typedef struct PatternScratch {
  Pattern pattern;
  Item items[16];
} PatternScratch;

// Compiles for one call. It may push a value, which must stay until the pattern is done with.
const Pattern *pattern_compile_unshared(lua_State *L, const String *source, bool may_anchor,
                                        PatternScratch *scratch);

const Pattern *pattern_find_by_text(lua_State *L, String *source, PatternScratch *scratch);

static inline const SharedPattern **pattern_bucket(uint32_t hash) {
  return &runtime.patterns.buckets[hash % COUNT_OF(runtime.patterns.buckets)];
}

static inline bool pattern_suits_locale(const Pattern *pattern) {
  return !pattern->locale || pattern->locale == locale_identity();
}

// It may push a value, as above.
static ALWAYS_INLINE const Pattern *pattern_find(lua_State *L, String *source,
                                                 PatternScratch *scratch) {
  const SharedPattern *shared = LOAD_ACQUIRE(*pattern_bucket(source->hash));
  if (LIKELY(shared && shared->atom == source && pattern_suits_locale(&shared->pattern))) {
    return &shared->pattern;
  }
  return pattern_find_by_text(L, source, scratch);
}
