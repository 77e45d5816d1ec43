// Writes the archived heap: all that the externals now lead to, and how they have changed.
#pragma once

#include "archiver/build.h"
#include "archiver/externals.h"

// What `require` found for a name while the init modules ran, as a list of these items. The kind is
// a HeapStepKind. The result is the loader for HEAP_STEP_MODULE, and what the opener gave for
// HEAP_STEP_NATIVE. Only HEAP_STEP_MODULE has a path.
enum { SEARCH_KIND = 1, SEARCH_NAME, SEARCH_RESULT, SEARCH_PATH };

// `searches` is a list of those. False, having named each value that cannot be archived.
bool heap_write(lua_State *L, const Externals *externals, const Table *searches,
                ByteBuffer *heap) MUST_CHECK;
