// Growing and freeing the map of copies; copy_map.h describes it.
#include "heap/copy_map.h"

enum { FIRST_BUCKET_COUNT = 16 };

static bool grow(Heap *heap, Copies *copies) {
  CopyChunk **old = copies->buckets;
  uint32_t old_count = copies->bucket_count, count = MAXIMUM(2 * old_count, FIRST_BUCKET_COUNT);
  CopyChunk **buckets = system_allocate(heap, count * sizeof *buckets);
  if (!buckets) return false;
  copies->buckets = memset(buckets, 0, count * sizeof *buckets);
  copies->bucket_count = count;
  for (uint32_t i = 0; i < old_count; i++) {
    if (old[i]) *copy_bucket(copies, old[i]->number) = old[i];
  }
  system_free(heap, old, old_count * sizeof *old);
  return true;
}

Payload *copy_map_add_chunk(Heap *heap, uint32_t node) {
  Copies *copies = heap->copies;
  if (2 * (copies->chunk_count + 1) > copies->bucket_count && !grow(heap, copies)) return NULL;
  CopyChunk *chunk = system_allocate(heap, sizeof *chunk);
  if (!chunk) return NULL;
  *chunk = (CopyChunk){.number = node / COPY_CHUNK_LENGTH};
  *copy_bucket(copies, chunk->number) = chunk;
  copies->chunk_count++;
  return &chunk->places[node % COPY_CHUNK_LENGTH];
}

void copy_map_clear(Heap *heap) {
  Copies *copies = heap->copies;
  for (uint32_t i = 0; i < copies->bucket_count; i++) {
    if (copies->buckets[i]) system_free(heap, copies->buckets[i], sizeof(CopyChunk));
  }
  system_free(heap, copies->buckets, copies->bucket_count * sizeof *copies->buckets);
  copies->buckets = NULL;
  copies->bucket_count = copies->chunk_count = 0;
}
