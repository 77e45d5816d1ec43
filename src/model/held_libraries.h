// An isolate unloads its C modules when it closes. But a C function is a bare address, which no
// collector follows, so once one has been copied out of an isolate, any other may have it. The
// process then holds that function's library.
//
// It lets go of a module when no state is open, no table is published and no channel is left. A
// library that the host has loaded stays, since it may be the very one that is closing the last
// state.
#pragma once

#include "base/attributes.h"
#include "lua.h"

// Whether the function is known to need no further hold. It never blocks.
bool held_libraries_cover(lua_CFunction function);

// The caller holds no lock, and is not reading; see heap/readers.h. False out of memory.
bool held_libraries_add(lua_CFunction function) MUST_CHECK;

// For a closing isolate, with what dlopen() gave it for a module.
void held_libraries_note_module(const void *handle);

// A module may have lent the isolate strings, which are released only with the heap, after every
// finalizer. So these two put off its dlclose() until then. Out of memory, it stays loaded.
typedef struct LateModule LateModule;
void late_modules_add(LateModule **list, void *handle);
void late_modules_unload(LateModule *list);

// For whoever has closed the last state.
void held_libraries_release_modules(void);

// Lets go of them all.
void held_libraries_close(void);
