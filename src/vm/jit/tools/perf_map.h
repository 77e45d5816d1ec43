// /tmp/perf-PID.map, in which perf looks up the names of machine code. The child of a fork() runs
// the code that it has inherited under another PID, so it starts its own map with its parent's
// lines. They are kept in memory for that: the parent's file may be gone, or not the child's to
// read.
#pragma once

#include "base/attributes.h"

// A failure only leaves the code without a name.
void perf_map_add(uintptr_t address, uint32_t size_bytes, const char *name);

// When the library is unloaded.
void perf_map_close(void);

// In the child of a fork(): starts a map of its own, which names the code that it has inherited.
void perf_map_continue_in_child(void);
