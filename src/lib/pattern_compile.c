// Two passes: forward from source to items, then backward to learn what can follow each.
#include "lib/pattern.h"

static const ByteSet NO_BYTES = {{0}};
static const ByteSet ALL_BYTES = {{~0ULL, ~0ULL, ~0ULL, ~0ULL}};

typedef struct PatternParser {
  lua_State *L;
  Pattern *pattern;
  const char *at;
  const char *end;  // a zero byte is there, so looking one ahead is safe
  const Characters *characters;
  int mark_count;
  size_t repetition_count;
} PatternParser;

static ItemKind malformed(PatternParser *parser, const char *message) {
  parser->pattern->error = message;
  return ITEM_ERROR;
}

// ---- Sets ----

// What a percent sign makes of `letter`. False if it only escapes it.
static bool find_class(PatternParser *parser, uint8_t letter, ByteSet *set) {
  unsigned index = (letter | 0x20U) - 'a';
  if (index >= COUNT_OF(parser->characters->classes)) return false;
  if (!parser->characters) parser->characters = characters_of_current_locale(parser->L);
  *set = parser->characters->classes[index];
  if (byte_set_is_empty(*set)) return false;
  parser->pattern->locale = parser->characters->locale;
  if (letter < 'a') *set = byte_set_complement(*set);
  return true;
}

static ByteSet bytes_below(int limit) {
  ByteSet set;
  for (int i = 0; i < 4; i++, limit -= 64) {
    set.words[i] = limit >= 64 ? ~0ULL : (1ULL << MAXIMUM(limit, 0)) - 1;
  }
  return set;
}

static ByteSet byte_range(uint8_t low, uint8_t high) {
  return byte_set_intersection(bytes_below(high + 1), byte_set_complement(bytes_below(low)));
}

// Reads from a `[` past its `]`. False if there is none.
static bool parse_bracketed_set(PatternParser *parser, ByteSet *set) {
  bool is_negated = parser->at[1] == '^';
  const char *first = parser->at + 1 + is_negated;
  const char *close = first;
  while (close < parser->end && (*close != ']' || close == first)) {
    close += *close == '%' ? 2 : 1;
  }
  if (close >= parser->end) return false;

  *set = NO_BYTES;
  for (const char *member = first; member < close;) {
    ByteSet class;
    if (*member == '%') {
      *set = byte_set_union(*set,
                            find_class(parser, member[1], &class) ? class : byte_set_of(member[1]));
      member += 2;
    } else if (close - member > 2 && member[1] == '-') {
      *set = byte_set_union(*set, byte_range(member[0], member[2]));
      member += 3;
    } else {
      byte_set_add(set, *member++);
    }
  }
  if (is_negated) *set = byte_set_complement(*set);
  parser->at = close + 1;
  return true;
}

// ---- Items ----

static const char MISSING_BRACKET[] = "malformed pattern (missing ']')";

static bool is_quantifier(char c) { return c == '*' || c == '+' || c == '-' || c == '?'; }

// Follows any single-byte class, which is in `item->set`.
static ItemKind parse_quantifier(PatternParser *parser, Item *item) {
  char quantifier = *parser->at;
  if (!is_quantifier(quantifier)) return ITEM_SET;
  parser->at++;
  parser->repetition_count++;
  item->length = quantifier == '+';
  if (quantifier == '?') return ITEM_OPTIONAL;
  return quantifier == '-' ? ITEM_LAZY : ITEM_GREEDY;
}

static bool stands_for_itself(const PatternParser *parser, const char *at) {
  static const bool is_magic[256] = {
      ['('] = 1, [')'] = 1, ['%'] = 1, ['.'] = 1, ['['] = 1, ['$'] = 1};
  return at < parser->end && !is_magic[(uint8_t)*at] && !is_quantifier(at[1]);
}

// The byte at hand is known to be literal. It takes the plain bytes after it along.
static ItemKind parse_literal(PatternParser *parser, Item *item) {
  const char *first = parser->at++;
  item->set = byte_set_of(*first);
  if (is_quantifier(*parser->at)) return parse_quantifier(parser, item);
  while (stands_for_itself(parser, parser->at)) parser->at++;
  item->offset = (size_t)(first - parser->pattern->source);
  item->length = (size_t)(parser->at - first);
  return ITEM_TEXT;
}

static ItemKind parse_open(PatternParser *parser, Item *item) {
  Pattern *pattern = parser->pattern;
  if (pattern->capture_count == PATTERN_CAPTURE_LIMIT)
    return malformed(parser, "too many captures");
  item->capture = (uint8_t)pattern->capture_count++;
  parser->mark_count++;
  bool is_position = parser->at[1] == ')';
  parser->at += 1 + is_position;
  *(is_position ? &pattern->position_captures : &pattern->open_captures) |= 1U << item->capture;
  return is_position ? ITEM_POSITION : ITEM_OPEN;
}

static ItemKind parse_close(PatternParser *parser, Item *item) {
  Pattern *pattern = parser->pattern;
  if (!pattern->open_captures) return malformed(parser, "invalid pattern capture");
  item->capture = (uint8_t)(31 - __builtin_clz(pattern->open_captures));
  pattern->open_captures ^= 1U << item->capture;
  parser->mark_count++;
  parser->at++;
  return ITEM_CLOSE;
}

static ItemKind parse_back_reference(PatternParser *parser, Item *item) {
  Pattern *pattern = parser->pattern;
  int number = *parser->at++ - '0';
  if (number == 0 || number > pattern->capture_count ||
      pattern->open_captures >> (number - 1) & 1) {
    pattern->error_number = number;
    return malformed(parser, "invalid capture index %%%d");
  }
  item->capture = (uint8_t)(number - 1);
  // A position capture has no text, so a reference to it never matches. It becomes the empty set.
  return pattern->position_captures >> item->capture & 1 ? ITEM_SET : ITEM_BACK_REFERENCE;
}

static ItemKind parse_escape(PatternParser *parser, Item *item) {
  if (++parser->at == parser->end) return malformed(parser, "malformed pattern (ends with '%%')");
  char letter = *parser->at;
  if (letter >= '0' && letter <= '9') return parse_back_reference(parser, item);
  if (letter == 'b') {
    if (parser->end - parser->at < 3) {
      return malformed(parser, "malformed pattern (missing arguments to '%%b')");
    }
    item->offset = (size_t)(parser->at + 1 - parser->pattern->source);
    item->set = byte_set_of(parser->at[1]);
    parser->at += 3;
    return ITEM_BALANCED;
  }
  if (letter == 'f') {
    if (*++parser->at != '[') return malformed(parser, "missing '[' after '%%f' in pattern");
    return parse_bracketed_set(parser, &item->set) ? ITEM_FRONTIER
                                                   : malformed(parser, MISSING_BRACKET);
  }
  if (!find_class(parser, letter, &item->set)) return parse_literal(parser, item);
  parser->at++;
  return parse_quantifier(parser, item);
}

static ItemKind parse_item(PatternParser *parser, Item *item) {
  item->set = NO_BYTES;
  if (parser->at == parser->end) return ITEM_ACCEPT;
  switch (*parser->at) {
    case '(': return parse_open(parser, item);
    case ')': return parse_close(parser, item);
    case '%': return parse_escape(parser, item);
    case '.':
      parser->at++;
      item->set = ALL_BYTES;
      return parse_quantifier(parser, item);
    case '[':
      if (!parse_bracketed_set(parser, &item->set)) return malformed(parser, MISSING_BRACKET);
      return parse_quantifier(parser, item);
    case '$':
      if (parser->at + 1 < parser->end) return parse_literal(parser, item);
      parser->at++;
      return ITEM_END;
    default: return parse_literal(parser, item);
  }
}

// ---- What can follow ----

// What the rest of a pattern needs in order not to fail at once. Raising an error counts as not
// failing, so that no shortcut hides one.
typedef struct Rest {
  ByteSet before;  // before these bytes
  bool at_end;
  bool never_fails;
} Rest;

static Lookahead lookahead_of(Rest rest) {
  Lookahead lookahead = {rest.before, -1};
  lookahead.bytes.words[0] |= rest.at_end;
  int word_count = 0, last = 0;
  for (int i = 0; i < 4; i++) {
    if (lookahead.bytes.words[i]) word_count++, last = i;
  }
  uint64_t word = lookahead.bytes.words[last];
  if (word_count == 1 && !(word & (word - 1)) && !byte_set_has(&lookahead.bytes, 0)) {
    lookahead.only_byte = last * 64 + __builtin_ctzll(word);
  }
  return lookahead;
}

static void plan_repetition(Item *item, Rest rest) {
  bool rest_needs_other_bytes = byte_set_is_empty(byte_set_intersection(item->set, rest.before));
  if (rest_needs_other_bytes || (rest.never_fails && item->kind != ITEM_LAZY)) {
    item->kind = item->kind == ITEM_OPTIONAL ? ITEM_MAYBE : ITEM_SPAN;
  } else {
    item->rest = lookahead_of(rest);
  }
}

// What `rest` becomes with `item` in front of it.
static Rest plan_item(Item *item, Rest rest) {
  switch (item->kind) {
    case ITEM_OPTIONAL:
    case ITEM_GREEDY:
    case ITEM_LAZY:
      plan_repetition(item, rest);
      if (item->length > 0) return (Rest){.before = item->set};
      rest.before = byte_set_union(rest.before, item->set);
      return rest;
    case ITEM_OPEN:
    case ITEM_CLOSE:
    case ITEM_POSITION: return rest;
    case ITEM_FRONTIER:
      return (Rest){.before = byte_set_intersection(rest.before, item->set),
                    .at_end = rest.at_end && byte_set_has(&item->set, 0)};
    case ITEM_END: return (Rest){.at_end = true};
    case ITEM_BACK_REFERENCE: return (Rest){.before = ALL_BYTES, .at_end = true};
    case ITEM_ERROR:
    case ITEM_ACCEPT: return (Rest){ALL_BYTES, true, true};
    default: return (Rest){.before = item->set};
  }
}

static int find_leading_run(const Pattern *pattern) {
  for (size_t i = 0; i < pattern->item_count; i++) {
    // A back reference repeats text that depends on where the match started, so a later start in
    // the same run could succeed.
    if (pattern->items[i].kind == ITEM_BACK_REFERENCE) return -1;
  }
  int index = 0;
  while (pattern->items[index].kind == ITEM_OPEN || pattern->items[index].kind == ITEM_POSITION)
    index++;
  ItemKind kind = pattern->items[index].kind;
  return kind == ITEM_GREEDY || kind == ITEM_LAZY || kind == ITEM_SPAN ? index : -1;
}

// A pattern that could be too complex gets no shortcuts, which would hide that error.
static void plan_items(Pattern *pattern, bool takes_shortcuts) {
  const Rest unknown = {.before = ALL_BYTES, .at_end = true};
  Rest rest = unknown;
  for (Item *item = pattern->items + pattern->item_count; item-- > pattern->items;) {
    rest = plan_item(item, rest);
    if (!takes_shortcuts) rest = unknown;
    item->takes_all = byte_set_is_empty(byte_set_complement(item->set));
    item->takes_zero = byte_set_has(&item->set, 0);
    item->set.words[0] &= ~1ULL;
  }
  pattern->start = lookahead_of(rest);
  if (pattern->is_anchored) return;
  pattern->leading_run = takes_shortcuts ? find_leading_run(pattern) : -1;
  const Item *first = pattern->items;
  pattern->is_one_class =
      pattern->item_count == 2 && first[1].kind == ITEM_ACCEPT && pattern->start.only_byte < 0 &&
      (first->kind == ITEM_SET || (first->kind == ITEM_SPAN && first->length == 1));
}

bool pattern_compile(lua_State *L, Pattern *pattern, size_t item_capacity, const String *source,
                     bool may_anchor) {
  *pattern = (Pattern){.source = source->bytes,
                       .is_anchored = may_anchor && source->bytes[0] == '^',
                       .items = pattern->items};
  PatternParser parser = {.L = L,
                          .pattern = pattern,
                          .at = source->bytes + pattern->is_anchored,
                          .end = source->bytes + source->length};
  for (ItemKind kind = ITEM_TEXT; kind != ITEM_ACCEPT && kind != ITEM_ERROR;) {
    if (pattern->item_count == item_capacity) return false;
    Item *item = &pattern->items[pattern->item_count++];
    item->kind = kind = parse_item(&parser, item);
    item->choice_limit = (uint8_t)(PATTERN_NESTING_LIMIT - parser.mark_count);
  }
  plan_items(pattern, parser.repetition_count + parser.mark_count <= PATTERN_NESTING_LIMIT);
  return true;
}
