// Turns C's text into tokens. It also does the little of a preprocessor's work that we accept:
// joining continued lines, `#pragma`, and the line markers that a preprocessor leaves behind.
#include "lib/ffi/parser/parser.h"
#include "lib/library.h"

// ---- Errors ----

void c_fail_at(CParser *parser, Spelling spelling, const char *message) {
  enum { SHOWN_BYTES = 40 };
  char shown[SHOWN_BYTES + sizeof "..."] = "<eof>";
  size_t length = MINIMUM(spelling.length, (uint32_t)SHOWN_BYTES);
  for (size_t i = 0; i < length; i++) {
    char character = spelling.bytes[i];
    shown[i] = (char)(character >= ' ' && character <= '~' ? character : '?');
  }
  if (length) memcpy(shown + length, length < spelling.length ? "..." : "\0\0\0", sizeof "...");
  // A message handler runs at the throw, and must not make data of a type that is then taken back.
  c_take_back(parser);
  library_error(parser->L, "%s near '%s' at line %d", message, shown, spelling.line);
}

void c_fail(CParser *parser, const char *message) {
  c_fail_at(parser, parser->token.spelling, message);
}

// ---- Characters ----
// These do not depend on the locale.

static bool is_digit(char character) { return character >= '0' && character <= '9'; }

static bool continues_word(char character) {
  char lower = (char)(character | 0x20);
  return (lower >= 'a' && lower <= 'z') || is_digit(character) || character == '_' ||
         (uint8_t)character >= 0x80;
}

// More than any base, for a character that is no digit.
static unsigned digit_value(char character) {
  char lower = (char)(character | 0x20);
  if (is_digit(character)) return (unsigned)(character - '0');
  return lower >= 'a' && lower <= 'f' ? (unsigned)(lower - 'a' + 10) : 16;
}

// The length of the backslash and the line break at `at`, or 0 if they are not there.
static size_t continuation_length(const char *at) {
  if (at[0] != '\\') return 0;
  return at[1] == '\n' ? 2 : at[1] == '\r' && at[2] == '\n' ? 3 : 0;
}

// The line breaks that are taken out follow the joined line, so later lines keep their numbers.
static void join_continued_lines(CParser *parser) {
  size_t size_bytes = (size_t)(parser->end - parser->cursor);
  if (!memchr(parser->cursor, '\\', size_bytes)) return;
  Userdata *copy = foreign_allocate(parser->L, 0, size_bytes + 1);
  c_anchor(parser, value_userdata(copy));
  char *to = userdata_bytes(copy);
  size_t owed_breaks = 0;
  for (const char *from = parser->cursor; from < parser->end;) {
    size_t skipped = continuation_length(from);
    if (skipped) {
      from += skipped;
      owed_breaks++;
    } else if ((*to++ = *from++) == '\n') {
      for (; owed_breaks; owed_breaks--) *to++ = '\n';
    }
  }
  parser->cursor = userdata_bytes(copy);
  parser->end = to;
}

static void skip_rest_of_line(CParser *parser) {
  const char *line_end = memchr(parser->cursor, '\n', (size_t)(parser->end - parser->cursor));
  parser->cursor = line_end ? line_end : parser->end;
}

static void skip_comment(CParser *parser) {
  Spelling start = {parser->cursor, 2, parser->line};
  for (const char *at = parser->cursor + 2; at < parser->end; at++) {
    parser->line += *at == '\n';
    if (at[0] == '*' && at[1] == '/') {
      parser->cursor = at + 2;
      return;
    }
  }
  c_fail_at(parser, start, "unfinished comment");
}

static void skip_space(CParser *parser) {
  for (;;) {
    const char *at = parser->cursor;
    if (*at == ' ' || (*at >= '\t' && *at <= '\r')) {
      parser->line += *parser->cursor++ == '\n';
    } else if (at[0] == '/' && at[1] == '/') {
      skip_rest_of_line(parser);
    } else if (at[0] == '/' && at[1] == '*') {
      skip_comment(parser);
    } else {
      return;
    }
  }
}

// ---- Tokens ----

static void end_token(CParser *parser, int kind, const char *end) {
  parser->token.kind = kind;
  parser->token.spelling.length = (uint32_t)(end - parser->cursor);
  parser->cursor = end;
}

static void scan_word(CParser *parser) {
  const char *end = parser->cursor;
  while (continues_word(*end)) end++;
  end_token(parser, TOKEN_C_NAME, end);
  CToken *token = &parser->token;
  c_classify_word(token);
  if (token->kind != TOKEN_C_NAME) return;
  token->name = vm_new_string(parser->L, token->spelling.bytes, token->spelling.length);
  c_anchor(parser, value_string(token->name));
}

// A literal has the first type that holds it and that its suffix allows. Only a suffix makes a
// decimal one unsigned, if it is not too large for every signed type.
static ForeignScalar type_of_literal(uint64_t value, bool is_decimal, bool is_unsigned,
                                     bool is_long) {
  if (!is_long && !is_unsigned && value <= INT32_MAX) return SCALAR_INT32;
  if (!is_long && (is_unsigned || !is_decimal) && value <= UINT32_MAX) return SCALAR_UINT32;
  return is_unsigned || value > INT64_MAX ? SCALAR_UINT64 : SCALAR_INT64;
}

static void scan_number(CParser *parser) {
  const char *at = parser->cursor, *end = at;
  while (continues_word(*end) || *end == '.') end++;
  end_token(parser, TOKEN_C_OTHER_NUMBER, end);
  char prefix = (char)(at[1] | 0x20);
  unsigned base = at[0] != '0' ? 10 : prefix == 'x' ? 16 : prefix == 'b' ? 2 : 8;
  if (base == 16 || base == 2) at += 2;
  if (at >= end || digit_value(*at) >= base) return;
  uint64_t value = 0;
  for (; digit_value(*at) < base; at++) {
    if (__builtin_mul_overflow(value, base, &value) ||
        __builtin_add_overflow(value, digit_value(*at), &value)) {
      return;
    }
  }
  // A program that joins `2 ^ 16` into its text has "65536.0", where LuaJIT would give "65536".
  if (end - at == 2 && at[0] == '.' && at[1] == '0') at = end;
  int u_count = 0, l_count = 0;
  for (; at < end; at++) {
    char lower = (char)(*at | 0x20);
    if (!(lower == 'u' ? ++u_count <= 1 : lower == 'l' && ++l_count <= 2)) return;
  }
  parser->token.kind = TOKEN_C_INTEGER;
  parser->token.integer = (int64_t)value;
  parser->token.detail = type_of_literal(value, base == 10, u_count, l_count);
}

// Reads one character of a literal whose end has been found, and moves `*at` past it.
static char read_character(const char **at) {
  char character = *(*at)++;
  if (character != '\\') return character;
  unsigned value = 0;
  if (digit_value(**at) < 8) {
    for (int i = 0; i < 3 && digit_value(**at) < 8; i++) value = value * 8 + digit_value(*(*at)++);
    return (char)value;
  }
  character = *(*at)++;
  if (character == 'x') {
    while (digit_value(**at) < 16) value = value * 16 + digit_value(*(*at)++);
    return (char)value;
  }
  static const char letters[] = "abefnrtv", meanings[] = "\a\b\033\f\n\r\t\v";
  const char *letter = memchr(letters, character, sizeof letters - 1);
  return (char)(letter ? meanings[letter - letters] : character);
}

static void scan_quoted(CParser *parser) {
  const char *start = parser->cursor, *end = start + 1;
  while (end < parser->end && *end != *start && *end != '\n') {
    end += *end == '\\' && end + 1 < parser->end ? 2 : 1;
  }
  bool is_finished = end < parser->end && *end == *start;
  end_token(parser, TOKEN_C_STRING, end + is_finished);
  c_require(parser, is_finished, "unfinished literal");
  if (*start == '"') return;
  // As in GCC, several characters are the digits of a number, and one is as signed as `char` is.
  c_require(parser, end > start + 1, "empty character constant");
  const char *at = start + 1;
  int32_t value = (int)read_character(&at);
  if (at < end) value = (uint8_t)value;
  while (at < end) value = (int32_t)((uint32_t)value << 8 | (uint8_t)read_character(&at));
  parser->token.kind = TOKEN_C_INTEGER;
  parser->token.integer = value;
  parser->token.detail = SCALAR_INT32;
}

static void scan_placeholder(CParser *parser) {
  end_token(parser, '$', parser->cursor + 1);
  c_require(parser, parser->next_argument < parser->argument_end, "no argument is left");
  int number = parser->next_argument++;
  Value value = argument(parser->L, number);
  CToken *token = &parser->token;
  if (value.tag == TAG_STRING) {
    token->kind = TOKEN_C_NAME;
    token->name = check_string(parser->L, number);
    c_require(parser, token->name->length > 0, "the argument is an empty name");
  } else if (value_is_foreign(value)) {
    token->kind = TOKEN_C_TYPE;
    token->type = value.as.userdata->foreign_type;
  } else {
    c_require(parser, tag_is_number(value.tag) && number_to_integer(value, &token->integer),
              "the argument must be a type, a name or an integer");
    token->kind = TOKEN_C_INTEGER;
    token->detail = token->integer == (int32_t)token->integer ? SCALAR_INT32 : SCALAR_INT64;
  }
}

static void scan_punctuation(CParser *parser) {
  static const struct {
    char text[4];
    uint16_t kind;
  } long_ones[] = {{"...", TOKEN_C_ELLIPSIS},  {"->", TOKEN_C_ARROW},
                   {"<<", TOKEN_C_SHIFT_LEFT}, {">>", TOKEN_C_SHIFT_RIGHT},
                   {"<=", TOKEN_C_LESS_EQUAL}, {">=", TOKEN_C_GREATER_EQUAL},
                   {"==", TOKEN_C_EQUAL},      {"!=", TOKEN_C_NOT_EQUAL},
                   {"&&", TOKEN_C_AND},        {"||", TOKEN_C_OR}};
  const char *at = parser->cursor;
  for (size_t i = 0; i < COUNT_OF(long_ones); i++) {
    size_t length = strlen(long_ones[i].text);
    if (strncmp(at, long_ones[i].text, length) == 0) {
      return end_token(parser, long_ones[i].kind, at + length);
    }
  }
  end_token(parser, (uint8_t)*at, at + 1);
}

static void scan(CParser *parser) {
  skip_space(parser);
  const char *at = parser->cursor;
  parser->token = (CToken){.kind = TOKEN_C_END, .spelling = {at, 0, parser->line}};
  if (at == parser->end) return;
  if (is_digit(*at)) return scan_number(parser);
  if (continues_word(*at)) return scan_word(parser);
  if (*at == '"' || *at == '\'') return scan_quoted(parser);
  if (*at == '$') return scan_placeholder(parser);
  scan_punctuation(parser);
}

// ---- Directives ----

// Passes over the next word of the line, if it is this one.
static bool accept_directive_word(CParser *parser, const char *word) {
  parser->cursor += strspn(parser->cursor, " \t");
  size_t length = strlen(word);
  if (strncmp(parser->cursor, word, length) != 0 || continues_word(parser->cursor[length])) {
    return false;
  }
  parser->cursor += length;
  return true;
}

// It takes `()`, `(N)`, `(push)`, `(push, N)` and `(pop)`, and leaves the last `)` as the token.
static void scan_pack(CParser *parser) {
  const CToken *token = &parser->token;
  scan(parser);
  c_require(parser, token->kind == '(', "'(' expected");
  scan(parser);
  bool is_push = token->kind == TOKEN_C_NAME && c_spells(token->spelling, "push");
  if (is_push) {
    c_require(parser, parser->pack_depth < PACK_STACK_LIMIT, "'#pragma pack' is nested too deeply");
    parser->pack_stack[parser->pack_depth++] = parser->pack_bytes;
    scan(parser);
    if (token->kind == ',') scan(parser);
  } else if (token->kind == TOKEN_C_NAME && c_spells(token->spelling, "pop")) {
    if (parser->pack_depth) parser->pack_bytes = parser->pack_stack[--parser->pack_depth];
    scan(parser);
  } else {
    parser->pack_bytes = 0;
  }
  if (token->kind == TOKEN_C_INTEGER) {
    uint64_t bytes = (uint64_t)token->integer;
    c_require(parser, bytes <= 16 && !(bytes & (bytes - 1)), "invalid alignment");
    parser->pack_bytes = (uint8_t)bytes;
    scan(parser);
  }
  c_require(parser, token->kind == ')', "')' expected");
}

static void scan_directive(CParser *parser) {
  if (accept_directive_word(parser, "pragma")) {
    if (accept_directive_word(parser, "pack")) return scan_pack(parser);
  } else if (!accept_directive_word(parser, "line") && !is_digit(*parser->cursor)) {
    Spelling directive = parser->token.spelling;
    while (continues_word(*parser->cursor)) parser->cursor++;
    directive.length = (uint32_t)(parser->cursor - directive.bytes);
    c_fail_at(parser, directive, "the text must be preprocessed");
  }
  skip_rest_of_line(parser);
}

// ---- For the parser ----

void c_lexer_start(CParser *parser, const String *text) {
  static const char byte_order_mark[] = "\xef\xbb\xbf";
  parser->cursor = text->bytes;
  parser->end = text->bytes + text->length;
  parser->line = 1;
  if (strncmp(text->bytes, byte_order_mark, sizeof byte_order_mark - 1) == 0) {
    parser->cursor += sizeof byte_order_mark - 1;
  }
  join_continued_lines(parser);
  c_advance(parser);
}

void c_advance(CParser *parser) {
  limits_check(parser->L);
  for (scan(parser); parser->token.kind == '#'; scan(parser)) scan_directive(parser);
}

bool c_accept(CParser *parser, int kind) {
  if (parser->token.kind != kind) return false;
  c_advance(parser);
  return true;
}

static NORETURN COLD void fail_for_lack_of(CParser *parser, char character) {
  char message[] = "'?' expected";
  message[1] = character;
  c_fail(parser, message);
}

void c_expect(CParser *parser, char character) {
  if (!c_accept(parser, character)) fail_for_lack_of(parser, character);
}

String *c_expect_name(CParser *parser) {
  c_require(parser, parser->token.kind == TOKEN_C_NAME, "name expected");
  String *name = parser->token.name;
  c_advance(parser);
  return name;
}

void c_skip_brackets(CParser *parser, char opener, char closer) {
  c_expect(parser, opener);
  for (size_t open = 1; open; c_advance(parser)) {
    if (parser->token.kind == TOKEN_C_END) fail_for_lack_of(parser, closer);
    if (parser->token.kind == opener) open++;
    if (parser->token.kind == closer) open--;
  }
}

size_t c_read_strings(CParser *parser, char *bytes, size_t capacity) {
  c_require(parser, parser->token.kind == TOKEN_C_STRING, "string expected");
  size_t length = 0;
  for (; parser->token.kind == TOKEN_C_STRING; c_advance(parser)) {
    Spelling literal = parser->token.spelling;
    for (const char *at = literal.bytes + 1; at < literal.bytes + literal.length - 1; length++) {
      char character = read_character(&at);
      if (length < capacity) bytes[length] = character;
    }
  }
  return length;
}
