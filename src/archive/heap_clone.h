// Giving a state its own copy of an archived heap.
#pragma once

#include "archive/heap_image.h"

// For a resolved image and a state whose libraries have just been opened. Returns false if the
// state lacks something that the heap refers to, or has one of its modules already; all that can
// then have happened is that C modules were loaded. Throws what their openers throw.
bool heap_clone(lua_State *L, const HeapImage *image);

// A field of the state's `package` library, raw. Nil if there is none.
Value package_field(lua_State *L, const char *name);
