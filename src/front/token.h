// The tokens of Lua, and the *Word*: the one record that a load job keeps for each distinct name or
// string in the text.
#pragma once

#include "model/string.h"

// clang-format off
#define KEYWORDS(X) \
  X(AND, "and") X(BREAK, "break") X(DO, "do") X(ELSE, "else") X(ELSEIF, "elseif") X(END, "end") \
  X(FALSE, "false") X(FOR, "for") X(FUNCTION, "function") X(GOTO, "goto") X(IF, "if") \
  X(IN, "in") X(LOCAL, "local") X(NIL, "nil") X(NOT, "not") X(OR, "or") X(REPEAT, "repeat") \
  X(RETURN, "return") X(THEN, "then") X(TRUE, "true") X(UNTIL, "until") X(WHILE, "while")

#define LONG_SYMBOLS(X) \
  X(FLOOR_DIVIDE, "//") X(CONCAT, "..") X(ELLIPSIS, "...") X(EQUAL, "==") X(NOT_EQUAL, "~=") \
  X(LESS_EQUAL, "<=") X(GREATER_EQUAL, ">=") X(SHIFT_LEFT, "<<") X(SHIFT_RIGHT, ">>") \
  X(LABEL_MARK, "::")

#define TOKEN_CLASSES(X) \
  X(END_OF_TEXT, "<eof>") X(NAME, "<name>") X(NUMBER, "<number>") X(STRING, "<string>")

#define TOKENS(X) KEYWORDS(X) LONG_SYMBOLS(X) TOKEN_CLASSES(X)
// clang-format on

// A token of one character is that character.
typedef int TokenKind;

#define AS_ENUM(id, text) TOKEN_##id,
enum { TOKEN_LAST_CHARACTER = UINT8_MAX, TOKENS(AS_ENUM) TOKEN_COUNT };
#undef AS_ENUM

// Equal texts share one Word, which also holds what the text means at this point of the parse. So
// finding a variable or a label is a load, however many are in scope.
typedef struct Word {
  const char *bytes;  // not followed by a zero
  uint32_t length;
  uint32_t hash;
  TokenKind kind;          // when written without quotes: a keyword, or TOKEN_NAME
  uint32_t constant_slot;  // its index among the outermost function's constants, plus one
  struct Variable *variable;
  struct GotoLabel *label;
  struct Goto *waiting_gotos;  // newest first
  String *name;                // from script_string(), once asked for
} Word;

// The arguments for a "%.*s".
#define WORD_TEXT(word) (int)(word)->length, (word)->bytes

// Until bytecode is finished, a string value points to a Word.
static inline Value value_of_word(Word *word) { return value_pointer(TAG_STRING, word); }
static inline Word *word_of_value(Value value) { return value.as.pointer; }

typedef struct Token {
  TokenKind kind;
  uint32_t start;  // offsets in the source
  uint32_t end;
  Value value;  // of a name, a string or a number
} Token;
