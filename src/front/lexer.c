// Scans names, symbols, white space and comments, and words the errors that quote a token. Numerals
// and strings are in literals.c, and text that is still arriving is handled by lexer_stream.c.
#include "front/lexer.h"

#include "base/utf16.h"
#include "front/literals.h"
#include "model/runtime.h"

Lexer lexer_create(LoadJob *job, Script *script) {
  assert(!script->stored_data);
  const char *source = script->source.bytes ? script->source.bytes : runtime.strings.empty->bytes;
  return (Lexer){.source = source,
                 .end = source + script->source.length,
                 .words = words_create(job, script),
                 .job = job};
}

static void skip_comment(Lexer *lexer) {
  int level = long_bracket_level(lexer->cursor);
  if (level >= 0) {
    literal_skip_long(lexer, level, "comment");
    return;
  }
  // strcspn() also stops at a zero byte, which ends a comment only at the end of the text.
  const char *at = lexer->cursor;
  while (at += strcspn(at, "\n\r"), *at == '\0' && at != lexer->end) at++;
  lexer->cursor = at;
}

static void skip_space_and_comments(Lexer *lexer) {
  for (const char *at = lexer->cursor;;) {
    while (*at == ' ') at++;
    if (LIKELY(*at > '\r' && *at != '-')) {
      lexer->cursor = at;
      return;
    }
    if (is_line_break(*at)) {
      at = skip_line_break(at);
      lexer->line++;
    } else if (is_blank(*at)) {
      at++;
    } else if (at[0] == '-' && at[1] == '-') {
      lexer->cursor = at + 2;
      skip_comment(lexer);
      at = lexer->cursor;
    } else {
      lexer->cursor = at;
      return;
    }
  }
}

static TokenKind take(Lexer *lexer, int length, TokenKind kind) {
  lexer->cursor += length;
  return kind;
}

static TokenKind scan_word(Lexer *lexer, Value *value) {
  const char *start = lexer->cursor;
  const char *at = start + 1;
  while (is_letter(*at) || is_digit(*at)) at++;
  lexer->cursor = at;
  Word *word = words_intern(&lexer->words, start, (size_t)(at - start));
  *value = value_of_word(word);
  return word->kind;
}

static TokenKind scan_token(Lexer *lexer, Value *value) {
  const char *at = lexer->cursor;
  if (is_letter(*at)) return scan_word(lexer, value);
  switch (*at) {
    case '=':
      if (at[1] == '=') return take(lexer, 2, TOKEN_EQUAL);
      break;
    case '~':
      if (at[1] == '=') return take(lexer, 2, TOKEN_NOT_EQUAL);
      break;
    case '<':
      if (at[1] == '=') return take(lexer, 2, TOKEN_LESS_EQUAL);
      if (at[1] == '<') return take(lexer, 2, TOKEN_SHIFT_LEFT);
      break;
    case '>':
      if (at[1] == '=') return take(lexer, 2, TOKEN_GREATER_EQUAL);
      if (at[1] == '>') return take(lexer, 2, TOKEN_SHIFT_RIGHT);
      break;
    case '/':
      if (at[1] == '/') return take(lexer, 2, TOKEN_FLOOR_DIVIDE);
      break;
    case ':':
      if (at[1] == ':') return take(lexer, 2, TOKEN_LABEL_MARK);
      break;
    case '.':
      if (at[1] == '.' && at[2] == '.') return take(lexer, 3, TOKEN_ELLIPSIS);
      if (at[1] == '.') return take(lexer, 2, TOKEN_CONCAT);
      if (!is_digit(at[1])) break;
      FALLTHROUGH;
    case '0' ... '9': *value = literal_scan_number(lexer); return TOKEN_NUMBER;
    case '"':
    case '\'': *value = literal_scan_quoted(lexer); return TOKEN_STRING;
    case '[':
      if (at[1] != '[' && at[1] != '=') break;
      *value = literal_scan_long(lexer);
      return TOKEN_STRING;
    case '\0':
      if (at == lexer->end) return TOKEN_END_OF_TEXT;
      break;
    default: break;
  }
  return take(lexer, 1, (unsigned char)*at);
}

void lexer_scan(Lexer *lexer, Token *token) {
  skip_space_and_comments(lexer);
  token->start = (uint32_t)(lexer->cursor - lexer->source);
  token->kind = scan_token(lexer, &token->value);
  token->end = (uint32_t)(lexer->cursor - lexer->source);
}

static void scan(Lexer *lexer, Token *token) {
  if (UNLIKELY(lexer->arrival)) {
    lexer_scan_arriving(lexer, token);
  } else {
    lexer_scan(lexer, token);
  }
}

void lexer_advance(Lexer *lexer) {
  lexer->previous_line = lexer->line;
  if (UNLIKELY(lexer->has_peeked)) {
    lexer->token = lexer->peeked;
    lexer->has_peeked = false;
  } else {
    scan(lexer, &lexer->token);
  }
}

TokenKind lexer_peek(Lexer *lexer) {
  assert(!lexer->has_peeked);
  scan(lexer, &lexer->peeked);
  lexer->has_peeked = true;
  return lexer->peeked.kind;
}

void lexer_seek(Lexer *lexer, uint32_t offset, int32_t line) {
  lexer->cursor = lexer->source + offset;
  lexer->line = line;
  lexer->has_peeked = false;
  lexer_advance(lexer);
}

const char *lexer_describe(Lexer *lexer, TokenKind kind) {
#define AS_TEST(id, text) \
  if (kind == TOKEN_##id) return text;
  TOKEN_CLASSES(AS_TEST)
#undef AS_TEST
  if (kind > TOKEN_LAST_CHARACTER) return load_job_format(lexer->job, "'%s'", token_spelling(kind));
  if (kind >= ' ' && kind <= '~') return load_job_format(lexer->job, "'%c'", kind);
  return load_job_format(lexer->job, "'<\\%d>'", kind);
}

void lexer_fail(Lexer *lexer, const char *message) {
  const String *name = lexer->words.script->chunk_name;
  char short_name[LUA_IDSIZE];
  chunk_short_name(name->bytes, name->length, short_name);
  load_job_fail(lexer->job, "%s:%d: %s", short_name, lexer->line, message);
}

void lexer_fail_quoting(Lexer *lexer, const char *message, const char *text, size_t length) {
  lexer_fail(lexer, load_job_format(lexer->job, "%s near '%.*s'", message, (int)length, text));
}

void lexer_fail_at_end(Lexer *lexer, const char *message) {
  if (lexer->arrival) lexer_scan_again(lexer);
  lexer->token.kind = TOKEN_END_OF_TEXT;
  lexer_fail_near(lexer, message);
}

void lexer_fail_near(Lexer *lexer, const char *message) {
  const Token *token = &lexer->token;
  const char *start = lexer->source + token->start;
  switch (token->kind) {
    case '\0': lexer_fail(lexer, message);
    case TOKEN_NAME:
    case TOKEN_NUMBER: lexer_fail_quoting(lexer, message, start, token->end - token->start);
    case TOKEN_STRING: {
      // A string is shown by its value, between the delimiters that it was written with.
      int width = *start == '[' ? long_bracket_level(start) + 2 : 1;
      const char *text = load_job_format(lexer->job, "%.*s%.*s%.*s", width, start,
                                         WORD_TEXT(word_of_value(token->value)), width,
                                         lexer->source + token->end - width);
      lexer_fail_quoting(lexer, message, text, strlen(text));
    }
    default: {
      const char *kind = lexer_describe(lexer, token->kind);
      bool is_file = lexer->words.script->chunk_name->bytes[0] == '@';
      const char *advice = is_file && starts_like_utf16(lexer->source) ? " (" UTF16_ADVICE ")" : "";
      lexer_fail(lexer, load_job_format(lexer->job, "%s near %s%s", message, kind, advice));
    }
  }
}

void lexer_fail_at(Lexer *lexer, uint32_t offset, const char *message) {
  lexer_seek(lexer, 0, 1);
  while (lexer->token.start < offset) lexer_advance(lexer);
  lexer_fail_near(lexer, message);
}
