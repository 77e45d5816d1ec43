// Our own memmove(), memcpy(), memcmp() and memchr(), which work on 16 bytes at a time. musl's are
// written to be small: it compares a byte at a time, and on x86-64 it also moves upwards a byte at
// a time. table.insert() and comparing long strings would take 25 times as long as on glibc.
//
// These are hidden, so they serve only the binary that they are in. In a static program that
// includes musl itself, from before it has set up the first thread. CMake keeps the compiler from
// adding anything to this file that would not work then, or would call these very functions.
#include "platform/hints.h"

static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "a word's lowest byte comes first");

#define UNALIGNED __attribute__((aligned(1), may_alias))
typedef uint8_t Vector __attribute__((vector_size(16))) UNALIGNED;
typedef uint64_t VectorWords __attribute__((vector_size(16)));
typedef uint64_t Word UNALIGNED;
typedef uint32_t HalfWord UNALIGNED;

enum { VECTOR_BYTES = sizeof(Vector), PAIR_BYTES = 2 * VECTOR_BYTES };

#define AT(Type, address) (*(Type *)(address))

// ---- Moving ----

// For one to two times the size of the type. All is read before anything is written.
#define MOVE_BOTH_ENDS(Type, to, from, size_bytes)                                  \
  do {                                                                              \
    size_t last_offset = (size_bytes) - sizeof(Type);                               \
    Type first = AT(const Type, from), last = AT(const Type, (from) + last_offset); \
    AT(Type, to) = first;                                                           \
    AT(Type, (to) + last_offset) = last;                                            \
  } while (0)

typedef struct Pair {
  Vector low, high;
} Pair;

static ALWAYS_INLINE Pair load_pair(const uint8_t *from) {
  return (Pair){AT(const Vector, from), AT(const Vector, from + VECTOR_BYTES)};
}

static ALWAYS_INLINE void store_pair(uint8_t *to, Pair pair) {
  AT(Vector, to) = pair.low;
  AT(Vector, to + VECTOR_BYTES) = pair.high;
}

// The loop runs in the direction in which it overwrites only what it has read. It stops short of
// the far end, whose bytes were read at the start.
static ALWAYS_INLINE void move_long(uint8_t *to, const uint8_t *from, size_t size_bytes) {
  ptrdiff_t last = (ptrdiff_t)(size_bytes - PAIR_BYTES);
  if ((uintptr_t)to - (uintptr_t)from >= size_bytes) {
    Pair end = load_pair(from + last);
    for (ptrdiff_t at = 0; at < last; at += PAIR_BYTES) store_pair(to + at, load_pair(from + at));
    store_pair(to + last, end);
  } else {
    Pair start = load_pair(from);
    for (ptrdiff_t at = last; at > 0; at -= PAIR_BYTES) store_pair(to + at, load_pair(from + at));
    store_pair(to, start);
  }
}

void *memmove(void *destination, const void *source, size_t size_bytes) {
  uint8_t *to = destination;
  const uint8_t *from = source;
  if (size_bytes > PAIR_BYTES) {
    move_long(to, from, size_bytes);
  } else if (size_bytes >= VECTOR_BYTES) {
    MOVE_BOTH_ENDS(Vector, to, from, size_bytes);
  } else if (size_bytes >= sizeof(Word)) {
    MOVE_BOTH_ENDS(Word, to, from, size_bytes);
  } else if (size_bytes >= sizeof(HalfWord)) {
    MOVE_BOTH_ENDS(HalfWord, to, from, size_bytes);
  } else if (size_bytes) {
    uint8_t middle = from[size_bytes / 2];
    uint8_t first = from[0], last = from[size_bytes - 1];
    to[0] = first;
    to[size_bytes / 2] = middle;
    to[size_bytes - 1] = last;
  }
  return destination;
}

void *memcpy(void *destination, const void *source, size_t size_bytes)
    __attribute__((alias("memmove")));

// ---- Comparing and searching ----

static ALWAYS_INLINE bool is_zero(Vector vector) {
  return !(((VectorWords)vector)[0] | ((VectorWords)vector)[1]);
}

static ALWAYS_INLINE size_t first_nonzero_byte(uint64_t word) {
  return (size_t)__builtin_ctzll(word) / 8;
}

int memcmp(const void *first, const void *second, size_t size_bytes) {
  const uint8_t *a = first, *b = second;
  size_t at = 0;
  for (; size_bytes - at >= PAIR_BYTES; at += PAIR_BYTES) {
    Pair x = load_pair(a + at), y = load_pair(b + at);
    if (!is_zero((x.low ^ y.low) | (x.high ^ y.high))) break;
  }
  for (; size_bytes - at >= sizeof(Word); at += sizeof(Word)) {
    uint64_t difference = AT(const Word, a + at) ^ AT(const Word, b + at);
    if (!difference) continue;
    at += first_nonzero_byte(difference);
    return a[at] - b[at];
  }
  while (at < size_bytes && a[at] == b[at]) at++;
  return at < size_bytes ? a[at] - b[at] : 0;
}

// A caller that knows of a match may give any size, so this may not read far past one. It reads
// only aligned vectors, none of which crosses into another page.
void *memchr(const void *bytes, int wanted, size_t size_bytes) {
  static const Vector places = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
  if (!size_bytes) return NULL;
  uint8_t skipped_bytes = (uintptr_t)bytes % VECTOR_BYTES, byte = (uint8_t)wanted;
  const uint8_t *start = bytes, *at = start - skipped_bytes;
  Vector matches = (Vector)((AT(const Vector, at) == byte) & (places >= skipped_bytes));
  while (is_zero(matches)) {
    at += VECTOR_BYTES;
    if ((size_t)(at - start) >= size_bytes) return NULL;
    matches = (Vector)(AT(const Vector, at) == byte);
  }
  VectorWords words = (VectorWords)matches;
  at += words[0] ? first_nonzero_byte(words[0]) : sizeof(Word) + first_nonzero_byte(words[1]);
  return (size_t)(at - start) < size_bytes ? (void *)at : NULL;
}
