// Interns the names and strings of a text, in a hash table with linear probing that lives in the
// job's arena. A Word points into the source. A real String is made for it only if bytecode or
// debug information turns out to need one.
#include "front/words.h"

#include "model/constants.h"

// The table grows fourfold while that is cheap, and then twofold.
enum { FIRST_CAPACITY = 32, LARGE_CAPACITY = 1 << 15 };

#define AS_TEXT(id, text) text,
static const char *const spellings[] = {TOKENS(AS_TEXT)};
#undef AS_TEXT

const char *token_spelling(TokenKind kind) { return spellings[kind - TOKEN_LAST_CHARACTER - 1]; }

static TokenKind classify(const char *bytes, size_t length) {
#define AS_TEST(id, text) \
  if (length == sizeof(text) - 1 && !memcmp(bytes, text, sizeof(text) - 1)) return TOKEN_##id;
  KEYWORDS(AS_TEST)
#undef AS_TEST
  return TOKEN_NAME;
}

Words words_create(LoadJob *job, Script *script) {
  return (Words){job, script, ARENA_NEW(&job->arena, Word *, FIRST_CAPACITY), 0, FIRST_CAPACITY};
}

static void grow(Words *words) {
  uint32_t capacity = words->capacity * (words->capacity < LARGE_CAPACITY ? 4 : 2);
  Arena *arena = &words->job->arena;
  Word **slots = arena_resize(arena, NULL, 0, capacity * sizeof(Word *));
  memset(slots, 0, capacity * sizeof(Word *));
  for (uint32_t i = 0; i < words->capacity; i++) {
    __builtin_prefetch(words->slots[(i + PREFETCH_DISTANCE) & (words->capacity - 1)]);
    Word *word = words->slots[i];
    if (!word) continue;
    uint32_t position = word->hash;
    while (slots[position & (capacity - 1)]) position++;
    slots[position & (capacity - 1)] = word;
  }
  arena_discard(arena, words->slots, words->capacity * sizeof(Word *));
  words->slots = slots;
  words->capacity = capacity;
}

Word *words_intern(Words *words, const char *bytes, size_t length) {
  uint32_t hash = string_hash_bytes(bytes, length);
  uint32_t mask = words->capacity - 1;
  uint32_t position = hash & mask;
  for (Word *held; (held = words->slots[position]); position = (position + 1) & mask) {
    if (held->hash == hash && held->length == length && !memcmp(held->bytes, bytes, length)) {
      return held;
    }
  }
  Word *word = arena_allocate(&words->job->arena, sizeof *word);
  *word = (Word){bytes, (uint32_t)length, hash, .kind = classify(bytes, length)};
  words->slots[position] = word;
  if (++words->count > words->capacity / 2) grow(words);
  return word;
}

const char *words_name(Words *words, Word *word) {
  if (!word->name) {
    String *name = script_string(words->script, word->bytes, word->length, word->hash);
    word->name = load_job_require(words->job, name);
  }
  return word->name->bytes;
}

Value words_constant(Words *words, uint32_t index, Value value) {
  if (value.tag != TAG_STRING) return value;
  const Word *word = word_of_value(value);
  String *string = script_constant(words->script, index, word->bytes, word->length, word->hash);
  return value_string(load_job_require(words->job, string));
}

void words_prefetch_constant(const Words *words, Value value) {
  if (value.tag == TAG_STRING) script_prefetch_string(words->script, word_of_value(value)->hash);
}
