// The set of a load job's Words (token.h). Equal texts give the same Word, so the parser compares
// names by address.
#pragma once

#include "front/load_job.h"
#include "front/token.h"

typedef struct Words {
  LoadJob *job;
  Script *script;
  Word **slots;
  uint32_t count;
  uint32_t capacity;
} Words;

Words words_create(LoadJob *job, Script *script);

// The Word for this text. It keeps `bytes`, which must last for the job.
Word *words_intern(Words *words, const char *bytes, size_t length);

#define WORD_LITERAL(words, text) words_intern(words, text, sizeof(text) - 1)

// The script's string for the name of a variable.
const char *words_name(Words *words, Word *word);

// `value` as the running program sees it: a Word becomes the script's string for a constant.
// `index` is its place among its function's constants.
Value words_constant(Words *words, uint32_t index, Value value);

// A hint that words_constant() will soon be asked for `value`.
void words_prefetch_constant(const Words *words, Value value);

// How a token that is not a single character is written.
const char *token_spelling(TokenKind kind);
