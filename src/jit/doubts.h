// How a compiled function tells another what it knows about the arguments that it passes.
//
// Besides their number, a call hands over a word of *doubts*. It has a bit for each of a few claims
// about the arguments, such as that the second is a table, and the bit is clear if the caller knows
// the claim to be true. The callee tests at once all the bits that it cares about. If none is set
// it goes past its checks of the arguments, and otherwise it makes them.
//
// The word is about one call and says nothing of the code on either side. So neither side depends
// on the other, whichever is replaced, forgotten or loaded from elsewhere. A caller that knows
// nothing, as C does, sets every bit.
#pragma once

#include "model/value.h"

typedef int32_t Doubts;

enum {
  ALL_DOUBTS = INT32_MAX,
  DOUBTED_TAG_COUNT = 4,
  DOUBTED_ARGUMENT_COUNT = 6,  // those whose tags have bits
  FIRST_COUNT_DOUBT = DOUBTED_TAG_COUNT * DOUBTED_ARGUMENT_COUNT,
  DOUBTED_COUNT_LIMIT = 31 - FIRST_COUNT_DOUBT,
};

// The bit for the claim that an argument, numbered from 0, has this tag; or 0 if there is none.
static inline Doubts doubt_of_tag(int argument, int64_t tag) {
  static const Tag tags[DOUBTED_TAG_COUNT] = {TAG_INTEGER, TAG_FLOAT, TAG_STRING, TAG_TABLE};
  for (int i = 0; i < DOUBTED_TAG_COUNT && argument < DOUBTED_ARGUMENT_COUNT; i++) {
    if (tags[i] == tag) return 1 << (argument * DOUBTED_TAG_COUNT + i);
  }
  return 0;
}

// The same for the claim that there are at least `count` arguments, which is not 0.
static inline Doubts doubt_of_count(int64_t count) {
  return count <= DOUBTED_COUNT_LIMIT ? 1 << (FIRST_COUNT_DOUBT + count - 1) : 0;
}
