// The life of an isolate and its threads: what lua_newstate(), lua_close() and lua_newthread() do.
#pragma once

#include "model/isolate.h"

// Makes an isolate and returns its main thread, or NULL out of memory. With a NULL `allocate` the
// heap takes its memory straight from the system.
lua_State *state_open(lua_Alloc allocate, void *data);

// The same for a caller that will set the registry and the limits itself, or else close the state.
lua_State *state_open_without_registry(lua_Alloc allocate, void *data);

// Closes the main thread's variables, runs every finalizer and frees the isolate. If it was the
// last, the library has no thread left on return; see model/threads.h.
void state_close(Isolate *isolate);

// The part of closing that runs Lua code, for a caller that wants it done first.
void state_finalize(Isolate *isolate);

// A new thread with the hook of `L`. It is reachable from nowhere yet. Throws out of memory.
lua_State *state_new_thread(lua_State *L);
