// Which Lua thread has the isolate.
//
// Calls on different threads need not nest. A C function may switch to another fiber, or give up
// its host's lock, and other code may then start and end calls of its own, in any order. An
// exception may abandon a call for good. So everything that describes a call is kept in its thread.
//
// The interrupt word is the isolate's, though, and whichever thread polls it clears what is not its
// own concern, such as a call that is out of time. A thread that comes back must raise that
// again, and must not pay for a test after every C function. So the thread that loses the isolate
// has LINK_RETURNS_SLOWLY set on the C function that it waits in, and the slow return takes the
// isolate back.
//
// Invariant: whenever Lua code runs, its thread is the isolate's `current_thread`.
#pragma once

#include "model/isolate.h"

void current_thread_change(lua_State *L);

// For every way in which control can come to `L` from C code that may have used other threads.
static ALWAYS_INLINE void current_thread_set(lua_State *L) {
  if (UNLIKELY(L->isolate->current_thread != L)) current_thread_change(L);
}
