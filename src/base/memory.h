// Process-wide memory. Everything that no isolate owns comes from here, so that it can be
// reported by kind, and limited.
#pragma once

#include "base/counters.h"

// Each kind is the gauge that measures it.
#define AS_ENUM(id, name, description) id = COUNTER_##id,
typedef enum { MEMORY_GAUGES(AS_ENUM) } MemoryKind;
#undef AS_ENUM

// For all kinds together. Zero for no limit.
void memory_set_limit(size_t limit_bytes);

// Returns zeroed memory, or NULL.
void *memory_allocate(MemoryKind kind, size_t size_bytes) MUST_CHECK;

// Returns the moved block, or NULL with `block` intact. Added bytes are not zeroed.
void *memory_resize(MemoryKind kind, void *block, size_t old_size_bytes,
                    size_t new_size_bytes) MUST_CHECK;

void memory_free(MemoryKind kind, void *block, size_t size_bytes);

// For memory that comes from elsewhere. False if it would pass the limit.
bool memory_charge(MemoryKind kind, size_t size_bytes) MUST_CHECK;
void memory_refund(MemoryKind kind, size_t size_bytes);

static inline size_t memory_in_use_bytes(MemoryKind kind) { return counter_value((Counter)kind); }
