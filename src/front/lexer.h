// Cuts a script's source into tokens. The text is in memory and ends in a zero byte, so scanning
// tests for the end only on meeting a zero, and most tokens are never copied.
#pragma once

#include "front/words.h"

typedef struct Lexer {
  const char *cursor;
  const char *source;
  const char *end;
  int32_t line;           // at the cursor
  int32_t previous_line;  // what `line` was when the last token was consumed
  Token token;            // the next to be consumed
  Token peeked;
  bool has_peeked;
  Words words;
  LoadJob *job;
  struct Arrival *arrival;  // while more text may follow `end`
} Lexer;

// A lexer that has no token until lexer_seek().
Lexer lexer_create(LoadJob *job, Script *script);

// For a script with no source yet, which gets one when the stream ends.
void lexer_read_from(Lexer *lexer, SourceStream *stream);

// Goes on from `offset`, as if a token that ends there, on `line`, had just been consumed.
void lexer_seek(Lexer *lexer, uint32_t offset, int32_t line);

void lexer_advance(Lexer *lexer);

// The kind of the token after the current one.
TokenKind lexer_peek(Lexer *lexer);

// A kind of token as messages give it.
const char *lexer_describe(Lexer *lexer, TokenKind kind);

// These end the job with "chunk:line: message". lexer_fail_near() adds the current token to the
// message. lexer_fail_at() is for the generator, which runs after the lexer has moved on: it speaks
// as if the current token were the one that starts at `offset`.
NORETURN void lexer_fail(Lexer *lexer, const char *message);
NORETURN void lexer_fail_near(Lexer *lexer, const char *message);
NORETURN void lexer_fail_at(Lexer *lexer, uint32_t offset, const char *message);

// For the lexer's own parts.

void lexer_scan(Lexer *lexer, Token *token);

// lexer_scan_arriving() scans a token of a stream. If that meets `end` in the middle of the token,
// lexer_scan_again() jumps back to it, and it waits for more text and starts over.
void lexer_scan_arriving(Lexer *lexer, Token *token);
NORETURN void lexer_scan_again(Lexer *lexer);

NORETURN void lexer_fail_quoting(Lexer *lexer, const char *message, const char *text,
                                 size_t length);
NORETURN void lexer_fail_at_end(Lexer *lexer, const char *message);

static inline bool is_line_break(char c) { return c == '\n' || c == '\r'; }

// Passes the line break at `at`: either character, or one of each.
static inline const char *skip_line_break(const char *at) {
  return at + (is_line_break(at[1]) && at[1] != at[0] ? 2 : 1);
}

// Lua's classes are those of ASCII, whatever the locale.
static inline bool is_digit(char c) { return (unsigned char)(c - '0') < 10; }
static inline bool is_letter(char c) { return (unsigned char)((c | 0x20) - 'a') < 26 || c == '_'; }
static inline bool is_blank(char c) { return c == ' ' || c == '\t' || c == '\v' || c == '\f'; }
