// Coverage counts *probes*. A probe is the entry of a function, or one way out of one of its
// instructions. Both tiers count a probe at the moment when control passes it, which is between two
// instructions, so a frame can change tiers at any instruction with nothing lost or counted twice.
//
// Probes are numbered through the whole process, and each isolate counts them in an array that is
// indexed by those numbers. docs/internals/coverage.md has the design.
#pragma once

#include "model/isolate.h"
#include "model/script.h"

typedef uint32_t Probe;
enum { NO_PROBE = 0, PROBE_LIMIT = 1 << 22 };

// A function's *probe table* has the probe of its entry, and then that of each way out of each
// instruction.
static inline size_t probe_table_length(uint32_t instruction_count) {
  return 1 + (size_t)instruction_count * WAY_COUNT;
}

enum { PROBE_INDEX_OF_ENTRY = 0 };

static ALWAYS_INLINE size_t probe_index_of_way(uint32_t pc, Way way) {
  return 1 + (size_t)pc * WAY_COUNT + way;
}

// NULL if the function is not counted.
static ALWAYS_INLINE const Probe *probe_table_of(const FunctionInfo *info) {
  const Probe *const *tables = info->script->probe_tables;
  return tables ? tables[info->index] : NULL;
}

// This does what IR_COUNT does. `table` may be NULL. The accesses are atomic only because another
// thread may be writing the report.
static ALWAYS_INLINE void probe_count(const Isolate *isolate, const Probe *table, size_t index) {
  if (!table || table[index] == NO_PROBE) return;
  uint64_t *count = &isolate->probe_counts[table[index]];
  STORE_RELAXED(*count, LOAD_RELAXED(*count) + 1);
}
