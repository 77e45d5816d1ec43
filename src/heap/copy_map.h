// What an isolate knows of its image: which nodes it has copied, and where. copies.c adds to the
// map, and copy_marking.c does the collector's part.
#pragma once

#include "heap/copies.h"
#include "heap/private.h"

// An image may be vast, and a state may use little of it. So the map is a hash table of *chunks*,
// each for a run of nodes, and its size depends only on what has been copied. Nodes are numbered
// breadth first, so those that are copied together are neighbours.
enum { COPY_CHUNK_LENGTH = 32 };

typedef struct CopyChunk {
  uint32_t number;                    // its first node is this times the length
  Payload places[COPY_CHUNK_LENGTH];  // a node that has no copy has zero
} CopyChunk;

// What has happened since the isolate first left machine code; see copies_excuse_exit().
typedef enum {
  EXITS_NONE,     // it never has
  EXITS_SEEN,     // no blank has been filled since the last exit
  EXITS_EXCUSED,  // one has
} ExitRecord;

typedef struct Copies {
  HeapImage *image;
  CopyChunk **buckets;    // probed linearly; at least half are NULL
  uint32_t bucket_count;  // a power of two, or 0
  uint32_t chunk_count;
  ExitRecord exits;

  // See copy_marking.c.
  uint32_t *trace_links;  // NULL unless the marking under way traces the image
  size_t allocated_since_trace_bytes;
  bool has_met_blank;
} Copies;

// The bucket that has that chunk, or the empty one where it belongs. The map must have buckets.
// Fibonacci hashing spreads a run of numbers evenly.
static ALWAYS_INLINE CopyChunk **copy_bucket(const Copies *copies, uint32_t number) {
  uint32_t at = (uint32_t)((uint64_t)(number * 0x9e3779b9U) * copies->bucket_count >> 32);
  while (copies->buckets[at] && copies->buckets[at]->number != number) {
    at = (at + 1) & (copies->bucket_count - 1);
  }
  return &copies->buckets[at];
}

// Where the map has the copy of a node, or NULL if it has no chunk for it yet.
static ALWAYS_INLINE Payload *copy_place(const Copies *copies, uint32_t node) {
  CopyChunk *chunk = copies->buckets ? *copy_bucket(copies, node / COPY_CHUNK_LENGTH) : NULL;
  return chunk ? &chunk->places[node % COPY_CHUNK_LENGTH] : NULL;
}

// For a node that has no place. Returns its new one, which never moves, or NULL out of memory.
Payload *copy_map_add_chunk(Heap *heap, uint32_t node) MUST_CHECK;

static inline uint32_t blank_node(const Copies *copies, const Table *blank) {
  return (uint32_t)(blank->origin - copies->image->nodes);
}

// Frees the map. It is for when no blank is left to need it.
void copy_map_clear(Heap *heap);

// Frees `trace_links`, if there are any.
void copies_forget_trace(Copies *copies);
