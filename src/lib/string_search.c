// string.find, match, gmatch and gsub.
#include "heap/string_views.h"
#include "lib/direct.h"
#include "lib/pattern_cache.h"
#include "lib/string_builder.h"
#include "lib/string_library.h"

// A pattern at work on a subject. Both strings are on the stack or in upvalues.
typedef struct Search {
  String *subject;
  Span text;  // its bytes, with a zero after them
  const Pattern *pattern;
  Match match;
} Search;

static ALWAYS_INLINE void set_text(Search *search, const char *bytes) {
  search->text = (Span){bytes, bytes + search->subject->length};
}

// ---- Captures ----

static ALWAYS_INLINE Value span_value(lua_State *L, const Search *search, Span span) {
  const char *first = search->text.start;
  return slice_value(L, search->subject, (size_t)(span.start - first), (size_t)(span.end - first));
}

static ALWAYS_INLINE bool is_position(lua_State *L, const Pattern *pattern, int capture) {
  if (UNLIKELY(pattern->open_captures >> capture & 1)) library_error(L, "unfinished capture");
  return pattern->position_captures >> capture & 1;
}

static ALWAYS_INLINE Value capture_value(lua_State *L, const Search *search, int capture) {
  const Span *span = &search->match.captures[capture];
  if (!is_position(L, search->pattern, capture)) return span_value(L, search, *span);
  return value_integer(span->start - search->text.start + 1);
}

static ALWAYS_INLINE int push_captures(lua_State *L, const Search *search) {
  int count = search->pattern->capture_count;
  reserve_results(L, (size_t)count, "too many captures");
  for (int i = 0; i < count; i++) vm_push(L, capture_value(L, search, i));
  return count;
}

static ALWAYS_INLINE int push_captures_or_whole(lua_State *L, const Search *search) {
  if (search->pattern->capture_count > 0) return push_captures(L, search);
  return return_value(L, span_value(L, search, search->match.whole));
}

// ---- find and match ----

static bool has_magic(const String *source) {
  static const bool is_magic[256] = {['^'] = 1, ['$'] = 1, ['*'] = 1, ['+'] = 1, ['?'] = 1,
                                     ['.'] = 1, ['('] = 1, ['['] = 1, ['%'] = 1, ['-'] = 1};
  for (size_t i = 0; i < source->length; i++) {
    if (is_magic[(uint8_t)source->bytes[i]]) return true;
  }
  return false;
}

// The compiled form of a pattern that a direct call can use, or NULL.
static ALWAYS_INLINE const Pattern *direct_pattern(const String *source) {
  const Pattern *pattern = pattern_at_hand(source);
  return LIKELY(pattern && pattern_is_harmless(pattern)) ? pattern : NULL;
}

static ALWAYS_INLINE bool search_once(lua_State *L, Search *search, String *source, size_t start,
                                      PatternScratch *scratch) {
  if (UNLIKELY(!(search->pattern = direct_pattern(source)))) {
    search->pattern = pattern_find(L, source, scratch);
    // A constant has just been shared, and the next call will find it.
    if (!direct_pattern(source)) record_indirect_call(L);
  }
  set_text(search, terminated_bytes(L, search->subject));
  return pattern_search(L, search->pattern, &search->text, search->text.start + start, NULL,
                        &search->match);
}

static ALWAYS_INLINE int push_bounds(lua_State *L, const char *first, Span span) {
  vm_push(L, value_integer(span.start - first + 1));
  vm_push(L, value_integer(span.end - first));
  return 2;
}

int builtin_string_find(lua_State *L) {
  Search search;
  PatternScratch scratch;
  String *subject = search.subject = check_string_or_view(L, 1);
  String *source = check_string(L, 2);
  size_t start = slice_start(optional_integer(L, 3, 1), subject->length);
  if (start > subject->length) return return_nil(L);

  if (tag_is_truthy(argument(L, 4).tag) || !has_magic(source)) {
    const char *bytes = string_bytes(subject);
    const char *found =
        text_search(bytes + start, bytes + subject->length, source->bytes, source->length);
    return found ? push_bounds(L, bytes, (Span){found, found + source->length}) : return_nil(L);
  }
  if (!search_once(L, &search, source, start, &scratch)) return return_new(L, value_nil());
  int count = push_bounds(L, search.text.start, search.match.whole);
  count += push_captures(L, &search);
  vm_poll(L);
  return count;
}

int builtin_string_match(lua_State *L) {
  Search search;
  PatternScratch scratch;
  String *subject = search.subject = check_string_or_view(L, 1);
  String *source = check_string(L, 2);
  size_t start = slice_start(optional_integer(L, 3, 1), subject->length);
  if (start > subject->length || !search_once(L, &search, source, start, &scratch)) {
    return return_new(L, value_nil());
  }
  int count = push_captures_or_whole(L, &search);
  vm_poll(L);
  return count;
}

// ---- Their direct calls ----

// span_value(), but TAG_UNRESOLVED out of memory.
static ALWAYS_INLINE Value direct_span_value(Isolate *isolate, const Search *search, Span span) {
  size_t start = (size_t)(span.start - search->text.start),
         length = (size_t)(span.end - span.start);
  String *text = length == 1 ? runtime.strings.single_bytes[(uint8_t)*span.start]
                             : string_slice(isolate, search->subject, start, start + length);
  return LIKELY(text != NULL) ? value_string(text) : value_of_tag(TAG_UNRESOLVED);
}

static ALWAYS_INLINE ValueList direct_bounds(lua_State *L, const char *first, Span span) {
  return direct_two_results(L, value_integer(span.start - first + 1),
                            value_integer(span.end - first));
}

// Gives the captures as the results after the first `skipped`, which the caller then stores.
static NOINLINE ValueList direct_captures(lua_State *L, const Search *search, int skipped) {
  const Pattern *pattern = search->pattern;
  int count = pattern->capture_count;
  if (!direct_results_fit(L, (uint64_t)skipped + (uint64_t)count)) return direct_failure();
  Value values[PATTERN_CAPTURE_LIMIT];
  for (int i = 0; i < count; i++) {
    Span span = search->match.captures[i];
    value_store(&values[i], pattern->position_captures >> i & 1
                                ? value_integer(span.start - search->text.start + 1)
                                : direct_span_value(L->isolate, search, span));
    if (values[i].tag == TAG_UNRESOLVED) return direct_failure();
  }
  for (int i = 0; i < count; i++) value_copy(L->top + skipped + i, &values[i]);
  return (ValueList){skipped + count};
}

static ALWAYS_INLINE ValueList direct_search(lua_State *L, String *subject, const Pattern *pattern,
                                             size_t start, bool gives_bounds) {
  Search search;
  search.subject = subject;
  search.pattern = pattern;
  const char *bytes = string_is_view(subject)
                          ? string_view_terminate(L->isolate, (StringView *)subject)
                          : subject->bytes;
  if (UNLIKELY(!bytes)) return direct_failure();
  set_text(&search, bytes);
  SearchOutcome outcome =
      pattern_try_search(L, pattern, &search.text, bytes + start, NULL, &search.match);
  if (outcome == SEARCH_FAILED) return direct_one_result(L, value_nil());
  if (UNLIKELY(outcome == SEARCH_STOPPED)) return direct_failure();
  if (pattern->capture_count) {
    ValueList results = direct_captures(L, &search, gives_bounds ? 2 : 0);
    if (gives_bounds && results.count >= 0) direct_bounds(L, bytes, search.match.whole);
    return results;
  }
  if (gives_bounds) return direct_bounds(L, bytes, search.match.whole);
  Value whole = direct_span_value(L->isolate, &search, search.match.whole);
  return whole.tag == TAG_UNRESOLVED ? direct_failure() : direct_one_result(L, whole);
}

ValueList direct_string_find(lua_State *L, String *subject, String *source, Value position,
                             bool is_plain) {
  int64_t first = 1;
  if (UNLIKELY(!direct_optional_integer(position, &first))) return direct_failure();
  size_t start = slice_start(first, subject->length);
  if (start > subject->length) return direct_one_result(L, value_nil());
  if (string_is_view(source)) return direct_failure();
  if (is_plain || !has_magic(source)) {
    const char *bytes = string_bytes(subject);
    const char *found =
        text_search(bytes + start, bytes + subject->length, source->bytes, source->length);
    if (!found) return direct_one_result(L, value_nil());
    return direct_bounds(L, bytes, (Span){found, found + source->length});
  }
  const Pattern *pattern = direct_pattern(source);
  return pattern ? direct_search(L, subject, pattern, start, true) : direct_failure();
}

ValueList direct_string_match(lua_State *L, String *subject, String *source, Value position) {
  int64_t first = 1;
  if (UNLIKELY(!direct_optional_integer(position, &first))) return direct_failure();
  size_t start = slice_start(first, subject->length);
  if (start > subject->length) return direct_one_result(L, value_nil());
  const Pattern *pattern = direct_pattern(source);
  return pattern ? direct_search(L, subject, pattern, start, false) : direct_failure();
}

// ---- gmatch ----

enum { GMATCH_SUBJECT, GMATCH_SOURCE, GMATCH_OFFSET, GMATCH_HAS_MATCHED, GMATCH_UPVALUE_COUNT };

static int gmatch_step(lua_State *L) {
  Value *state = running_upvalues(L);
  Search search;
  PatternScratch scratch;
  String *subject = search.subject = state[GMATCH_SUBJECT].as.string;
  String *source = state[GMATCH_SOURCE].as.string;
  if (state[GMATCH_OFFSET].as.bits > subject->length) return 0;

  // Here a caret is no anchor, so the shared form of such a pattern would be wrong.
  search.pattern = source->bytes[0] == '^' ? pattern_compile_unshared(L, source, false, &scratch)
                                           : pattern_find(L, source, &scratch);
  set_text(&search, terminated_bytes(L, subject));
  const char *from = search.text.start + state[GMATCH_OFFSET].as.bits;
  const char *last_end = state[GMATCH_HAS_MATCHED].tag == TAG_TRUE ? from : NULL;
  if (!pattern_search(L, search.pattern, &search.text, from, last_end, &search.match)) return 0;
  value_store(&state[GMATCH_OFFSET], value_integer(search.match.whole.end - search.text.start));
  value_store(&state[GMATCH_HAS_MATCHED], value_boolean(true));
  int count = push_captures_or_whole(L, &search);
  vm_poll(L);
  return count;
}

int string_library_gmatch(lua_State *L) {
  size_t length = check_string_or_view(L, 1)->length;
  check_string(L, 2);
  size_t start = slice_start(optional_integer(L, 3, 1), length);
  keep_arguments(L, 2);
  vm_push(L, value_integer((int64_t)start));
  vm_push(L, value_boolean(false));
  lua_pushcclosure(L, gmatch_step, GMATCH_UPVALUE_COUNT);
  return 1;
}

// ---- gsub ----

// A direct call replaces only in a subject of this length, and only up to a result of that.
enum { DIRECT_SUBJECT_LIMIT = 256, DIRECT_RESULT_LIMIT = 512 };

static ALWAYS_INLINE void append_span(StringBuilder *builder, Span span) {
  builder_append(builder, span.start, (size_t)(span.end - span.start));
}

static void append_numbered_capture(StringBuilder *builder, const Search *search, int number) {
  lua_State *L = builder->L;
  int count = search->pattern->capture_count;
  if (number == 0 || (number == 1 && count == 0)) {
    append_span(builder, search->match.whole);
  } else if (number > count) {
    library_error(L, "invalid capture index %%%d", number);
  } else if (is_position(L, search->pattern, number - 1)) {
    builder_append_number(builder, capture_value(L, search, number - 1));
  } else {
    append_span(builder, search->match.captures[number - 1]);
  }
}

static void append_template(StringBuilder *builder, const Search *search, const String *template) {
  const char *at = template->bytes, *end = at + template->length;
  while (at < end) {
    const char *plain = at;
    while (at < end && *at != '%') at++;
    append_span(builder, (Span){plain, at});
    if (at == end) break;
    char escaped = at[1];
    at += 2;
    if (escaped >= '0' && escaped <= '9') {
      append_numbered_capture(builder, search, escaped - '0');
    } else if (escaped == '%') {
      builder_append_byte(builder, '%');
    } else {
      library_error(builder->L, "invalid use of '%%' in replacement string");
    }
  }
}

// What a table or a function gives for the match. It is left on top of the stack.
static ALWAYS_INLINE Value push_replacement(lua_State *L, const Search *search, Value replacer) {
  if (replacer.tag == TAG_TABLE) {
    READING(L->isolate);
    Value key = search->pattern->capture_count ? capture_value(L, search, 0)
                                               : span_value(L, search, search->match.whole);
    Value found = key.tag == TAG_STRING ? table_get_string(replacer.as.table, key.as.string)
                                        : table_get_integer(replacer.as.table, key.as.integer);
    if (found.tag == TAG_NIL && replacer.as.table->metatable) found = vm_index(L, replacer, key);
    vm_push(L, found);
  } else {
    vm_push(L, replacer);
    int count = push_captures_or_whole(L, search);
    vm_call(L, L->top - count - 1, 1);
  }
  vm_poll(L);
  return value_load(L->top - 1);
}

// pattern_find(), for a function that calls Lua and so cannot keep the scratch on the C stack. A
// pattern that is not shared moves to a string, which is pushed.
static NOINLINE const Pattern *find_lasting_pattern(lua_State *L, String *source) {
  PatternScratch scratch;
  const Pattern *found = pattern_find(L, source, &scratch);
  if (LIKELY(found != &scratch.pattern)) return found;
  size_t item_bytes = found->items == scratch.items ? found->item_count * sizeof(Item) : 0;
  String *storage = vm_new_long_string(L, sizeof(Pattern) + item_bytes);
  vm_push(L, value_string(storage));
  Pattern *lasting = memcpy(storage->bytes, found, sizeof *found);
  if (item_bytes) lasting->items = memcpy(lasting + 1, found->items, item_bytes);
  return lasting;
}

int builtin_string_gsub(lua_State *L) {
  Search search;
  String *subject = search.subject = check_string_or_view(L, 1);
  String *source = check_string(L, 2);
  int64_t limit = optional_integer(L, 4, INT64_MAX);
  Value replacer = argument(L, 3);
  if (tag_is_text(replacer.tag)) replacer = value_string(check_string(L, 3));
  if (replacer.tag != TAG_STRING && replacer.tag != TAG_TABLE && !tag_is_function(replacer.tag)) {
    argument_type_error(L, 3, "string/function/table");
  }
  if (UNLIKELY(!(search.pattern = direct_pattern(source)))) {
    search.pattern = find_lasting_pattern(L, source);
    if (!direct_pattern(source)) record_indirect_call(L);
  }
  // A replacement may run Lua code, so the zero must be made to stay. Asking for it first makes a
  // lack of memory an ordinary error.
  terminated_bytes(L, subject);
  set_text(&search, vm_string_text(L, subject));
  StringBuilder builder;
  builder_start(&builder, L);
  builder.expected_bytes = subject->length + subject->length / 8;

  // Text is copied only up to the latest replacement, so a subject with none is never copied.
  const char *from = search.text.start, *uncopied = from;
  bool is_changed = false;
  int64_t count = 0;
  while (count < limit && pattern_search(L, search.pattern, &search.text, from, count ? from : NULL,
                                         &search.match)) {
    count++;
    from = search.match.whole.end;
    bool is_template = replacer.tag == TAG_STRING;
    Value replacement = is_template ? replacer : push_replacement(L, &search, replacer);
    if (tag_is_truthy(replacement.tag)) {
      append_span(&builder, (Span){uncopied, search.match.whole.start});
      uncopied = from;
      is_changed = true;
      if (is_template) {
        append_template(&builder, &search, replacer.as.string);
      } else if (!builder_append_value(&builder, replacement)) {
        library_error(L, "invalid replacement value (a %s)", luaL_typename(L, -1));
      }
    }
    L->top -= !is_template;
    if (search.pattern->is_anchored) break;
    limits_check(L);
  }

  if (count && (replacer.tag != TAG_STRING || subject->length > DIRECT_SUBJECT_LIMIT)) {
    record_indirect_call(L);
  }
  if (is_changed) {
    append_span(&builder, (Span){uncopied, search.text.end});
    builder_finish(&builder);
  } else {
    return_new(L, value_string(subject));
  }
  return 1 + return_integer(L, count);
}

// ---- Its direct call ----

typedef struct ShortResult {
  size_t length;
  char bytes[DIRECT_RESULT_LIMIT];
} ShortResult;

// This and the next return false where they leave the call to the ordinary function.
static ALWAYS_INLINE bool put_span(ShortResult *result, Span span) {
  size_t length = (size_t)(span.end - span.start);
  if (length > sizeof result->bytes - result->length) return false;
  copy_bytes(result->bytes + result->length, span.start, length);
  result->length += length;
  return true;
}

static bool put_template(ShortResult *result, const Search *search, const String *template) {
  const Pattern *pattern = search->pattern;
  for (const char *at = template->bytes, *end = at + template->length; at < end; at++) {
    Span piece = {at, at + 1};
    bool is_escaped = *at == '%';
    at += is_escaped;
    if (is_escaped && *at != '%') {
      int number = *at - '0';
      if (number == 0 || (number == 1 && !pattern->capture_count)) {
        piece = search->match.whole;
      } else if (number > 0 && number <= MINIMUM(pattern->capture_count, 9) &&
                 !(pattern->position_captures >> (number - 1) & 1)) {
        piece = search->match.captures[number - 1];
      } else {
        return false;
      }
    }
    if (!put_span(result, piece)) return false;
  }
  return true;
}

// `search` has found the first match.
static NOINLINE ValueList direct_replace(lua_State *L, Search *search, const String *template) {
  ShortResult result;
  result.length = 0;
  const char *from = search->text.start;
  int64_t count = 0;
  for (SearchOutcome outcome = SEARCH_MATCHED; outcome != SEARCH_FAILED; count++) {
    if (outcome == SEARCH_STOPPED || !put_span(&result, (Span){from, search->match.whole.start}) ||
        !put_template(&result, search, template)) {
      return direct_failure();
    }
    from = search->match.whole.end;
    outcome = search->pattern->is_anchored ? SEARCH_FAILED
                                           : pattern_try_search(L, search->pattern, &search->text,
                                                                from, from, &search->match);
  }
  if (!put_span(&result, (Span){from, search->text.end})) return direct_failure();
  String *text = string_new(L->isolate, result.bytes, result.length);
  return text ? direct_two_results(L, value_string(text), value_integer(count)) : direct_failure();
}

// A table or a function is no obstacle where nothing matches, and in many programs little does.
ValueList direct_string_gsub(lua_State *L, String *subject, String *source, Value replacer) {
  Search search;
  search.subject = subject;
  search.pattern = direct_pattern(source);
  bool is_template = replacer.tag == TAG_STRING;
  if (!search.pattern || string_is_view(subject) ||
      !(is_template || replacer.tag == TAG_TABLE || tag_is_function(replacer.tag))) {
    return direct_failure();
  }
  set_text(&search, subject->bytes);
  SearchOutcome outcome =
      pattern_try_search(L, search.pattern, &search.text, subject->bytes, NULL, &search.match);
  if (outcome == SEARCH_FAILED) {
    return direct_two_results(L, value_string(subject), value_integer(0));
  }
  if (outcome == SEARCH_STOPPED || !is_template || string_is_view(replacer.as.string) ||
      subject->length > DIRECT_SUBJECT_LIMIT) {
    return direct_failure();
  }
  return direct_replace(L, &search, replacer.as.string);
}
