// Scans numerals, quoted strings and long brackets (manual, section 3.1). A short decimal integer
// and a string with no escapes take a fast path, which copies nothing. The rest are decoded into
// the job's arena.
#include "front/literals.h"

#include "base/number_text.h"

enum { NOT_HEXADECIMAL = -1, SAFE_DECIMAL_DIGITS = 18, LARGEST_CODE_POINT = INT32_MAX };

static int hexadecimal_value(char c) {
  if (is_digit(c)) return c - '0';
  unsigned letter = (unsigned char)((c | 0x20) - 'a');
  return letter < 6 ? (int)letter + 10 : NOT_HEXADECIMAL;
}

// Takes everything that could belong to a numeral, and one letter more, so that "3x" and "1..2" are
// errors and not pairs of tokens.
static const char *numeral_end(const char *at) {
  if (*at == '.') at++;
  bool is_hexadecimal = at[0] == '0' && (at[1] | 0x20) == 'x';
  char exponent_mark = is_hexadecimal ? 'p' : 'e';
  for (at += is_hexadecimal ? 2 : 0;; at++) {
    if ((*at | 0x20) == exponent_mark) {
      at += at[1] == '+' || at[1] == '-';
    } else if (*at != '.' && hexadecimal_value(*at) == NOT_HEXADECIMAL) {
      return at + is_letter(*at);
    }
  }
}

Value literal_scan_number(Lexer *lexer) {
  const char *start = lexer->cursor;
  const char *at = start;
  int64_t integer = 0;
  while (is_digit(*at) && at - start < SAFE_DECIMAL_DIGITS) integer = integer * 10 + (*at++ - '0');
  if (*at != '.' && !is_digit(*at) && !is_letter(*at)) {
    lexer->cursor = at;
    return value_integer(integer);
  }

  lexer->cursor = numeral_end(start);
  size_t length = (size_t)(lexer->cursor - start);
  char *text = arena_copy(&lexer->job->tree_arena, start, length + 1);
  text[length] = '\0';
  Numeral numeral = numeral_parse_literal(text, length);
  if (numeral.kind == NUMERAL_INVALID) lexer_fail_quoting(lexer, "malformed number", text, length);
  if (numeral.kind == NUMERAL_INTEGER) return value_integer(numeral.integer);
  return value_float(numeral.number);
}

// A quoted string with escapes, while it is decoded.
typedef struct Decoder {
  Lexer *lexer;
  const char *at;
  const char *escape;  // the backslash of the sequence being read
  VECTOR(char) text;   // starts with the quote, which messages show
} Decoder;

static void append(Decoder *decoder, unsigned byte) {
  VECTOR_PUSH(&decoder->lexer->job->arena, decoder->text, (char)byte);
}

// Shows the string so far, then the escape sequence up to the character that is wrong.
static NORETURN void fail_escape(Decoder *decoder, const char *message) {
  for (const char *c = decoder->escape; c <= decoder->at; c++) append(decoder, (unsigned char)*c);
  lexer_fail_quoting(decoder->lexer, message, decoder->text.items, (size_t)decoder->text.count);
}

static unsigned read_hexadecimal_digit(Decoder *decoder) {
  int value = hexadecimal_value(*decoder->at);
  if (value == NOT_HEXADECIMAL) fail_escape(decoder, "hexadecimal digit expected");
  decoder->at++;
  return (unsigned)value;
}

static void decode_decimal(Decoder *decoder) {
  unsigned byte = 0;
  for (const char *limit = decoder->at + 3; decoder->at < limit && is_digit(*decoder->at);) {
    byte = byte * 10 + (unsigned)(*decoder->at++ - '0');
  }
  if (byte > UINT8_MAX) fail_escape(decoder, "decimal escape too large");
  append(decoder, byte);
}

// Lua takes the original UTF-8 (RFC 2279), of up to six bytes.
static void append_utf8(Decoder *decoder, uint32_t code_point) {
  if (code_point < 0x80) {
    append(decoder, code_point);
    return;
  }
  int tail_count = 1;
  while (code_point >> (5 * tail_count + 6)) tail_count++;
  append(decoder, (0xff80U >> tail_count & 0xff) | code_point >> 6 * tail_count);
  while (tail_count--) append(decoder, 0x80 | (code_point >> 6 * tail_count & 0x3f));
}

static void decode_code_point(Decoder *decoder) {
  if (*decoder->at != '{') fail_escape(decoder, "missing '{'");
  decoder->at++;
  uint32_t code_point = read_hexadecimal_digit(decoder);
  while (hexadecimal_value(*decoder->at) != NOT_HEXADECIMAL) {
    if (code_point > LARGEST_CODE_POINT / 16) fail_escape(decoder, "UTF-8 value too large");
    code_point = code_point * 16 + read_hexadecimal_digit(decoder);
  }
  if (*decoder->at != '}') fail_escape(decoder, "missing '}'");
  decoder->at++;
  append_utf8(decoder, code_point);
}

static void pass_line_break(Decoder *decoder) {
  decoder->at = skip_line_break(decoder->at);
  decoder->lexer->line++;
}

static void pass_white_space(Decoder *decoder) {
  for (;;) {
    while (is_blank(*decoder->at)) decoder->at++;
    if (!is_line_break(*decoder->at)) return;
    pass_line_break(decoder);
  }
}

static void decode_escape(Decoder *decoder) {
  static const char meanings[UINT8_MAX + 1] = {
      ['a'] = '\a', ['b'] = '\b', ['f'] = '\f',  ['n'] = '\n', ['r'] = '\r',
      ['t'] = '\t', ['v'] = '\v', ['\\'] = '\\', ['"'] = '"',  ['\''] = '\''};
  decoder->escape = decoder->at++;
  if (decoder->at == decoder->lexer->end) return;
  char letter = *decoder->at;
  if (is_digit(letter)) {
    decode_decimal(decoder);
  } else if (is_line_break(letter)) {
    pass_line_break(decoder);
    append(decoder, '\n');
  } else if (letter == 'x') {
    decoder->at++;
    unsigned high = read_hexadecimal_digit(decoder);
    append(decoder, high * 16 + read_hexadecimal_digit(decoder));
  } else if (letter == 'u') {
    decoder->at++;
    decode_code_point(decoder);
  } else if (letter == 'z') {
    decoder->at++;
    pass_white_space(decoder);
  } else {
    char meaning = meanings[(unsigned char)letter];
    if (!meaning) fail_escape(decoder, "invalid escape sequence");
    append(decoder, (unsigned char)meaning);
    decoder->at++;
  }
}

static Word *decode_quoted(Lexer *lexer) {
  char quote = *lexer->cursor;
  Decoder decoder = {.lexer = lexer, .at = lexer->cursor + 1};
  append(&decoder, (unsigned char)quote);
  while (*decoder.at != quote) {
    if (decoder.at == lexer->end) lexer_fail_at_end(lexer, "unfinished string");
    if (is_line_break(*decoder.at)) {
      lexer_fail_quoting(lexer, "unfinished string", decoder.text.items,
                         (size_t)decoder.text.count);
    }
    if (*decoder.at == '\\') {
      decode_escape(&decoder);
    } else {
      append(&decoder, (unsigned char)*decoder.at++);
    }
  }
  lexer->cursor = decoder.at + 1;
  return words_intern(&lexer->words, decoder.text.items + 1, (size_t)decoder.text.count - 1);
}

Value literal_scan_quoted(Lexer *lexer) {
  char quote = *lexer->cursor;
  const char *start = lexer->cursor + 1;
  const char *at = start;
  while (*at != quote && *at != '\\' && (unsigned char)*at > '\r') at++;
  if (*at != quote) return value_of_word(decode_quoted(lexer));
  lexer->cursor = at + 1;
  return value_of_word(words_intern(&lexer->words, start, (size_t)(at - start)));
}

static int count_equal_signs(const char *at) {
  int count = 0;
  while (at[count] == '=') count++;
  return count;
}

int long_bracket_level(const char *at) {
  if (*at != '[') return -1;
  int level = count_equal_signs(at + 1);
  return at[level + 1] == '[' ? level : -1;
}

void literal_skip_long(Lexer *lexer, int level, const char *what) {
  int32_t first_line = lexer->line;
  const char *at = lexer->cursor + level + 2;
  for (;;) {
    at += strcspn(at, "]\n\r");
    if (is_line_break(*at)) {
      at = skip_line_break(at);
      lexer->line++;
    } else if (at == lexer->end) {
      lexer_fail_at_end(
          lexer, load_job_format(lexer->job, "unfinished long %s (starting at line %d)", what,
                                 first_line));
    } else if (*at == ']' && count_equal_signs(at + 1) == level && at[level + 1] == ']') {
      lexer->cursor = at + level + 2;
      return;
    } else {
      at++;
    }
  }
}

Value literal_scan_long(Lexer *lexer) {
  int level = long_bracket_level(lexer->cursor);
  if (level < 0) {
    lexer_fail_quoting(lexer, "invalid long string delimiter", lexer->cursor,
                       1 + (size_t)count_equal_signs(lexer->cursor + 1));
  }
  const char *start = lexer->cursor + level + 2;
  literal_skip_long(lexer, level, "string");
  const char *end = lexer->cursor - level - 2;
  if (is_line_break(*start)) start = skip_line_break(start);
  size_t length = (size_t)(end - start);
  if (!memchr(start, '\r', length))
    return value_of_word(words_intern(&lexer->words, start, length));

  char *text = arena_allocate(&lexer->job->arena, length);
  length = 0;
  for (const char *at = start; at < end;) {
    bool ends_line = is_line_break(*at);
    text[length++] = ends_line ? '\n' : *at;
    at = ends_line ? skip_line_break(at) : at + 1;
  }
  return value_of_word(words_intern(&lexer->words, text, length));
}
