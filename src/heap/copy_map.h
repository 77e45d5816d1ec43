// What an isolate knows of its image: which nodes it has copied, and where. copies.c adds to the
// map, and copy_marking.c does the collector's part.
#pragma once

#include "heap/copies.h"
#include "heap/private.h"

// An image may be vast, and a state may use little of it. So the map is in chunks, which are made
// on demand. Nodes are numbered breadth first, so those that are copied together are neighbours.
enum { COPY_CHUNK_LENGTH = 32 };

typedef enum {
  EXITS_NONE,
  EXITS_SEEN,
  EXITS_EXCUSED,  // a blank has been filled since the last one
} ExitRecord;

typedef struct Copies {
  HeapImage *image;
  Payload **chunks;  // each may be NULL; a node that has no copy has zero
  uint32_t chunk_count;
  ExitRecord exits;

  // See copy_marking.c.
  uint32_t *trace_links;  // NULL unless the marking under way traces the image
  size_t allocated_since_trace_bytes;
  bool has_met_blank;
} Copies;

// Where the map has the copy of a node, or NULL if it has no room for it yet.
static ALWAYS_INLINE Payload *copy_place(const Copies *copies, uint32_t node) {
  uint32_t number = node / COPY_CHUNK_LENGTH;
  Payload *chunk = number < copies->chunk_count ? copies->chunks[number] : NULL;
  return chunk ? &chunk[node % COPY_CHUNK_LENGTH] : NULL;
}

static inline uint32_t blank_node(const Copies *copies, const Table *blank) {
  return (uint32_t)(blank->origin - copies->image->nodes);
}

// Frees the map. It is for when no blank is left to need it.
void copy_map_clear(Heap *heap);

// Frees `trace_links`, if there are any.
void copies_forget_trace(Copies *copies);
