// Process-wide memory. Everything that no isolate owns comes from here, so that it can be reported
// by kind, and limited. Blocks are aligned to 8 bytes, and any thread may free any.
//
// It comes from malloc(), or from mapped_pool.h in two cases:
//
//   - On a background thread (see platform/system_thread.h). glibc reserves 64 MB for each thread
//     that calls malloc() or free(), and keeps it for good. So when such a thread is done with a
//     block from malloc(), it leaves the block on a list for the next ordinary thread to free.
//   - In a library that can be unloaded, so that all of it can be given back at once.
//
// A background thread that must give up is refused memory for scratch and for scripts. That ends a
// long parse or compilation by the path that it has for running out.
#pragma once

#include "base/counters.h"

// Each kind is the gauge that measures it.
#define AS_ENUM(id, name, description) id = COUNTER_##id,
typedef enum { MEMORY_GAUGES(AS_ENUM) } MemoryKind;
#undef AS_ENUM

// For all kinds together. Zero for no limit.
void memory_set_limit(size_t limit_bytes);

// For a library that can be unloaded, before its first allocation.
void memory_use_only_pool(void);

// Leaves every gauge at zero, for a command that sets no limit and reports no memory. Its threads
// then share no word that each allocation writes. It is called before the first allocation.
void memory_stop_measuring(void);

// Returns zeroed memory, or NULL.
void *memory_allocate(MemoryKind kind, size_t size_bytes) MUST_CHECK;

// Returns the moved block, or NULL with `block` intact. Added bytes are not zeroed.
void *memory_resize(MemoryKind kind, void *block, size_t old_size_bytes,
                    size_t new_size_bytes) MUST_CHECK;

void memory_free(MemoryKind kind, void *block, size_t size_bytes);

// Overwrites a block that is about to be freed, so that a stale reference to it soon shows.
void memory_scribble(void *block, size_t size_bytes);

// Like memcpy(), from a block whose contents are then lost. If it is large, its pages go back to
// the system on the way, so that the two copies never take memory in full at once.
void *memory_drain(void *to, const void *from, size_t size_bytes);

// Frees what background threads have left. It is not for them to call.
void memory_free_deferred(void);

// These count memory that comes from elsewhere, such as pages of machine code. A charge returns
// false, and counts nothing, if it would pass the limit.
bool memory_charge(MemoryKind kind, size_t size_bytes) MUST_CHECK;
void memory_refund(MemoryKind kind, size_t size_bytes);

static inline size_t memory_in_use_bytes(MemoryKind kind) { return counter_value((Counter)kind); }
