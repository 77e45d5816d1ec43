// A few operations put off work that PUC Lua does at once, and then need memory at a moment when
// they may neither fail nor collect. What the host's allocator or the memory limit refuses them is
// taken from malloc() instead. That is an *overdraft*. It is charged to the state like any other
// memory, so later allocations are refused the sooner.
#pragma once

#include "heap/heap.h"

size_t overdraft_bytes(const Isolate *isolate);

// Whether the overdrafts exceed all the rest of the isolate's memory. A program could cause one
// after another, so the VM then stops the call that causes the next.
bool overdraft_is_deep(const Isolate *isolate);
