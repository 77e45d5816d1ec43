// Skims a binary chunk: it follows the same layout as chunk_read.c, but only adds up sizes and
// builds nothing. Whenever it passes the end of what has arrived, it asks for more.
#include "front/chunk_extent.h"

#include <string.h>

#include "front/chunk_format.h"
#include "front/standard_code.h"

// Once it has stopped, every byte and count reads as zero, so the loops below run out.
typedef struct Skimmer {
  ChunkArrival *arrival;
  size_t position;
  bool has_stopped;
} Skimmer;

static void skip_bytes(Skimmer *skimmer, size_t count) {
  skimmer->position += count;
  while (!skimmer->has_stopped && skimmer->arrival->received->size_bytes < skimmer->position) {
    skimmer->has_stopped = !skimmer->arrival->receive(skimmer->arrival);
  }
}

static uint8_t take_byte(Skimmer *skimmer) {
  skip_bytes(skimmer, 1);
  return skimmer->has_stopped ? 0
                              : (uint8_t)skimmer->arrival->received->bytes[skimmer->position - 1];
}

static bool ends_count(uint8_t byte) {
  return (byte & CHUNK_COUNT_MARK) == DIALECT_CHUNK_COUNT_END;
}

static size_t take_count(Skimmer *skimmer) {
  for (size_t count = 0; !skimmer->has_stopped;) {
    uint8_t byte = take_byte(skimmer);
    count = count << 7 | (byte & (CHUNK_COUNT_MARK - 1));
    if (count > INT32_MAX) skimmer->has_stopped = true;
    if (ends_count(byte)) return skimmer->has_stopped ? 0 : count;
  }
  return 0;
}

static void skip_string(Skimmer *skimmer) {
  size_t length_plus_one = take_count(skimmer);
  if (length_plus_one) {
    skip_bytes(skimmer, length_plus_one - !DIALECT_CHUNK_SHARES_STRINGS);
  } else if (DIALECT_CHUNK_SHARES_STRINGS) {
    take_count(skimmer);
  }
}

static void skip_packed_integer(Skimmer *skimmer) {
  enum { LONGEST_BYTES = 10 };
  for (int i = 0; i < LONGEST_BYTES; i++) {
    if (ends_count(take_byte(skimmer))) return;
  }
  skimmer->has_stopped = true;
}

static void skip_constant(Skimmer *skimmer) {
  int kind = take_byte(skimmer), type = kind & 0xf;
  if (DIALECT_CHUNK_PACKS_INTEGERS && kind == CHUNK_INTEGER) return skip_packed_integer(skimmer);
  if (type == LUA_TNUMBER) skip_bytes(skimmer, sizeof(Payload));
  if (type == LUA_TSTRING) skip_string(skimmer);
}

// An array of items that are made of 32-bit words.
static void skip_array(Skimmer *skimmer, size_t item_bytes) {
  size_t count = take_count(skimmer);
  if (DIALECT_CHUNK_ALIGNS_ARRAYS && count)
    skip_bytes(skimmer, -skimmer->position % sizeof(uint32_t));
  skip_bytes(skimmer, count * item_bytes);
}

static void skip_listed_line(Skimmer *skimmer) {
  take_count(skimmer);
  take_count(skimmer);
}

static void skip_local(Skimmer *skimmer) {
  skip_string(skimmer);
  take_count(skimmer);
  take_count(skimmer);
}

static void skip_list(Skimmer *skimmer, void (*skip_item)(Skimmer *skimmer)) {
  for (size_t left = take_count(skimmer); left && !skimmer->has_stopped; left--) skip_item(skimmer);
}

// In the order of read_function() in chunk_read.c.
static void skip_function(Skimmer *skimmer, int levels_left) {
  enum { SIZES_BYTES = 3, UPVALUE_BYTES = 3 };
  if (levels_left <= 0) skimmer->has_stopped = true;
  if (!DIALECT_CHUNK_NAME_COMES_LAST) skip_string(skimmer);
  take_count(skimmer);
  take_count(skimmer);
  skip_bytes(skimmer, SIZES_BYTES);
  skip_array(skimmer, sizeof(StandardWord));
  skip_list(skimmer, skip_constant);
  skip_bytes(skimmer, take_count(skimmer) * UPVALUE_BYTES);
  for (size_t left = take_count(skimmer); left && !skimmer->has_stopped; left--) {
    skip_function(skimmer, levels_left - 1);
  }
  if (DIALECT_CHUNK_NAME_COMES_LAST) skip_string(skimmer);
  skip_bytes(skimmer, take_count(skimmer));
  if (DIALECT_CHUNK_ALIGNS_ARRAYS) {
    skip_array(skimmer, 2 * sizeof(int32_t));
  } else {
    skip_list(skimmer, skip_listed_line);
  }
  skip_list(skimmer, skip_local);
  skip_list(skimmer, skip_string);
}

void chunk_receive(ChunkArrival *arrival, int depth_limit) {
  Skimmer skimmer = {arrival, 0, false};
  skip_bytes(&skimmer, strlen(LUA_SIGNATURE));
  if (take_byte(&skimmer) != DIALECT_CHUNK_VERSION) return;
  for (const ChunkHeaderPart *part = chunk_header_parts(); part->bytes; part++) {
    skip_bytes(&skimmer, part->size_bytes);
  }
  skip_bytes(&skimmer, 1);  // the number of upvalues
  skip_function(&skimmer, depth_limit);
}
