// Finds the compiled form of a pattern.
//
// A compiled pattern belongs to the atom of its text, so the whole process shares it, and it is
// freed with that atom. A constant is shared when it is first used, and a computed pattern once an
// isolate has met it a few times running; an atom is then made for it. Any other is compiled on the
// caller's C stack for one call, which costs about as much as interpreting it once.
#pragma once

#include "lib/pattern.h"

enum { DEFAULT_PATTERN_LIMIT_BYTES = 4 << 20 };

// An atom has one for each locale in which it has been used.
//
// Writer:   any isolate, under LOCK_PATTERNS, at the front of the atom's list.
// Readers:  any isolate that has the atom on its stack, through the acquire load of that list.
// Lifetime: the atom's.
typedef struct SharedPattern {
  AtomPattern head;
  Pattern pattern;
  Item items[];
} SharedPattern;

typedef struct PatternScratch {
  Pattern pattern;
  Item items[16];
} PatternScratch;

// Compiles for one call. It may push a value, which must stay until the pattern is done with.
const Pattern *pattern_compile_unshared(lua_State *L, const String *source, bool may_anchor,
                                        PatternScratch *scratch);

const Pattern *pattern_find_by_text(lua_State *L, String *source, PatternScratch *scratch);

static inline bool pattern_suits_locale(const Pattern *pattern) {
  return !pattern->locale || pattern->locale == locale_identity();
}

// The compiled form that is at hand with no search, or NULL.
static ALWAYS_INLINE const Pattern *pattern_at_hand(const String *source) {
  if (UNLIKELY(!string_atom_id(source))) return NULL;
  const SharedPattern *shared = (const SharedPattern *)LOAD_ACQUIRE(atom_of(source)->patterns);
  return LIKELY(shared && pattern_suits_locale(&shared->pattern)) ? &shared->pattern : NULL;
}

// It may push a value, as above.
static ALWAYS_INLINE const Pattern *pattern_find(lua_State *L, String *source,
                                                 PatternScratch *scratch) {
  const Pattern *pattern = pattern_at_hand(source);
  return LIKELY(pattern != NULL) ? pattern : pattern_find_by_text(L, source, scratch);
}
