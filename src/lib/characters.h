// What the current locale says about each byte, as tables made once per process and locale.
#pragma once

#include <ctype.h>
#include <locale.h>

#include "lib/library.h"
#include "platform/locales.h"

typedef struct ByteSet {
  uint64_t words[4];
} ByteSet;

static ALWAYS_INLINE bool byte_set_has(const ByteSet *set, uint8_t byte) {
  return set->words[byte / 64] >> (byte % 64) & 1;
}

static inline void byte_set_add(ByteSet *set, uint8_t byte) {
  set->words[byte / 64] |= 1ULL << (byte % 64);
}

static inline ByteSet byte_set_of(uint8_t byte) {
  ByteSet set;
  for (int i = 0; i < 4; i++) set.words[i] = (uint64_t)(i == byte / 64) << (byte % 64);
  return set;
}

static inline ByteSet byte_set_complement(ByteSet set) {
  for (int i = 0; i < 4; i++) set.words[i] = ~set.words[i];
  return set;
}

static inline ByteSet byte_set_union(ByteSet a, ByteSet b) {
  for (int i = 0; i < 4; i++) a.words[i] |= b.words[i];
  return a;
}

static inline ByteSet byte_set_intersection(ByteSet a, ByteSet b) {
  for (int i = 0; i < 4; i++) a.words[i] &= b.words[i];
  return a;
}

static inline bool byte_set_is_empty(ByteSet set) {
  return !(set.words[0] | set.words[1] | set.words[2] | set.words[3]);
}

// Immortal. Added to the front of a list in the runtime, with release, under LOCK_PATTERNS.
typedef struct Characters {
  const struct Characters *next;
  const void *locale;  // as locale_identity() gave it
  // The C library unloads a locale when its last handle is freed, and may then load another at the
  // same address. This handle prevents that, so `locale` never comes to mean anything else.
  locale_t handle;
  ByteSet classes[26];  // by pattern letter; empty for a letter that names no class
  char upper[256];
  char lower[256];
} Characters;

const Characters *characters_of_current_locale(lua_State *L);

// When the library is unloaded, and no state or thread is left.
void characters_close_all(void);
