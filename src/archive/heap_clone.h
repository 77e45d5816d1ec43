// Giving a state its own copy of an archived heap.
#pragma once

#include "archive/archived_heap.h"

// For a resolved heap and a state whose libraries have just been opened. Returns false if the
// state lacks something that the heap refers to, has one of its modules already, or does not allow
// one. All that can then have happened is that C modules were loaded. Throws what their openers
// throw.
bool heap_clone(lua_State *L, ArchivedHeap *heap);

// A field of the state's `package` library, raw. Nil if there is none.
Value package_field(lua_State *L, const char *name);

// The state's "path" or "cpath", which a sandbox keeps out of its `package`.
Value package_search_path(lua_State *L, const char *name);
