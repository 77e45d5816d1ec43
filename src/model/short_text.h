// The bytes of a short string as whole words, padded with zeros as in a String. Making a string
// reads its bytes once, and then hashes, compares and copies words.
#pragma once

#include "model/string.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "the last word is built by shifting");

// Only the first length / 8 + 1 words are set.
typedef struct ShortText {
  uint64_t words[SHORT_STRING_LENGTH / 8 + 1];
} ShortText;

static ALWAYS_INLINE uint64_t text_word(const char *bytes) {
  uint64_t word;
  memcpy(&word, bytes, sizeof word);
  return word;
}

// Negative, zero or positive, in the order of the bytes. Every string has eight to read, padded
// with zeros, and they settle most comparisons.
static ALWAYS_INLINE int string_order(const String *a, const String *b) {
  const char *a_bytes = string_bytes(a), *b_bytes = string_bytes(b);
  uint64_t a_word = __builtin_bswap64(text_word(a_bytes)),
           b_word = __builtin_bswap64(text_word(b_bytes));
  if (a_word != b_word) return a_word < b_word ? -1 : 1;
  int order = memcmp(a_bytes, b_bytes, MINIMUM(a->length, b->length));
  return order ? order : (a->length > b->length) - (a->length < b->length);
}

// What may be read to load a text. Words of any length in turn make the tests for the shortest hard
// to predict, and a text with a margin needs none.
typedef enum {
  TEXT_ALONE,
  TEXT_WITH_MARGIN,  // also the eight bytes before it, as in any String
} TextExtent;

// The bytes after the last whole word.
static ALWAYS_INLINE uint64_t text_last_word(const char *bytes, size_t length, TextExtent extent) {
  if (extent == TEXT_WITH_MARGIN || length >= 8)
    return text_word(bytes + length - 8) >> 8 >> (56 - length % 8 * 8);
  if (length >= 4) {
    uint32_t low, high;
    memcpy(&low, bytes, sizeof low);
    memcpy(&high, bytes + length - 4, sizeof high);
    return low | (uint64_t)high << (length - 4) * 8;
  }
  if (length == 0) return 0;
  const uint8_t *at = (const uint8_t *)bytes;
  return at[0] | (uint64_t)at[length / 2] << length / 2 * 8 |
         (uint64_t)at[length - 1] << (length - 1) * 8;
}

// Folding the two halves of a wide product lets every bit of the input reach every bit.
static ALWAYS_INLINE uint64_t text_mix(uint64_t bits) {
  unsigned __int128 product = (unsigned __int128)bits * 0xd6e8feb86659fd93U;
  return (uint64_t)product ^ (uint64_t)(product >> 64);
}

// Returns the hash, which is never zero.
static ALWAYS_INLINE uint32_t short_text_load(ShortText *text, const char *bytes, size_t length,
                                              TextExtent extent, uint64_t seed) {
  uint64_t state = seed;
  for (size_t i = 0; i < length / 8; i++) {
    state = text_mix(state ^ (text->words[i] = text_word(bytes + 8 * i)));
  }
  // The top byte of the last word is always padding, so the length can go there.
  uint64_t last = text->words[length / 8] = text_last_word(bytes, length, extent);
  state = text_mix(state ^ last ^ (uint64_t)length << 56);
  uint32_t hash = (uint32_t)(state ^ state >> 32);
  return hash ? hash : 1;
}

static ALWAYS_INLINE bool short_text_equal(const ShortText *text, size_t length,
                                           const String *string) {
  if (string->length != length) return false;
  for (size_t i = 0; i <= length / 8; i++) {
    if (text->words[i] != text_word(string->bytes + 8 * i)) return false;
  }
  return true;
}

static ALWAYS_INLINE void short_text_store(const ShortText *text, size_t length, String *string) {
  for (size_t i = 0; i <= length / 8; i++) {
    memcpy(string->bytes + 8 * i, &text->words[i], 8);
    __asm__("");  // or the compiler makes this a call
  }
}
