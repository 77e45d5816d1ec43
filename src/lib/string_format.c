// string.format. Integers, strings and common floats are written here, and libc gets the rest.
#include <float.h>
#include <stdio.h>

#include "base/bytes.h"
#include "base/number_text.h"
#include "lib/characters.h"
#include "lib/direct.h"
#include "lib/string_builder.h"
#include "lib/string_library.h"

enum {
  FLAG_LEFT = 1 << 0,
  FLAG_ZEROS = 1 << 1,
  FLAG_PLUS = 1 << 2,
  FLAG_SPACE = 1 << 3,
  FLAG_ALTERNATE = 1 << 4,
  FLAG_PRECISION = 1 << 5,
  FLAG_MALFORMED = 1 << 6,
  FLAGS_FOR_LIBC = FLAG_PLUS | FLAG_SPACE | FLAG_ALTERNATE,
  FLAGS_OF_UNSIGNED = FLAG_LEFT | FLAG_ZEROS | FLAG_PRECISION,
};

enum {
  MODIFIER_LIMIT = 20,
  // The longest item: "%.99f" of the largest float.
  ITEM_BYTES = DBL_MAX_10_EXP + 120,
};

// One directive, such as "%-8.3f".
typedef struct Directive {
  const char *modifiers;  // what stands between the percent sign and the conversion
  size_t modifier_count;
  char conversion;
  unsigned flags;
  size_t width;
  int precision;
} Directive;

// ---- Directives ----

static bool is_digit(char c) { return c >= '0' && c <= '9'; }

static unsigned flag_of(char c) {
  static const uint8_t flags[256] = {['-'] = FLAG_LEFT,
                                     ['0'] = FLAG_ZEROS,
                                     ['+'] = FLAG_PLUS,
                                     [' '] = FLAG_SPACE,
                                     ['#'] = FLAG_ALTERNATE};
  return flags[(uint8_t)c];
}

static int read_two_digits(const char **at) {
  int number = 0;
  for (int i = 0; i < 2 && is_digit(**at); i++) number = number * 10 + *(*at)++ - '0';
  return number;
}

// `at` is just past the percent sign.
static ALWAYS_INLINE Directive parse_directive(const char *at) {
  Directive directive = {.modifiers = at, .conversion = *at};
  if (LIKELY(*at >= 'A')) return directive;
  while (flag_of(*at)) directive.flags |= flag_of(*at++);
  directive.width = (size_t)read_two_digits(&at);
  if (*at == '.') {
    at++;
    directive.flags |= FLAG_PRECISION;
    directive.precision = read_two_digits(&at);
  }
  for (; flag_of(*at) || is_digit(*at) || *at == '.'; at++) directive.flags |= FLAG_MALFORMED;
  directive.modifier_count = (size_t)(at - directive.modifiers);
  directive.conversion = *at;
  return directive;
}

static Directive read_directive(lua_State *L, const char *at) {
  Directive directive = parse_directive(at);
  if (directive.modifier_count > MODIFIER_LIMIT) library_error(L, "invalid format (too long)");
  return directive;
}

typedef struct DirectiveText {
  char bytes[MODIFIER_LIMIT + sizeof "%lld"];
} DirectiveText;

static DirectiveText directive_text(const Directive *directive, const char *size_modifier) {
  DirectiveText text = {"%"};
  char *end = append_bytes(text.bytes + 1, directive->modifiers, directive->modifier_count);
  *stpcpy(end, size_modifier) = directive->conversion;
  return text;
}

static NORETURN COLD void directive_error(lua_State *L, const Directive *directive,
                                          const char *format) {
  DirectiveText text = directive_text(directive, "");
  library_error(L, format, text.bytes);
}

static ALWAYS_INLINE void allow_flags(lua_State *L, const Directive *directive, unsigned allowed) {
  if (UNLIKELY(directive->flags & ~allowed)) {
    directive_error(L, directive, "invalid conversion specification: '%s'");
  }
}

// ---- Writing ----

static void append_printed(StringBuilder *builder, const char *format, ...) {
  char *at = builder_reserve(builder, ITEM_BYTES);
  va_list arguments;
  va_start(arguments, format);
  builder->cursor += vsnprintf(at, ITEM_BYTES, format, arguments);
  va_end(arguments);
}

static void append_padded(StringBuilder *builder, const Directive *directive, const char *text,
                          size_t length) {
  size_t padding = directive->width > length ? directive->width - length : 0;
  if (padding == 0 || directive->flags & FLAG_LEFT) {
    builder_append(builder, text, length);
    builder_append_repeated(builder, ' ', padding);
    return;
  }
  bool pads_with_zeros = directive->flags & FLAG_ZEROS;
  size_t sign_length = pads_with_zeros && text[0] == '-';
  builder_append(builder, text, sign_length);
  builder_append_repeated(builder, pads_with_zeros ? '0' : ' ', padding);
  builder_append(builder, text + sign_length, length - sign_length);
}

static size_t hexadecimal_to_text(uint64_t bits, bool is_upper, char *text) {
  const char *digits = is_upper ? "0123456789ABCDEF" : "0123456789abcdef";
  size_t length = (size_t)(67 - __builtin_clzll(bits | 1)) / 4;
  for (size_t i = length; i-- > 0; bits >>= 4) text[i] = digits[bits & 15];
  return length;
}

static void format_integer(StringBuilder *builder, const Directive *directive, int number,
                           unsigned flags) {
  int64_t integer = check_integer(builder->L, number);
  allow_flags(builder->L, directive, FLAGS_OF_UNSIGNED | flags);
  char conversion = directive->conversion, text[NUMBER_TEXT_BYTES];
  if (directive->flags & (FLAGS_FOR_LIBC | FLAG_PRECISION) || conversion == 'o' ||
      conversion == 'u') {
    DirectiveText format = directive_text(directive, "ll");
    append_printed(builder, format.bytes, (long long)integer);
  } else if (conversion == 'x' || conversion == 'X') {
    append_padded(builder, directive, text,
                  hexadecimal_to_text((uint64_t)integer, conversion == 'X', text));
  } else {
    append_padded(builder, directive, text, integer_to_text(integer, text));
  }
}

// Returns the length of the text, which has no padding, or 0 if only libc can write it.
static ALWAYS_INLINE size_t try_float_to_text(const Directive *directive, double value,
                                              char text[static NUMBER_TEXT_BYTES]) {
  if (directive->flags & FLAGS_FOR_LIBC) return 0;
  int precision = directive->flags & FLAG_PRECISION ? directive->precision : 6;
  if (directive->conversion == 'f') return float_try_fixed(value, precision, text);
  if (directive->conversion == 'e') return float_try_scientific(value, precision, text);
  return directive->conversion == 'g' ? float_try_general(value, precision, text) : 0;
}

static void format_float(StringBuilder *builder, const Directive *directive, int number) {
  double value = check_float(builder->L, number);
  allow_flags(builder->L, directive, ~(unsigned)FLAG_MALFORMED);
  char text[NUMBER_TEXT_BYTES];
  size_t length = try_float_to_text(directive, value, text);
  if (length > 0) {
    append_padded(builder, directive, text, length);
  } else {
    DirectiveText format = directive_text(directive, "");
    append_printed(builder, format.bytes, value);
  }
}

static void format_pointer(StringBuilder *builder, const Directive *directive, int number) {
  allow_flags(builder->L, directive, FLAG_LEFT);
  const void *pointer = lua_topointer(builder->L, number);
  char text[NUMBER_TEXT_BYTES] = "(null)";
  if (pointer) snprintf(text, sizeof text, "%p", pointer);
  append_padded(builder, directive, text, strlen(text));
}

static void format_string(StringBuilder *builder, const Directive *directive, int number) {
  lua_State *L = builder->L;
  Value value = argument(L, number);
  if (directive->modifier_count == 0 && vm_metamethod(L, value, EVENT_TO_STRING).tag == TAG_NIL &&
      builder_append_value(builder, value)) {
    return;
  }
  const String *string = push_argument_text(L, number);
  const char *text = string_bytes(string);
  size_t length = string->length;
  if (directive->modifier_count > 0) {
    check_argument(L, !memchr(text, '\0', length), number, "string contains zeros");
    allow_flags(L, directive, FLAG_LEFT | FLAG_PRECISION);
    if (directive->flags & FLAG_PRECISION) length = MINIMUM(length, (size_t)directive->precision);
  }
  append_padded(builder, directive, text, length);
  L->top--;
}

// ---- %q ----

static void quote_string(StringBuilder *builder, const String *string) {
  const ByteSet *controls = &characters_of_current_locale(builder->L)->classes['c' - 'a'];
  builder->expected_bytes = builder_length(builder) + string->length + string->length / 8;
  builder_append_byte(builder, '"');
  for (const char *at = string->bytes; at < string->bytes + string->length; at++) {
    if (*at == '"' || *at == '\\' || *at == '\n') {
      builder_append_byte(builder, '\\');
    } else if (byte_set_has(controls, *at)) {
      append_printed(builder, is_digit(at[1]) ? "\\%03d" : "\\%d", (uint8_t)*at);
      continue;
    }
    builder_append_byte(builder, *at);
  }
  builder_append_byte(builder, '"');
}

static void quote_float(StringBuilder *builder, double number) {
  if (isnan(number)) {
    append_printed(builder, "(0/0)");
  } else if (isinf(number)) {
    append_printed(builder, number < 0 ? "-1e9999" : "1e9999");
  } else {
    size_t start = builder_length(builder);
    append_printed(builder, "%a", number);
    char *point =
        memchr(builder->start + start, locale_decimal_point(), builder_length(builder) - start);
    if (point) *point = '.';
  }
}

static void format_literal(StringBuilder *builder, const Directive *directive, int number) {
  if (directive->modifier_count > 0)
    library_error(builder->L, "specifier '%%q' cannot have modifiers");
  Value value = argument(builder->L, number);
  switch (value.tag) {
    case TAG_STRING: quote_string(builder, check_string(builder->L, number)); break;
    case TAG_FLOAT: quote_float(builder, value.as.number); break;
    case TAG_INTEGER:
      // In decimal, the least integer would read back as a float.
      if (value.as.integer == INT64_MIN) {
        append_printed(builder, "0x8000000000000000");
      } else {
        builder_append_number(builder, value);
      }
      break;
    case TAG_NIL:
    case TAG_FALSE:
    case TAG_TRUE: format_string(builder, directive, number); break;
    default: argument_error(builder->L, number, "value has no literal form");
  }
}

// ---- The format ----

static ALWAYS_INLINE void format_argument(StringBuilder *builder, const Directive *directive,
                                          int number) {
  lua_State *L = builder->L;
  switch (directive->conversion) {
    case 's': format_string(builder, directive, number); break;
    case 'd':
    case 'i': format_integer(builder, directive, number, FLAG_PLUS | FLAG_SPACE); break;
    case 'u': format_integer(builder, directive, number, 0); break;
    case 'o':
    case 'x':
    case 'X': format_integer(builder, directive, number, FLAG_ALTERNATE); break;
    case 'a':
    case 'A':
      // These two report a bad directive before a bad argument.
      allow_flags(L, directive, ~(unsigned)FLAG_MALFORMED);
      FALLTHROUGH;
    case 'e':
    case 'E':
    case 'f':
    case 'g':
    case 'G': format_float(builder, directive, number); break;
    case 'c':
      allow_flags(L, directive, FLAG_LEFT);
      append_padded(builder, directive, &(char){(char)check_integer(L, number)}, 1);
      break;
    case 'p': format_pointer(builder, directive, number); break;
    case 'q': format_literal(builder, directive, number); break;
    default: directive_error(L, directive, "invalid conversion '%s' to 'format'");
  }
}

int string_format_from(lua_State *L, int number) {
  const String *format = check_string(L, number);
  int count = argument_count(L);
  StringBuilder builder;
  builder_start(&builder, L);
  for (const char *at = format->bytes, *end = at + format->length; at < end;) {
    if (*at != '%') {
      const char *plain = at;
      while (at < end && *at != '%') at++;
      builder_append(&builder, plain, (size_t)(at - plain));
    } else if (at[1] == '%') {
      builder_append_byte(&builder, '%');
      at += 2;
    } else {
      number++;
      check_argument(L, number <= count, number, "no value");
      Directive directive = read_directive(L, at + 1);
      format_argument(&builder, &directive, number);
      at += directive.modifier_count + 2;
    }
  }
  return builder_finish(&builder);
}

int string_library_format(lua_State *L) { return string_format_from(L, 1); }

// ---- Plain formats ----

enum { WIDTH_LIMIT = 99 };

size_t plain_format_bound(const String *format, const Value *values, int count) {
  size_t size_bytes =
      format->length + (size_t)count * MAXIMUM((int)WIDTH_LIMIT, (int)NUMBER_TEXT_BYTES);
  for (int i = 0; i < count; i++) {
    if (values[i].tag == TAG_STRING) size_bytes += values[i].as.string->length;
  }
  return size_bytes;
}

// Pads the text that has been written at `text`, which is shorter than the width.
static NOINLINE void pad_in_place(char *text, size_t length, size_t width, unsigned flags) {
  size_t padding = width - length;
  if (flags & FLAG_LEFT) return (void)memset(text + length, ' ', padding);
  size_t sign_length = flags & FLAG_ZEROS && text[0] == '-';
  memmove(text + sign_length + padding, text + sign_length, length - sign_length);
  memset(text + sign_length, flags & FLAG_ZEROS ? '0' : ' ', padding);
}

static ALWAYS_INLINE char *end_of_padded(const Directive *directive, char *text, size_t length) {
  if (length >= directive->width) return text + length;
  pad_in_place(text, length, directive->width, directive->flags);
  return text + directive->width;
}

// Returns the end of the text, or NULL if the directive and the value are not plain.
static ALWAYS_INLINE char *write_plain(char *to, const Directive *directive, Value value) {
  if (directive->flags & FLAG_MALFORMED || directive->modifier_count > MODIFIER_LIMIT) return NULL;
  bool is_plain_integer =
      value.tag == TAG_INTEGER && !(directive->flags & ~(FLAG_LEFT | FLAG_ZEROS));
  size_t length = 0;
  switch (directive->conversion) {
    case 's':
      if (directive->flags & ~FLAG_LEFT || !tag_is_text(value.tag)) return NULL;
      length = (size_t)((char *)direct_write_text(to, value) - to);
      if (directive->modifier_count > 0 && memchr(to, '\0', length)) return NULL;
      return end_of_padded(directive, to, length);
    case 'd':
    case 'i':
      if (!is_plain_integer) return NULL;
      length = integer_to_text_with_zeros(
          value.as.integer, directive->flags == FLAG_ZEROS ? (int)directive->width : 0, to);
      break;
    case 'x':
    case 'X':
      if (is_plain_integer)
        length = hexadecimal_to_text((uint64_t)value.as.integer, directive->conversion == 'X', to);
      break;
    case 'c':
      if (value.tag == TAG_INTEGER && !directive->flags) to[length++] = (char)value.as.integer;
      break;
    default:
      if (tag_is_number(value.tag))
        length = try_float_to_text(directive, number_to_float(value), to);
  }
  return length ? end_of_padded(directive, to, length) : NULL;
}

char *plain_format(char *to, const String *format, const Value *values, int count) {
  for (const char *at = format->bytes, *end = at + format->length; to && at < end;) {
    if (*at != '%' || at[1] == '%') {
      *to++ = *at;
      at += *at == '%' ? 2 : 1;
    } else {
      if (count-- == 0) return NULL;
      Directive directive = parse_directive(at + 1);
      to = write_plain(to, &directive, value_load(values++));
      at += directive.modifier_count + 2;
    }
  }
  return to;
}
