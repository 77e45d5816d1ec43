#include "base/memory.h"

#include <stdlib.h>

static size_t in_use_bytes[MEMORY_KIND_COUNT];

void *memory_allocate(MemoryKind kind, size_t size_bytes) {
  void *block = calloc(1, size_bytes);
  if (block) ADD_RELAXED(in_use_bytes[kind], size_bytes);
  return block;
}

void *memory_resize(MemoryKind kind, void *block, size_t old_size_bytes, size_t new_size_bytes) {
  void *moved = realloc(block, new_size_bytes);
  if (moved) ADD_RELAXED(in_use_bytes[kind], new_size_bytes - old_size_bytes);
  return moved;
}

void memory_free(MemoryKind kind, void *block, size_t size_bytes) {
  if (block) ADD_RELAXED(in_use_bytes[kind], -size_bytes);
  free(block);
}

size_t memory_in_use_bytes(MemoryKind kind) { return LOAD_RELAXED(in_use_bytes[kind]); }
