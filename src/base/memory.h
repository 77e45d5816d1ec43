// Process-wide memory. Everything that no isolate owns comes from here, so that it can be
// reported by kind.
#pragma once

#include "base/attributes.h"

#define MEMORY_KINDS(X)   \
  X(SCRIPTS, "scripts")   \
  X(ATOMS, "atoms")       \
  X(SHAPES, "shapes")     \
  X(CODE, "code")         \
  X(PATTERNS, "patterns") \
  X(SHARED, "shared")     \
  X(SCRATCH, "scratch")

#define AS_ENUM(name, text) MEMORY_##name,
typedef enum { MEMORY_KINDS(AS_ENUM) MEMORY_KIND_COUNT } MemoryKind;
#undef AS_ENUM

// Returns zeroed memory, or NULL.
void *memory_allocate(MemoryKind kind, size_t size_bytes) MUST_CHECK;

// Returns the moved block, or NULL with `block` intact. Added bytes are not zeroed.
void *memory_resize(MemoryKind kind, void *block, size_t old_size_bytes,
                    size_t new_size_bytes) MUST_CHECK;

void memory_free(MemoryKind kind, void *block, size_t size_bytes);

size_t memory_in_use_bytes(MemoryKind kind);
