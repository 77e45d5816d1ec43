// Finds where a binary chunk ends while its bytes are still arriving. Chunks may follow one another
// in a stream, so a loader must not ask its reader for more than the chunk.
#pragma once

#include "base/byte_buffer.h"

typedef struct ChunkArrival {
  const ByteBuffer *received;
  // Appends at least one byte to `received`, or returns false. It may also throw.
  bool (*receive)(struct ChunkArrival *arrival);
} ChunkArrival;

// Receives until the chunk is whole, the input ends, or what has come can be no chunk. It only
// follows the counts, and leaves every complaint to chunk_read().
void chunk_receive(ChunkArrival *arrival, int depth_limit);
