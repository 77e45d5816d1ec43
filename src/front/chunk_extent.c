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

static size_t take_count(Skimmer *skimmer) {
  for (size_t count = 0; !skimmer->has_stopped;) {
    uint8_t byte = take_byte(skimmer);
    count = count << 7 | (byte & (CHUNK_COUNT_END - 1));
    if (count > INT32_MAX) skimmer->has_stopped = true;
    if (byte & CHUNK_COUNT_END) return skimmer->has_stopped ? 0 : count;
  }
  return 0;
}

static void skip_string(Skimmer *skimmer) {
  size_t length_plus_one = take_count(skimmer);
  if (length_plus_one) skip_bytes(skimmer, length_plus_one - 1);
}

static void skip_constant(Skimmer *skimmer) {
  int type = take_byte(skimmer) & 0xf;
  if (type == LUA_TNUMBER) skip_bytes(skimmer, sizeof(Payload));
  if (type == LUA_TSTRING) skip_string(skimmer);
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
  skip_string(skimmer);
  take_count(skimmer);
  take_count(skimmer);
  skip_bytes(skimmer, SIZES_BYTES);
  skip_bytes(skimmer, take_count(skimmer) * sizeof(StandardWord));
  skip_list(skimmer, skip_constant);
  skip_bytes(skimmer, take_count(skimmer) * UPVALUE_BYTES);
  for (size_t left = take_count(skimmer); left && !skimmer->has_stopped; left--) {
    skip_function(skimmer, levels_left - 1);
  }
  skip_bytes(skimmer, take_count(skimmer));
  skip_list(skimmer, skip_listed_line);
  skip_list(skimmer, skip_local);
  skip_list(skimmer, skip_string);
}

void chunk_receive(ChunkArrival *arrival, int depth_limit) {
  Skimmer skimmer = {arrival, 0, false};
  skip_bytes(&skimmer, strlen(LUA_SIGNATURE));
  if (take_byte(&skimmer) != CHUNK_VERSION) return;
  // The format, the check, three sizes, two samples, and the number of upvalues.
  skip_bytes(&skimmer, 1 + strlen(CHUNK_TRANSFER_CHECK) + 3 + 2 * sizeof(Payload) + 1);
  skip_function(&skimmer, depth_limit);
}
