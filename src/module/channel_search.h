// Whether a module has a channel somewhere inside it. Such a module is there to connect isolates,
// so `spawn` must copy it: an isolate that required it anew would have a channel that reaches
// nobody.
#pragma once

#include "module/origins.h"

// Searches all that a copy of the loaded module would include, through fields, keys, metatables and
// upvalues, but not the globals or the standard libraries. It may throw for lack of memory.
bool channel_search_module(lua_State *L, Origins origins, const char *module);
