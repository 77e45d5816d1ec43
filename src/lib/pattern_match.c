// Runs a pattern without recursion. The repetitions that could still end elsewhere are on a stack
// of choices.
#include "lib/pattern.h"
#include "platform/text.h"
#include "vm/current_thread.h"

typedef struct Choice {
  const Item *item;
  const char *at;     // where the item ends now
  const char *floor;  // the earliest that a greedy one may end
} Choice;

// ---- Scanning ----

static ALWAYS_INLINE bool takes(const Item *item, const char *at, const char *end) {
  return byte_set_has(&item->set, *at) || (item->takes_zero && *at == '\0' && at < end);
}

static ALWAYS_INLINE const char *end_of_run(const Item *item, const char *at, const char *end) {
  if (item->takes_all) return end;
  for (;; at++) {
    while (byte_set_has(&item->set, *at)) at++;
    if (LIKELY(*at != '\0') || at == end || !item->takes_zero) return at;
  }
}

// The first place from `at` to `end`, both included, that `lookahead` allows, or NULL.
static ALWAYS_INLINE const char *scan_forward(const Lookahead *lookahead, const char *at,
                                              const char *end) {
  if (lookahead->only_byte >= 0) return memchr(at, lookahead->only_byte, (size_t)(end - at));
  for (; !byte_set_has(&lookahead->bytes, *at); at++) {
    if (at == end) return NULL;
  }
  return at;
}

// The last such place from `floor` to `at`.
static ALWAYS_INLINE const char *scan_backward(const Lookahead *lookahead, const char *floor,
                                               const char *at) {
  for (; at >= floor; at--) {
    if (byte_set_has(&lookahead->bytes, *at)) return at;
  }
  return NULL;
}

// The first place from `at` where a lazy item can end, or NULL.
static ALWAYS_INLINE const char *lazy_end(const Item *item, const char *at, const char *end) {
  if (item->takes_all) return scan_forward(&item->rest, at, end);
  for (; !byte_set_has(&item->rest.bytes, *at); at++) {
    if (!takes(item, at, end)) return NULL;
  }
  return at;
}

static const char *balanced_end(const char *pair, const char *at, const char *end) {
  if (at == end || *at != pair[0]) return NULL;
  size_t depth = 1;
  for (at++; at < end; at++) {
    depth += *at == pair[1] ? -1 : *at == pair[0];
    if (depth == 0) return at + 1;
  }
  return NULL;
}

static bool is_frontier(const Item *item, const Span *subject, const char *at) {
  char before = at == subject->start ? '\0' : at[-1];
  bool was_inside = before ? byte_set_has(&item->set, before) : item->takes_zero;
  return !was_inside && (*at ? byte_set_has(&item->set, *at) : item->takes_zero);
}

// The end of `text` if it stands at `at`, or NULL. Texts are short and mostly differ at once.
static ALWAYS_INLINE const char *text_end(const char *at, const char *end, const char *text,
                                          size_t length) {
  if ((size_t)(end - at) < length) return NULL;
  if (length > 8) return *at == *text && memcmp(at, text, length) == 0 ? at + length : NULL;
  for (size_t i = 0; i < length; i++) {
    if (at[i] != text[i]) return NULL;
  }
  return at + length;
}

const char *text_search(const char *from, const char *end, const char *text, size_t length) {
  if (length == 0) return from;
  // text_find() is slow to start, so it takes over only when the first byte proves common.
  for (int misses = 0; misses < 8; misses++, from++) {
    from = memchr(from, text[0], (size_t)(end - from));
    if (!from || text_end(from, end, text, length)) return from;
  }
  return text_find(from, (size_t)(end - from), text, length);
}

// ---- Matching ----

static ALWAYS_INLINE void check_nesting(lua_State *L, const Item *item, size_t choice_count) {
  if (UNLIKELY(choice_count > item->choice_limit)) library_error(L, "pattern too complex");
}

// Makes the newest choice that has another end take it. Returns how many choices are left, with
// that one on top, or 0.
static ALWAYS_INLINE size_t choose_again(Choice *choices, size_t count, const char *end) {
  for (; count > 0; count--) {
    Choice *choice = &choices[count - 1];
    const Item *item = choice->item;
    if (item->kind != ITEM_LAZY) {
      choice->at = scan_backward(&item->rest, choice->floor, choice->at - 1);
    } else {
      choice->at = takes(item, choice->at, end) ? lazy_end(item, choice->at + 1, end) : NULL;
    }
    if (choice->at) break;
  }
  return count;
}

static COLD bool must_stop(lua_State *L) {
  current_thread_set(L);
  return limits_look(L->isolate);
}

// The end of the match that starts exactly at `at`, or NULL. It sets `*is_stopped` if it gives up.
static ALWAYS_INLINE const char *match_at(lua_State *L, const Pattern *pattern, const Span *subject,
                                          const char *at, Span *captures, bool *is_stopped) {
  const char *end = subject->end;
  Choice choices[PATTERN_NESTING_LIMIT];
  size_t choice_count = 0;

  // An item that matches goes on with `continue`, and one that fails leaves the switch.
  for (const Item *item = pattern->items;; item++) {
    const char *from = at;
    switch ((ItemKind)item->kind) {
      case ITEM_TEXT:
        at = text_end(at, end, pattern->source + item->offset, item->length);
        if (at) continue;
        break;
      case ITEM_SET:
        if (takes(item, at++, end)) continue;
        break;
      case ITEM_MAYBE: at += takes(item, at, end); continue;
      case ITEM_SPAN:
        at = end_of_run(item, at, end);
        if (at >= from + item->length) continue;
        break;
      case ITEM_OPTIONAL:
        if (!takes(item, at, end)) continue;
        at = scan_backward(&item->rest, from, at + 1);
        goto remember_choice;
      case ITEM_GREEDY:
        if (!takes(item, at, end) && item->length == 0) continue;
        at = scan_backward(&item->rest, from + item->length, end_of_run(item, at, end));
        goto remember_choice;
      case ITEM_LAZY:
        if (!takes(item, at, end)) continue;
        at = lazy_end(item, at, end);
      remember_choice:
        if (!at) break;
        check_nesting(L, item, choice_count + 1);
        choices[choice_count++] = (Choice){item, at, from + item->length};
        continue;
      case ITEM_OPEN:
      case ITEM_POSITION:
        check_nesting(L, item, choice_count);
        captures[item->capture].start = at;
        continue;
      case ITEM_CLOSE:
        check_nesting(L, item, choice_count);
        captures[item->capture].end = at;
        continue;
      case ITEM_BACK_REFERENCE: {
        Span text = captures[item->capture];
        at = text_end(at, end, text.start, (size_t)(text.end - text.start));
        if (at) continue;
        break;
      }
      case ITEM_BALANCED:
        at = balanced_end(pattern->source + item->offset, at, end);
        if (at) continue;
        break;
      case ITEM_FRONTIER:
        if (is_frontier(item, subject, at)) continue;
        break;
      case ITEM_END:
        if (at == end) return at;
        break;
      case ITEM_ERROR: library_error(L, pattern->error, pattern->error_number);
      case ITEM_ACCEPT: return at;
      default: UNREACHABLE();
    }

    if (limits_are_due(L->isolate) && must_stop(L)) {
      *is_stopped = true;
      return NULL;
    }
    choice_count = choose_again(choices, choice_count, end);
    if (choice_count == 0) return NULL;
    item = choices[choice_count - 1].item;
    at = choices[choice_count - 1].at;
    // An optional item that has given its byte back no longer counts toward the nesting limit.
    if (item->kind == ITEM_OPTIONAL) choice_count--;
  }
}

static ALWAYS_INLINE const char *next_start(const Pattern *pattern, const char *from,
                                            const char *end) {
  const Item *first = pattern->items;
  if (first->kind != ITEM_TEXT || first->length == 1)
    return scan_forward(&pattern->start, from, end);
  return text_search(from, end, pattern->source + first->offset, first->length);
}

static NOINLINE SearchOutcome search_items(lua_State *L, const Pattern *pattern,
                                           const Span *subject, const char *from,
                                           const char *refused_end, Match *match) {
  const char *end = subject->end;
  for (;; from++) {
    if (!pattern->is_anchored && !(from = next_start(pattern, from, end))) return SEARCH_FAILED;
    bool is_stopped = false;
    const char *match_end = match_at(L, pattern, subject, from, match->captures, &is_stopped);
    if (is_stopped) return SEARCH_STOPPED;
    if (match_end && match_end != refused_end) {
      match->whole = (Span){from, match_end};
      return SEARCH_MATCHED;
    }
    if (pattern->is_anchored) return SEARCH_FAILED;
    if (!match_end && pattern->leading_run >= 0) {
      from = end_of_run(&pattern->items[pattern->leading_run], from, end);
    }
    if (from == end) return SEARCH_FAILED;
  }
}

// Searches for a pattern that `is_one_class`. Its match is never empty, so it cannot end where the
// one before it did, and `refused_end` need not be tested.
static ALWAYS_INLINE bool search_class(const Item *item, const Span *subject, const char *from,
                                       Match *match) {
  const char *end = subject->end;
  for (; !byte_set_has(&item->set, *from); from++) {
    if (*from != '\0') continue;
    if (from == end) return false;
    if (item->takes_zero) break;
  }
  match->whole = (Span){from, item->kind == ITEM_SET ? from + 1 : end_of_run(item, from + 1, end)};
  return true;
}

SearchOutcome pattern_run_search(lua_State *L, const Pattern *pattern, const Span *subject,
                                 const char *from, const char *refused_end, Match *match) {
  if (!pattern->is_one_class) return search_items(L, pattern, subject, from, refused_end, match);
  return search_class(pattern->items, subject, from, match) ? SEARCH_MATCHED : SEARCH_FAILED;
}
