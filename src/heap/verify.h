// A check of the whole heap against the invariants that the collector relies on.
#pragma once

#include "heap/heap.h"

// Returns the first broken invariant, or NULL. Call it at a safepoint. Builds with assertions run
// it after each major collection under --stress=gc.
const char *heap_verify(Isolate *isolate);
