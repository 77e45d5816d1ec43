#include "base/memory.h"

#include <stdlib.h>

#include "base/huge_pages.h"

static size_t limit_for_all_bytes;

void memory_set_limit(size_t limit_bytes) { STORE_RELAXED(limit_for_all_bytes, limit_bytes); }

static size_t all_in_use_bytes(void) {
  size_t bytes = 0;
#define AS_TERM(id, name, description) bytes += memory_in_use_bytes(id);
  MEMORY_GAUGES(AS_TERM)
#undef AS_TERM
  return bytes;
}

// Threads that ask at the same moment may each take the last of the room.
bool memory_charge(MemoryKind kind, size_t size_bytes) {
  size_t limit_bytes = LOAD_RELAXED(limit_for_all_bytes);
  if (limit_bytes && size_bytes && all_in_use_bytes() + size_bytes > limit_bytes) {
    counter_increment(COUNTER_LIMITS_PROCESS);
    return false;
  }
  counter_add((Counter)kind, size_bytes);
  return true;
}

void memory_refund(MemoryKind kind, size_t size_bytes) { counter_add((Counter)kind, -size_bytes); }

void *memory_allocate(MemoryKind kind, size_t size_bytes) {
  if (!memory_charge(kind, size_bytes)) return NULL;
  void *block = huge_pages_advise(calloc(1, size_bytes), size_bytes);
  if (!block) memory_refund(kind, size_bytes);
  return block;
}

void *memory_resize(MemoryKind kind, void *block, size_t old_size_bytes, size_t new_size_bytes) {
  size_t larger_bytes = MAXIMUM(old_size_bytes, new_size_bytes);
  if (!memory_charge(kind, larger_bytes - old_size_bytes)) return NULL;
  void *moved = huge_pages_advise(realloc(block, new_size_bytes), new_size_bytes);
  memory_refund(kind, larger_bytes - (moved ? new_size_bytes : old_size_bytes));
  return moved;
}

void memory_free(MemoryKind kind, void *block, size_t size_bytes) {
  if (block) memory_refund(kind, size_bytes);
  free(block);
}
