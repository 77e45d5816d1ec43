// Lua patterns (manual, section 6.4.1), compiled to a list of items.
//
// A pattern has no alternatives and repeats only single bytes, so every match passes through every
// item once, in order. Captures therefore have fixed numbers and need no undoing, and the bytes
// with which the rest of a pattern can begin are known at each item. A repetition stops only where
// the rest can begin, and does not backtrack at all if it takes none of those bytes.
#pragma once

#include "lib/characters.h"

enum {
  PATTERN_CAPTURE_LIMIT = 32,
  // How many capture marks and repetitions that took something one match may pass.
  PATTERN_NESTING_LIMIT = 199,
};

typedef enum {
  ITEM_TEXT,      // `length` bytes of the source, from `offset`
  ITEM_SET,       // one byte of `set`
  ITEM_OPTIONAL,  // `?`
  ITEM_GREEDY,    // `*`, or `+` if `length`, the fewest bytes that it takes, is 1
  ITEM_LAZY,      // `-`
  ITEM_MAYBE,     // an OPTIONAL whose byte is never worth giving back
  ITEM_SPAN,      // the same for a GREEDY or LAZY: it takes the whole run
  ITEM_OPEN,      // these four have a `capture`
  ITEM_CLOSE,
  ITEM_POSITION,
  ITEM_BACK_REFERENCE,
  ITEM_BALANCED,  // `%b` with the two bytes at `offset`
  ITEM_FRONTIER,  // `%f` with `set`
  ITEM_END,       // `$`
  ITEM_ERROR,     // the pattern is malformed from here on, which matters only if a match gets here
  ITEM_ACCEPT,
} ItemKind;

// Where part of a pattern is worth trying. The end of the subject counts as a zero byte, which is
// what lies there.
typedef struct Lookahead {
  ByteSet bytes;
  int only_byte;  // if there is just one and it is not zero; otherwise -1
} Lookahead;

typedef struct Item {
  uint8_t kind;
  uint8_t capture;
  uint8_t choice_limit;  // what the capture marks up to here leave of PATTERN_NESTING_LIMIT
  bool takes_zero;       // kept out of `set`, so that the end of the subject stops a run
  bool takes_all;
  size_t offset;
  size_t length;
  ByteSet set;
  Lookahead rest;  // of the items after an OPTIONAL, GREEDY or LAZY
} Item;

typedef struct Pattern {
  const char *source;
  const void *locale;  // that its classes came from, or NULL if it uses none
  const char *error;   // the message of its ITEM_ERROR, a format that takes `error_number`
  int error_number;
  bool is_anchored;
  int capture_count;
  uint32_t position_captures;  // a bit for each
  uint32_t open_captures;      // those never closed
  size_t item_count;
  Item *items;
  Lookahead start;

  // The rest is for searching, so only for a pattern that is not anchored.
  // The index of a run that comes first, or -1. A match that fails from the start of such a run
  // has tried every end in it, so a search goes on after the run.
  int leading_run;
  bool is_one_class;  // only a set of several bytes, perhaps with `+`, so a scan finds it
} Pattern;

// Compiles `source` into `pattern->items`. False if it needs more than `item_capacity`.
bool pattern_compile(lua_State *L, Pattern *pattern, size_t item_capacity, const String *source,
                     bool may_anchor);

// ---- Matching ----

typedef struct Span {
  const char *start;
  const char *end;  // unset for a position capture
} Span;

typedef struct Match {
  Span whole;
  Span captures[PATTERN_CAPTURE_LIMIT];
} Match;

// A search is SEARCH_STOPPED if the call must stop (vm/limits.h) before it has an answer.
typedef enum { SEARCH_FAILED, SEARCH_MATCHED, SEARCH_STOPPED } SearchOutcome;

// What pattern_try_search() does once the first byte has settled nothing.
SearchOutcome pattern_run_search(lua_State *L, const Pattern *pattern, const Span *subject,
                                 const char *from, const char *refused_end, Match *match);

// Finds the first match that starts at or after `from` and does not end at `refused_end`, which
// may be NULL. A zero follows the subject. Throws for a malformed or too complex pattern; otherwise
// it leaves `L` alone.
static ALWAYS_INLINE SearchOutcome pattern_try_search(lua_State *L, const Pattern *pattern,
                                                      const Span *subject, const char *from,
                                                      const char *refused_end, Match *match) {
  // A scanner tries many anchored patterns at one place, and most fail at their first byte.
  if (pattern->is_anchored && !byte_set_has(&pattern->start.bytes, *from)) return SEARCH_FAILED;
  return pattern_run_search(L, pattern, subject, from, refused_end, match);
}

// The same, but that it throws if it is stopped.
static ALWAYS_INLINE bool pattern_search(lua_State *L, const Pattern *pattern, const Span *subject,
                                         const char *from, const char *refused_end, Match *match) {
  SearchOutcome outcome = pattern_try_search(L, pattern, subject, from, refused_end, match);
  if (UNLIKELY(outcome == SEARCH_STOPPED)) limits_throw(L);
  return outcome == SEARCH_MATCHED;
}

// Whether neither a search nor its captures can raise an error. Each item counts at most once
// toward the nesting limit.
static inline bool pattern_is_harmless(const Pattern *pattern) {
  return !pattern->error && !pattern->open_captures && pattern->item_count < PATTERN_NESTING_LIMIT;
}

// The first place from `from` up to `end` where `text` stands, or NULL.
const char *text_search(const char *from, const char *end, const char *text, size_t length);
